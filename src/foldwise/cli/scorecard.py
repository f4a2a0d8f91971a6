"""What `foldwise evaluate` prints."""

import math

from foldwise.cli.printing import interval, number, print_findings, print_table, say
from foldwise.data.findings import counted
from foldwise.evaluation.scorecard import Scorecard
from foldwise.metrics.confusion import Confusion
from foldwise.metrics.cost_curve import CostCurves
from foldwise.metrics.estimate import Estimate
from foldwise.metrics.reliability import Reliability

_MOST_CLASSES = 10
_MOST_RANGES = 8


def print_scorecard(card: Scorecard) -> None:
    _print_measures(card)
    if card.findings:
        say()
        print_findings(card.findings)
    if card.rival:
        say()
        say(str(card.rival))
        if card.cost_curve and len(card.cost_curve.envelopes) > 1:
            _print_cost_ranges(card.cost_curve)
    if card.confusion:
        _print_confusion(card.confusion)
    if isinstance(card.reliability, Reliability):
        _print_reliability(card.reliability)
    for parts in card.subgroups.values():
        _heading(f"{card.metric} by {parts.column}")
        lines = zip(parts.names, parts.rows, parts.estimates, parts.baselines, strict=True)
        cells = [(name, f"{rows:,}", *_cells(found), number(blind)) for name, rows, found, blind in lines]
        print_table(["", "rows", card.metric, "95% interval", "baseline"], cells, [1, 2, 4])


def _heading(text: str) -> None:
    say()
    say(text, "bold")


def _cells(found: Estimate) -> tuple[str, str]:
    return number(found.value), "" if math.isnan(found.value) else interval(found)


def _print_measures(card: Scorecard) -> None:
    target, units, threshold = card.evidence.target, card.evidence.units, card.evidence.threshold
    say(
        f"{card.metric} {number(card.estimate.value)} on {counted(card.rows, 'row')} of {target.name!r}, "
        f"against {number(card.baseline.value)} for ignoring the features "
        f"({'higher' if card.higher_is_better else 'lower'} is better)",
        "bold",
    )
    if target.positive is not None:
        when = "" if threshold is None else f", called when its probability is above {threshold:.3g}"
        say(f"The positive class is {target.classes[target.positive]!r}{when}.")
    if units.kind != "rows":
        say(f"Intervals count independent {units.kind}, of which there are {units.count:,}.")
    say()
    cells = [
        (name, *_cells(found), number(card.baselines[name].value)) for name, found in card.scores.items()
    ]
    print_table(["", "score", "95% interval", "baseline"], cells, [1, 3])


def _print_confusion(confusion: Confusion) -> None:
    classes, counts = confusion.classes, confusion.counts

    def spelled(count: float) -> str:
        return f"{count:,.0f}" if count == round(count) else number(count)

    if len(classes) <= _MOST_CLASSES:
        _heading("Confusion matrix (rows are actual, columns predicted)")
        cells = [(name, *map(spelled, row)) for name, row in zip(classes, counts.tolist(), strict=True)]
        print_table(["", *classes], cells, range(1, len(classes) + 1))
    elif mistakes := confusion.commonest_mistakes(_MOST_CLASSES):
        _heading("Commonest mistakes")
        cells = [(classes[i], classes[j], spelled(counts[i, j])) for i, j in mistakes]
        print_table(["actual", "predicted", "rows"], cells, [2])


def _print_reliability(found: Reliability) -> None:
    _heading(f"Calibration of the {'likeliest' if found.of_likeliest else 'positive'} class")
    cells = [
        ("observed less predicted rate", *_cells(found.in_the_large), "0"),
        ("intercept", *_cells(found.intercept), "0"),
        ("slope", *_cells(found.slope), "1"),
        ("calibration error", number(found.error), "", f"about {found.error_by_chance:.2g}"),
    ]
    print_table(["", "value", "95% interval", "if calibrated"], cells, [1])


def _print_cost_ranges(curves: CostCurves) -> None:
    _heading("Cheapest on these rows, each at its best threshold in hindsight (a slight lead may be luck)")
    widest = sorted(curves.ranges, key=lambda each: each.start - each.end)[:_MOST_RANGES]
    cells = [
        (f"{each.ratio_start:.3g} to {each.ratio_end:.3g}", " and ".join(each.winners) or "always one class")
        for each in curves.ranges
        if each in widest
    ]
    print_table(["cost of fn / fp", "cheapest"], cells)
    if len(curves.ranges) > len(widest):
        say(f"The lead changes often; --json lists all {len(curves.ranges)} ranges.")
