"""What each threshold would have done to the scored rows."""

import numpy as np

from foldwise.arrays import Bools, Floats
from foldwise.evaluation.evidence import Evidence
from foldwise.report.parts import Outcome, Ratio, Slider
from foldwise.report.words import quoted

_HINDSIGHT = "A threshold picked here will do a little worse on new rows."


def threshold_slider(evidence: Evidence) -> Slider:
    """For two classes."""
    held, costs = evidence.predictions, evidence.costs
    assert held.positive is not None
    chances, actual = held.values[:, held.positive], held.y == held.positive
    own = 0.5 if evidence.threshold is None else evidence.threshold
    thresholds = _thresholds(chances, own)
    found, missed = _either_side(chances, actual, held.weights, thresholds)
    alarms, cleared = _either_side(chances, ~actual, held.weights, thresholds)
    yes = quoted(evidence.target.classes[held.positive])
    outcomes = [
        Outcome("Found", f"{yes}, and it said so", found),
        Outcome("Missed", f"{yes}, but it did not say so", missed, costs.fn if costs else 1),
        Outcome("False alarms", f"not {yes}, but it said so", alarms, costs.fp if costs else 1),
        Outcome("Rightly passed", f"not {yes}, and it agreed", cleared),
    ]
    # They are laid out as in the confusion matrix beside them.
    step = -1 if held.positive else 1
    tp, fn, fp, tn = range(4)[::step]
    ratios = {
        "recall": Ratio("Cases found", [tp], [tp, fn]),
        "precision": Ratio("Alarms that are right", [tp], [tp, fp]),
        "accuracy": Ratio("Right answers", [tp, tn], [tp, fn, fp, tn]),
        "false_positive_rate": Ratio("", [fp], [fp, tn]),
    }
    start = int(np.searchsorted(thresholds, own))
    note = f"{_counting(evidence)} {_HINDSIGHT}"
    note += "" if costs else " To build your prices into the model, fit with --costs."
    if not np.array_equal(chances > own, held.decided == held.positive):
        note += (
            " The confusion matrix differs a little, as its threshold was set without the rows being scored."
        )
    label = f"Say {yes} when its probability is above"
    return Slider("Try another threshold", label, thresholds.tolist(), start, outcomes[::step], ratios, note)


def confidence_slider(evidence: Evidence) -> Slider:
    """For more classes, where the choice is how sure an answer must be."""
    held = evidence.predictions
    chances, correct = held.values[np.arange(len(held)), held.decided], held.decided == held.y
    thresholds = _thresholds(chances, 0.0)
    chances = np.maximum(chances, 1e-300)
    right, spared = _either_side(chances, correct, held.weights, thresholds)
    wrong, caught = _either_side(chances, ~correct, held.weights, thresholds)
    outcomes = [
        Outcome("Right", "answered, and right", right),
        Outcome("Wrong", "answered, but wrong", wrong, 1),
        Outcome("Set aside", "left for a person to decide", np.add(spared, caught).tolist(), 0.25),
    ]
    ratios = {
        "answered": Ratio("Rows answered", [0, 1], [0, 1, 2]),
        "right": Ratio("Answers right", [0], [0, 1]),
    }
    label, note = "Answer only when its probability is above", f"{_counting(evidence)} {_HINDSIGHT}"
    return Slider(
        "Set the unsure rows aside", label, thresholds.tolist(), 0, outcomes, ratios, note, wide=True
    )


def _counting(evidence: Evidence) -> str:
    weighted = ", each by its weight" * (evidence.predictions.weights is not None)
    return f"It counts the {len(evidence.predictions):,} scored predictions{weighted}."


def _thresholds(chances: Floats, own: float) -> Floats:
    """Every whole percent, and finer steps where a rare class keeps the probabilities small."""
    small = np.quantile(chances[:: max(len(chances) // 10_000, 1)], np.linspace(0.1, 1, 46))
    finer = [float(f"{chance:.1g}") for chance in small if 1e-5 < chance < 0.01]
    return np.unique([*np.arange(101) / 100, *finer, own])


def _either_side(
    chances: Floats, rows: Bools, weights: Floats | None, thresholds: Floats
) -> tuple[list[float], list[float]]:
    """How many of the `rows` lie above each threshold, and how many do not."""
    places = np.searchsorted(thresholds, chances[rows])
    counts = np.bincount(places, None if weights is None else weights[rows], len(thresholds) + 1).cumsum()
    return (counts[-1] - counts[:-1]).tolist(), counts[:-1].tolist()
