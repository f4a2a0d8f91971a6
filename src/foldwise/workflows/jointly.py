"""Score the targets of one model together, on the rows of a table that have them all."""

import numpy as np

from foldwise.data.reading import Table
from foldwise.data.roles import Roles
from foldwise.errors import FoldwiseError
from foldwise.evaluation.corrected import WIDEN
from foldwise.evaluation.joint import Joint
from foldwise.evaluation.rows import ScoredRows
from foldwise.metrics.estimate import Estimate
from foldwise.metrics.given import with_new_classes
from foldwise.metrics.registry import find_measure
from foldwise.model.many import ManyTargets


def score_jointly(
    many: ManyTargets, table: Table, roles: Roles, seed: int
) -> tuple[int, dict[str, Estimate], dict[str, Estimate]]:
    """The number of rows, the scores and the baseline's.

    A training row is scored as it was while held out.
    """
    models = [many[name] for name in many.targets]
    table = table.take(
        np.flatnonzero(~np.isnan([model.target.encode(table, report=id) for model in models]).any(axis=0))
    )
    if not len(table):
        raise FoldwiseError(f"no row of {table.name} has all the targets. Score one, with --target.")
    rows = ScoredRows.of(table, with_new_classes(models[0].target, table), roles)
    y = np.column_stack([model.target.encode(rows.table, report=id) for model in models])
    held = [
        m.held_out(m.schema.encode(rows.table, report=id), own) for m, own in zip(models, y.T, strict=True)
    ]
    usable = np.all([each.usable for each in held], axis=0)
    rows = rows.without(~usable, "never_held_out", "a training row that no fold held out is recognised", "")
    said = np.column_stack([each.values if each.decisions is None else each.decisions for each in held])[
        usable
    ]
    first = rows.predictions(held[0].values[usable], None)
    units = rows.units(find_measure(None, rows.target.task, first.n_classes), first)
    joint = Joint([model.target for model in models], y[usable], said, first.shares)
    widen = 1 + (WIDEN - 1) * float(held[0].recognised[usable].mean())
    blind = joint.blind([model.constant for model in models])
    return len(said), joint.estimates(units, seed, widen), blind.estimates(units, seed, widen)
