"""Where is it wrong?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise.charts.style import shortened
from foldwise.evaluation.evidence import Diagnostics, Evidence
from foldwise.evaluation.weak_spots import FEWEST_ROWS, WeakSpots
from foldwise.explain.probe import some_rows
from foldwise.metrics.confusion import Confusion
from foldwise.metrics.curves import PrecisionRecall, Roc
from foldwise.metrics.given import only_labels
from foldwise.report.parts import Block, Figure, Listing, Missing, Text
from foldwise.report.privacy import RARE_CLASSES, Discretion
from foldwise.report.slider import confidence_slider, threshold_slider
from foldwise.report.words import amount, percent, quoted

QUESTION = "Where is it wrong?"
_CELLS, _FEWEST_DRAWN, _MOST_DRAWN = 600_000, 2000, 100_000
_MOST_CURVES, _MOST_SQUARES, _MOST_CLASSES = 6, 40, 200
_ROC = "The nearer a curve comes to the top left, the more true cases it finds for few false alarms."
_PRECISION = (
    "Moving right finds more of the true cases, and the height is the share of its alarms that are right."
)
_COST = "The further a line lies under the dashed one, the more it saves over always giving one answer."
_RELIABILITY = "Dots on the diagonal mean that when it says 70%, the thing happens 70% of the time."


def mistakes(evidence: Evidence, discretion: Discretion, sharing: int = 1) -> list[Block]:
    """Counts are of every row. Curves are of a sample, divided among the targets `sharing` the page."""
    held, blocks = evidence.predictions, list[Block]()
    most = max(min(_CELLS // max(held.n_classes, 1), _MOST_DRAWN) // sharing, _FEWEST_DRAWN)
    whole = drawn = Diagnostics(evidence)
    if len(held) > most:
        drawn = Diagnostics(evidence.take(some_rows(len(held), most, np.random.default_rng(0))))
    blocks += _of_classes(whole, drawn, discretion) if held.n_classes else _of_numbers(drawn)
    if drawn is not whole:
        blocks.append(
            Text(f"The curves are drawn from a random {most:,} of {len(held):,} predictions.", "aside")
        )
    return blocks


def weak_spots(spots: WeakSpots) -> Block:
    if not spots.names:
        why = f"None with {FEWEST_ROWS} rows or more does worse than the rest."
        if not spots.searched:
            why = f"No column parts the rows into groups of {FEWEST_ROWS} or more."
        return Missing("Subgroups where it does worst", why)
    overall = f"{percent(spots.overall)} wrong" if spots.of_classes else f"off by {amount(spots.overall)}"
    reading = f"The further right a dot lies, the worse it does there; the grey tick is all rows, {overall}."
    return Figure(spots.plot(), reading)


def _of_numbers(drawn: Diagnostics) -> Iterator[Block]:
    assert drawn.scatter and drawn.residuals and drawn.reliability
    yield Figure(
        drawn.scatter.plot(), "Darker squares hold more rows, and a perfect model has them all on the line."
    )
    reading = (
        "Bars right of the dashed line are rows where it guessed too low, and those left of it too high."
    )
    yield Figure(drawn.residuals.plot(), reading)
    reading = (
        "A dot above the diagonal means that predictions of that size run too low, and one below too high."
    )
    yield Figure(drawn.reliability.plot(), reading, "Is it off in one direction?")
    if drawn.coverage:
        reading = "A range keeps its promise where the blue bar reaches the grey tick or lies right of it."
        yield Figure(drawn.coverage.plot(), reading)
    else:
        yield Missing(
            "Interval coverage", "It needs a model's intervals, and enough rows that did not set them."
        )


def _of_classes(whole: Diagnostics, drawn: Diagnostics, discretion: Discretion) -> Iterator[Block]:
    assert whole.confusion
    evidence, confusion = whole.evidence, discretion.confusion(whole.confusion)
    binary, count = evidence.predictions.positive is not None, len(confusion.classes)
    if not only_labels(evidence.predictions):
        yield (threshold_slider if binary else confidence_slider)(evidence)
    if count > _MOST_SQUARES:
        yield Missing(
            "Confusion matrix", f"{count:,} classes are too many to draw. The tables have the gist."
        )
    else:
        reading = (
            "Each row is a true class and each column an answer, so squares off the diagonal are mistakes."
        )
        yield Figure(confusion.plot(), reading, wide=count > 8)
    if not binary:
        yield from _tables(confusion)
    if not (drawn.roc and drawn.precision_recall and drawn.reliability):
        yield Missing("Curves", "They need probabilities, and rows of at least two classes.")
        return
    for curves, reading, follows in (
        (drawn.roc, _ROC, ("false_positive_rate", "recall")),
        (drawn.precision_recall, _PRECISION, ("recall", "precision")),
    ):
        if binary:
            yield Figure(curves.plot(), reading, follows=follows)
        else:
            yield _some_curves(curves, reading, discretion)
    yield Figure(drawn.reliability.plot(), _RELIABILITY, "Can its probabilities be trusted?")
    if drawn.cost_curve:
        yield Figure(drawn.cost_curve.plot(), _COST)
    else:
        yield Text("There is no cost curve, since that weighs two classes against each other.", "aside")


def _some_curves(found: Roc | PrecisionRecall, reading: str, discretion: Discretion) -> Block:
    names = sorted(found.curves.keys() - discretion.hidden, key=lambda name: (found.curves[name].area, name))
    if not names:
        return Missing(found.title, "Every class has too few rows to be shown.")
    half, title = _MOST_CURVES // 2, f"{found.title}, each class against the rest"
    if len(names) > _MOST_CURVES + 1:
        names, title = names[:half] + names[-half:], f"{found.title} of the {half} best and worst classes"
    return Figure(
        replace(found, curves={name: curve for name, curve in found.curves.items() if name in names}).plot(),
        reading,
        title,
    )


def _tables(confusion: Confusion) -> Iterator[Block]:
    counts, names = confusion.counts, [shortened(name) for name in confusion.classes]
    rows, said, right = counts.sum(axis=1), counts.sum(axis=0), counts.diagonal()
    with np.errstate(invalid="ignore"):
        found, sure = right / rows, right / said
    order = np.argsort(found, kind="stable")[:_MOST_CLASSES]
    cells = [(names[at], f"{rows[at]:,.0f}", percent(found[at]), percent(sure[at])) for at in order]
    note = "“Found” is the share of the class that it gets right, and “Right” how often that answer is true."
    if RARE_CLASSES in names:
        note += f" {quoted(RARE_CLASSES)} pools those with under five rows."
    header = ["Class", "Rows", "Found", "Right"]
    yield Listing("Classes, the hardest first", header, cells, [1, 2, 3], note, 8, wide=False)
    if len(names) > 8 and (worst := confusion.commonest_mistakes(8)):
        pairs = [(names[i], names[j], f"{counts[i, j]:,.0f}") for i, j in worst]
        yield Listing("Commonest mistakes", ["True class", "Taken for", "Rows"], pairs, [2], wide=False)
