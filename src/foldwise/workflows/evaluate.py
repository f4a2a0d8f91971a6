"""Score a model, or predictions made elsewhere, on a table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.data.reading import Reading, open_table
from foldwise.errors import FoldwiseError
from foldwise.evaluation.asked import ROLES, Asked
from foldwise.evaluation.bare import score_predictions
from foldwise.evaluation.sources import with_arrays
from foldwise.metrics.costs import Costs
from foldwise.metrics.measure import Measure
from foldwise.model.folder import load
from foldwise.model.many import ManyTargets, one_target
from foldwise.model.model import Model
from foldwise.workflows.jointly import score_jointly
from foldwise.workflows.score_model import score_model

Metric = str | Measure


def evaluate(
    model: Model | ManyTargets | str | os.PathLike[str] | None = None,
    table: Any = None,
    *,
    target: Any = None,
    predicted: Any = None,
    metric: Metric | Sequence[Metric] | None = None,
    costs: str | Mapping[str, float] | Costs | None = None,
    by: Any = None,
    baseline: Any = None,
    group: Any = None,
    time: Any = None,
    weight: Any = None,
    task: str | None = None,
    positive: Any = None,
    sheet: str | int | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    seed: int = 0,
) -> Any:
    """Every measure with its 95% interval, beside a baseline that ignores the features.

    Give a model or its run folder, and a table. Or give `target` and `predicted`, which may be numbers,
    labels, the positive class's probability, or one probability for each class. Any option that names a
    column may be an array instead. `metric` is the headline, or a list that starts with it. `by` scores
    subgroups, and `baseline` is an existing rule to compare with. A model brings its own metric, costs,
    threshold and roles.

    It gives a `Scorecard`. A model of several targets gives a `JointCard`, unless `target` picks one.

    >>> card = evaluate(target=["no", "no", "yes", "yes"], predicted=[0.1, 0.4, 0.35, 0.8])
    >>> card["auc"].value
    0.75
    """
    if model is not None and not isinstance(model, Model | ManyTargets | str | os.PathLike):
        raise FoldwiseError(
            f"a {type(model).__name__} is not a foldwise model or a run folder. "
            "To score predictions, call evaluate(target=y, predicted=p)."
        )
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if model is None and target is None:
        raise FoldwiseError(
            "give a model and a table, or the outcomes as target= and their predictions as predicted=."
        )
    if model is not None and (table is None or any(each is not None for each in (predicted, task, positive))):
        raise FoldwiseError(
            "a model needs a table to score, and brings its own predictions, task and positive class."
        )
    opened = None if table is None else open_table(table, Reading(sheet, dates, decimal))
    roles = dict(zip(ROLES, (group, time, weight, baseline), strict=True))
    opened, columns = with_arrays(opened, {"target": target, "predicted": predicted, "subgroup": by, **roles})
    if not len(opened):
        raise FoldwiseError(f"{opened.name} has no rows to score.")

    metrics = [metric] if isinstance(metric, str | Measure) or callable(metric) else list(metric or ())
    asked = Asked(columns, metrics, None if costs is None else Costs.parse(costs), seed)
    if model is None:
        return score_predictions(opened, asked, task, positive)
    if isinstance(model, ManyTargets) and target is None:
        return score_jointly(model, opened, asked)
    return score_model(one_target(model, asked.one("target")), opened, asked)
