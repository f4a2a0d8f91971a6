"""What each kind of model answers: one target, a model for each person, several targets, or a chain."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.target import Target
from foldwise.export.columns import selected
from foldwise.export.combining import calibrated, decided, probabilities, scores
from foldwise.export.features import Features
from foldwise.export.graph import Value, joined
from foldwise.model.chain import BEAM, Chain, Link, with_targets
from foldwise.model.individual import IndividualModel, raw_scores
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model


@dataclass(frozen=True)
class Answer:
    """`values` has a line for each class, or one line of numbers. `decisions` holds class indices."""

    target: Target
    values: Value
    decisions: Value | None


def models_in(model: Model | ManyTargets) -> tuple[Model, ...]:
    """Those that its answers are computed from."""
    if isinstance(model, Link):
        return model.chain.steps
    return model.models if isinstance(model, ManyTargets) else (model,)


def answers(model: Model | ManyTargets, X: Value) -> list[Answer]:
    if isinstance(model, Link):
        return [_chained(model.chain, X)[model.place]]
    if isinstance(model, ManyTargets) and model.chained:
        return _chained(Chain(model.schema, model.models), X)
    return [
        _answer(each, _values(each, selected(X, model.schema, each.schema.names)))
        for each in models_in(model)
    ]


def _answer(model: Model, values: Value) -> Answer:
    return Answer(model.target, values, decided(model.rule, values) if model.target.classes else None)


def _values(model: Model, X: Value) -> Value:
    if isinstance(model, IndividualModel):
        return _individual(model, X)
    raw, classes = scores(model.ensemble, X), len(model.target.classes)
    return calibrated(model.calibration, raw, classes) if classes else raw


def _individual(model: IndividualModel, X: Value) -> Value:
    personal, classes, last = model.personal, len(model.target.classes), model.schema.width - 1
    known, columns = X[last] < len(personal.weights), X[range(last)]
    shared = population = _values(model.population, columns)
    if personal.constant is not None:
        shared = X.repeated(raw_scores(personal.constant[None]))
    elif classes:
        logs = population.clip(1e-15, 1).op("Log")
        shared = logs if classes > 2 else logs[[1]] - logs[[0]]
    lines = [X.repeated(1)]
    if len(personal.preparation.features):
        lines.append(Features(columns, [personal.preparation]).of(personal.preparation))
    weights = X.like(personal.weights)[X[last].provided(known, 0).cast(np.int64)]
    own = (joined(lines).transpose().op("Unsqueeze", [2]) * weights).sum(
        axis=1, keep=False
    ).transpose() + shared
    return (probabilities(own, classes) if classes else own).provided(known, population)


def _chained(chain: Chain, X: Value) -> list[Answer]:
    """What `Chain.run` gives."""
    if not chain.steps[0].target.classes:
        numbers: list[Value] = []
        for place in range(len(chain.steps)):
            numbers.append(_step(chain, place, joined([X, *numbers])))
        return [_answer(step, values) for step, values in zip(chain.steps, numbers, strict=True)]
    labels, chances = _beam(chain, X)
    floor = ((1 - chances.sum()) / 100).clip(1e-12, np.inf)
    by_rules, found = any(step.rule.threshold not in (None, 0.5) for step in chain.steps), []
    for step, label in zip(chain.steps, labels, strict=True):
        mean = ((chances * label).sum() / chances.sum()).op("Max", floor).op("Min", 1 - floor)
        values = joined([1 - mean, mean])
        found.append(
            _answer(step, values) if by_rules else Answer(step.target, values, label[0].cast(np.int64))
        )
    return found


def _beam(chain: Chain, X: Value) -> tuple[list[Value], Value]:
    """The likeliest sets of labels, best first: each target's label in each set, and each set's chance."""
    labels, chances, width = list[Value](), X.repeated(1), 1
    for place in range(len(chain.steps)):
        cells = joined([X.op("Tile", [1, width]), *(label.reshape(1, -1) for label in labels)])
        both = (_step(chain, place, cells).reshape(2, width, -1) * chances).transpose(1, 0, 2)
        wider, width = both.reshape(2 * width, -1), min(2 * width, BEAM)
        chances, best = X.graph.several("TopK", [wider, X.graph.constant([width])], [float, np.int64], axis=0)
        parents = best / 2
        labels = [
            *(label.op("GatherElements", parents) for label in labels),
            (best - 2 * parents).cast(float),
        ]
    return labels, chances


def _step(chain: Chain, place: int, cells: Value) -> Value:
    schema = with_targets(chain.schema, [step.target.name for step in chain.steps[:place]])
    return _values(chain.steps[place], selected(cells, schema, chain.steps[place].schema.names))
