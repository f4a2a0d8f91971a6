"""Score the targets of one model together, on the rows of a table that have them all."""

import numpy as np

from foldwise.data.reading import Table
from foldwise.errors import FoldwiseError
from foldwise.evaluation.asked import Asked
from foldwise.evaluation.corrected import WIDEN
from foldwise.evaluation.joint import Joint
from foldwise.evaluation.joint_card import JointCard
from foldwise.evaluation.rows import ScoredRows
from foldwise.metrics.given import with_new_classes
from foldwise.metrics.registry import find_measure
from foldwise.model.many import ManyTargets
from foldwise.workflows.score_model import score_model


def score_jointly(many: ManyTargets, table: Table, asked: Asked) -> JointCard:
    """A training row is scored as it was while held out."""
    models, roles = [many[name] for name in many.targets], asked.roles(table, many.models[0].roles)[0]
    cards = {model.target.name: score_model(model, table, asked) for model in models}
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
    said = np.column_stack([each.values if each.decisions is None else each.decisions for each in held])
    rows, said = rows.held_out(usable), said[usable]
    first = rows.predictions(held[0].values[usable], None)
    units = rows.units(find_measure(None, rows.target.task, first.n_classes), first)
    joint = Joint([model.target for model in models], y[usable], said, first.shares)
    widen = 1 + (WIDEN - 1) * float(held[0].recognised[usable].mean())
    blind = joint.blind([model.constant for model in models])
    scores, baselines = (each.estimates(units, asked.seed, widen) for each in (joint, blind))
    return JointCard(len(said), scores, baselines, cards)
