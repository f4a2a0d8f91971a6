"""Numbers and measures in everyday words."""

import math
from collections.abc import Callable, Iterable

from foldwise.charts.style import shortened
from foldwise.data.findings import joined
from foldwise.metrics.estimate import Estimate
from foldwise.report.parts import Tile

# A measure's name in words, and what it tells.
_MEASURES = {
    "accuracy": ("Right answers", "The share of rows that get the right answer."),
    "balanced_accuracy": (
        "Right answers per class",
        "The same, but a rare class counts as much as a common one.",
    ),
    "recall": ("Cases found", "Of the true cases, the share that it finds (recall)."),
    "precision": (
        "Alarms that are right",
        "Of the rows that it flags, the share that are true cases (precision).",
    ),
    "auc": ("Ranking (AUC)", "How often it ranks a true case above another row."),
    "average_precision": ("Average precision", "How many alarms are right, averaged over all thresholds."),
    "log_loss": (
        "Log loss",
        "A penalty for being unsure, and more for being sure and wrong. Zero is perfect.",
    ),
    "brier": ("Brier score", "The squared gap between its probabilities and what happened. Zero is perfect."),
    "mcc": ("Matthews correlation", "How closely the answers follow the truth. One is perfect."),
    "cost": ("Cost per row", "What its mistakes cost on average, at the prices that were given."),
    "f": ("F-score", "One figure for both finding the cases and raising few false alarms. One is perfect."),
    "mae": ("Average error", "How far a prediction is from the truth, on average (MAE)."),
    "rmse": ("Root mean square error", "Like the average error, but large misses count for more (RMSE)."),
    "r2": ("Variation explained", "How much of the variation between rows it accounts for (R²)."),
    "huber": ("Huber loss", "An error in which the largest misses count for less. Zero is perfect."),
    "pinball": ("Pinball loss", "The error in aiming at a quantile, not at the average. Zero is perfect."),
    "hamming_loss": ("Wrong labels", "The share of all the labels that it gets wrong (Hamming loss)."),
    "subset_accuracy": ("Rows entirely right", "The share of rows in which every label is right."),
    "micro_f1": (
        "F-score, all labels",
        "Finding labels and avoiding false ones, in one figure. One is perfect.",
    ),
    "macro_f1": ("F-score per label", "The same, but a rare label counts as much as a common one."),
    "mean_r2": (
        "Variation explained",
        "How much of each target's variation it accounts for, on average (R²).",
    ),
}
_SHARES = {"accuracy", "balanced_accuracy", "recall", "precision", "auc", "r2"}
_SHARES |= {"hamming_loss", "subset_accuracy", "mean_r2"}


def quoted(name: object) -> str:
    return f"“{shortened(str(name), 70)}”"


def several(words: Iterable[str], most: int = 4) -> str:
    """`a, b and 3 more`."""
    shown = list(words)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return joined(shown)


def amount(value: float | None, digits: int = 3) -> str:
    """So many significant digits, without an exponent at everyday sizes."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def percent(share: float | None) -> str:
    """Near either end it takes more digits, so that nearly all never reads as all."""
    if share is None or not math.isfinite(share):
        return "n/a"
    gap = min(abs(share), abs(1 - share))
    if 0 < gap < 5e-5:
        return "over 99.99%" if share > 0.5 else "about 0%"
    return f"{share:.{0 if gap >= 0.05 or not gap else 1 if gap >= 0.001 else 2}%}"


def spelling(metric: str) -> Callable[[float], str]:
    return percent if metric in _SHARES else amount


def score(found: Estimate) -> str:
    return spelling(found.metric)(found.value)


def span(found: Estimate) -> str:
    """The ends of the interval."""
    spell = spelling(found.metric)
    if not math.isfinite(found.low) or not math.isfinite(found.high):
        return "too few rows to bound it"
    return f"{spell(found.low)} to {spell(found.high)}"


def with_span(found: Estimate) -> str:
    return f"{score(found)} ({span(found)})"


def glossed(metric: str) -> tuple[str, str]:
    """A measure's name in words, and what it tells. One of the user's own keeps its name."""
    family, _, parameter = metric.partition(":")
    if metric[:1] == "f" and metric[1:].replace(".", "").isdigit():
        family, parameter = "f", metric.upper()
    name, meaning = _MEASURES.get(family, (metric, ""))
    return f"{name} ({parameter})" if parameter and meaning else name, meaning


def tile(found: Estimate, baseline: float | None, remark: str = "") -> Tile:
    name, meaning = glossed(found.metric)
    blind = baseline if baseline is not None and math.isfinite(baseline) else None
    marks = [found.low, found.value, found.high, *([] if blind is None else [blind])]
    meter = None
    if all(map(math.isfinite, marks)):
        low, high = min(0, *marks), max(1 if found.metric in _SHARES else 1.1 * max(marks), *marks)
        at = [round(100 * (mark - low) / (high - low or 1), 1) for mark in marks]
        meter = at[0], at[1], at[2], None if blind is None else at[3]
    against = "" if blind is None else spelling(found.metric)(blind)
    return Tile(name, score(found), span(found), against, f"{meaning} {remark}".strip(), meter)
