"""Score predictions that a table already holds, with no model behind them."""

from dataclasses import replace
from typing import Any

from foldwise.combine.threshold import Rule
from foldwise.data.roles import Roles
from foldwise.data.table import Table
from foldwise.data.target import learn_target
from foldwise.evaluation.asked import Asked
from foldwise.evaluation.rows import ScoredRows
from foldwise.evaluation.scorecard import Scorecard
from foldwise.evaluation.sources import output_columns, read_predicted
from foldwise.metrics.given import answered, only_labels
from foldwise.metrics.registry import names_for


def score_predictions(table: Table, asked: Asked, task: str | None, positive: Any) -> Scorecard:
    names, deciding = (named, None) if (named := asked.columns["predicted"]) else output_columns(table)
    if task is None and (len(names) > 1 or next(iter(asked.metrics), None) in names_for("classification")):
        task = "classification"
    target = learn_target(table, str(asked.one("target")), task, positive)[0]
    rows = ScoredRows.of(table, target, asked.roles(table, Roles())[0])
    target, values = read_predicted(rows.table, names, target)
    given, remedy = answered(values), "If these are the hard rows, the score flatters."
    rows = replace(rows, target=target).without(
        ~given, "missing_prediction", "the prediction is missing", remedy
    )
    ours, threshold = rows.predictions(values[given], None), None
    if deciding:
        ours = replace(ours, decisions=read_predicted(rows.table, [deciding], target)[1].argmax(axis=1))
    elif ours.positive is not None and not only_labels(ours):
        threshold = asked.costs.threshold if asked.costs else 0.5
        ours = replace(ours, decisions=Rule(threshold, ours.positive).decide(ours.values))
    measures = asked.measures(target.task, ours.n_classes if ours.positive is None else 2, only_labels(ours))
    return Scorecard.of(asked.evidence(rows, ours, measures[0], threshold), measures, asked.seed)
