"""Every built-in measure, and the way from a name to one. A new measure is one line in `MEASURES`."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from foldwise.arrays import Floats
from foldwise.errors import FoldwiseError, suggest
from foldwise.metrics import counts, means
from foldwise.metrics.costs import Costs
from foldwise.metrics.counts import Counted, Tally
from foldwise.metrics.inner import InnerLoss
from foldwise.metrics.means import MeanLoss
from foldwise.metrics.measure import Measure
from foldwise.metrics.ranking import AUC, AVERAGE_PRECISION, Ranked

LOG, SQUARED = InnerLoss("log"), InnerLoss("squared")


def _of_decisions(
    name: str, function: Callable[[Tally], Floats], worst: float = 0, best: float = 1
) -> Measure:
    bounds = (min(worst, best), max(worst, best))
    return Measure(name, Counted(function, worst, best), best > worst, "decisions", LOG, bounds)


def _of_errors(name: str, inner: InnerLoss, power: float = 1) -> Measure:
    formula = MeanLoss(partial(means.regression_losses, inner), power)
    return Measure(name, formula, False, "values", inner, (0, math.inf))


def _of_order(name: str, formula: Ranked) -> Measure:
    return Measure(name, formula, True, "probabilities", LOG, (0, 1))


def f_measure(beta: float) -> Measure:
    return _of_decisions(f"f{beta:.10g}", partial(counts.f_score, beta))


def cost_measure(costs: Costs) -> Measure:
    return _of_decisions("cost", partial(counts.expected_cost, costs), worst=max(costs.fp, costs.fn), best=0)


MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        Measure("log_loss", MeanLoss(means.log_losses), False, "probabilities", LOG, (0, math.inf)),
        Measure("brier", MeanLoss(means.brier_losses), False, "probabilities", LOG, (0, 2)),
        _of_order("auc", AUC),
        _of_order("average_precision", AVERAGE_PRECISION),
        _of_decisions("accuracy", counts.accuracy),
        _of_decisions("balanced_accuracy", counts.balanced_accuracy),
        _of_decisions("precision", counts.precision),
        _of_decisions("recall", counts.recall),
        f_measure(1),
        _of_decisions("mcc", counts.mcc, worst=-1),
        cost_measure(Costs(1, 1)),
        _of_errors("rmse", SQUARED, power=0.5),
        _of_errors("mae", InnerLoss("absolute")),
        Measure("r2", means.RSquared(), True, "values", SQUARED, (-math.inf, 1)),
        _of_errors("huber", InnerLoss("huber", 1.0)),
        _of_errors("pinball", InnerLoss("pinball", 0.5)),
    )
}

# What each parameter means, and the limit that it must stay under.
_PARAMETERS = {
    "huber": ("a delta above zero, in the target's units, as in huber:1.5", math.inf),
    "pinball": ("a quantile between 0 and 1, as in pinball:0.9", 1.0),
    "f": ("a beta above zero, as in f2 or f0.5", math.inf),
}
_OTHER_NAMES = {
    "logloss": "log_loss",
    "cross_entropy": "log_loss",
    "roc_auc": "auc",
    "pr_auc": "average_precision",
    "mean_absolute_error": "mae",
    "root_mean_squared_error": "rmse",
}


def find_measure(
    metric: str | Callable[..., float] | Measure | None, task: str, n_classes: int, costs: Costs | None = None
) -> Measure:
    """The measure that a user asked for. The default is log loss, RMSE, or the cost when costs are given."""
    binary = task == "classification" and n_classes == 2
    if costs is not None and not binary:
        found = "is a number" if task == "regression" else f"has {n_classes}"
        raise FoldwiseError(f"--costs needs a target with two classes, and this one {found}. Leave it out.")
    if metric is None:
        metric = "cost" if costs else "log_loss" if task == "classification" else "rmse"
    if isinstance(metric, str):
        measure = _named(metric, task, costs)
    elif isinstance(metric, Measure):
        measure = metric
    else:
        raise FoldwiseError(
            f"the metric {getattr(metric, '__name__', metric)!r} does not say which way is better. "
            "Pass foldwise.custom_measure(function, higher_is_better=True), or False for a loss."
        )
    if measure.custom and measure.needs != "probabilities":
        needs, inner = ("values", SQUARED) if task == "regression" else ("decisions", LOG)
        measure = replace(measure, needs=needs, inner=inner)
    if measure.task != task:
        raise FoldwiseError(
            f"{measure.name} is a measure for {measure.task}, but the task is {task}. "
            f"Choose from {', '.join(names_for(task))}, or set --task."
        )
    return replace(measure, bounds=(0, 1)) if binary and measure is MEASURES["brier"] else measure


def names_for(task: str) -> list[str]:
    """The built-in measures of a task."""
    return [name for name, measure in MEASURES.items() if measure.task == task]


def _named(given: str, task: str, costs: Costs | None) -> Measure:
    name = given.strip().lower()
    plain = re.sub("[- ]", "_", name)
    plain = _OTHER_NAMES.get(plain, plain)
    if plain == "cost" and task == "classification":
        if costs is None:
            raise FoldwiseError("the metric 'cost' needs the cost of each mistake. Add --costs fp=1,fn=5.")
        return cost_measure(costs)
    if plain in MEASURES:
        return MEASURES[plain]
    match = re.fullmatch(r"(huber|pinball):(.*)", name) or re.fullmatch(r"(f)([\d.]+)", name)
    if not match:
        raise FoldwiseError(f"there is no metric {given!r}. {suggest(given, names_for(task))}")
    family, (meaning, limit) = match[1], _PARAMETERS[match[1]]
    try:
        parameter = float(match[2])
    except ValueError:
        parameter = math.nan
    if not 0 < parameter < limit:
        raise FoldwiseError(f"the metric {given!r} needs {meaning}.")
    if family == "f":
        return f_measure(parameter)
    return _of_errors(f"{family}:{parameter:.10g}", InnerLoss(family, parameter))
