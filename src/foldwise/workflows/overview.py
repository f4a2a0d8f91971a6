"""The importance and effects that `fit` stores, sized to fit their share of the budget."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

# These declare kernels, which `fit` compiles before its clock starts.
import foldwise.forms.vary_forest
import foldwise.forms.vary_network  # noqa: F401
from foldwise.arrays import Floats
from foldwise.combine.ensemble import Ensemble, fold_members
from foldwise.data.findings import counted
from foldwise.explain.effects import POINTS, effects
from foldwise.explain.fields import Field, fields_of
from foldwise.explain.friedman_h import friedman_h
from foldwise.explain.grids import coverage
from foldwise.explain.held_out import by_fold, steady_measure
from foldwise.explain.ice import ice
from foldwise.explain.importance import Exam, Line, Shuffling
from foldwise.explain.probe import Probe, some_rows
from foldwise.explain.subject import of_model
from foldwise.explain.typical import typical_rows
from foldwise.model.effect import Effect
from foldwise.model.explanation import Explanation, Importance
from foldwise.model.model import Model
from foldwise.workflows.run import Run

# With `trials` there is no clock, so the work is sized as if for this many seconds on one core.
_WITHOUT_CLOCK = 0.5
_FEWEST_ROWS, _MOST_ROWS, _MOST_EFFECT_ROWS, _MOST_REPEATS = 64, 4000, 1000, 5
_EFFECTS, _PARTNERS, _IMPORTANCE_SHARE, _PILOT_SHARE = 12, 100, 0.65, 0.15
_CURVES, _PAIRED, _FEWEST_PAIRED_ROWS, _MOST_PAIRED_ROWS = 30, 5, 24, 100
_MOST_COUNTED = 20_000
# A varied row takes about this share of a form's `cost`. The others are seconds: to score and bound one
# column, to put one member to work, and to lay a form out, for each nanosecond of its cost.
_VARIED, _COLUMN_SECONDS, _MEMBER_SECONDS, _LAYOUT_SECONDS = 0.2, 5e-4, 3e-3, 8e-7


def overview(run: Run, model: Model, threads: int) -> Explanation:
    """The forms' costs size a first pass. Under a budget that pass is small, and its pace sizes the rest."""
    rng, started, clocked = np.random.default_rng(run.plan.seed), time.time(), not run.plan.trials
    blends, run = _fold_blends(run, model), run.keeping(set(model.schema.names))
    nothing, fields = Explanation(typical_rows(run.problem.X, rng), None, {}), fields_of(model.schema)
    allowed = min(run.plan.explaining, run.deadline + 1 - started) if clocked else math.inf
    if allowed <= 0 or not fields or not blends:
        return nothing
    seconds, members = allowed if clocked else _WITHOUT_CLOCK, blends[0].members
    cost = sum(member.fitted.form.cost + 20 * member.fitted.form.inputs for member in members)
    blends = blends[: max(1, int(0.3 * seconds / (_LAYOUT_SECONDS * cost + _MEMBER_SECONDS * len(members))))]
    pace = (threads if clocked else 1) * 1e9 / (_VARIED * cost + 100 * model.constant.size)
    most = _IMPORTANCE_SHARE * seconds / (_FEWEST_ROWS / pace + _COLUMN_SECONDS)
    chosen = _likeliest(run, fields, rng)[: max(_EFFECTS, int(most))]

    def shuffling(answers: float) -> Shuffling:
        each = answers / len(chosen)
        exam = _exam(run, model, blends, fields, int(np.clip(each / 2, _FEWEST_ROWS, _MOST_ROWS)), rng)
        repeats = int(np.clip(each / len(exam.y), 1, _MOST_REPEATS))
        return Shuffling(
            replace(exam, probe=replace(exam.probe, threads=threads)), steady_measure(model), repeats, rng
        )

    first = shuffling(pace * seconds * _IMPORTANCE_SHARE * (_PILOT_SHARE if clocked else 1))
    begun, deadline = time.time(), started + allowed
    importance = _importance(first, chosen, len(fields), deadline)
    if clocked:
        answers = importance.draws.size * importance.rows
        pace = answers / max(time.time() - begun, 1e-3)
        if (more := pace * (started + _IMPORTANCE_SHARE * allowed - time.time())) > 2 * answers:
            second = _importance(shuffling(more), chosen, len(fields), deadline)
            importance = second if len(second.names) == len(chosen) else importance
    left = deadline - time.time() if clocked else (1 - _IMPORTANCE_SHARE) * seconds
    paired = int(np.clip(math.sqrt(max(pace * left, 0) / 60), _FEWEST_PAIRED_ROWS, _MOST_PAIRED_ROWS))
    rows = int(
        np.clip(0.7 * pace * left / (min(len(fields), _EFFECTS) * POINTS), _FEWEST_ROWS, _MOST_EFFECT_ROWS)
    )
    probe = replace(_exam(run, model, blends, fields, rows, rng).probe, threads=threads)
    by_name, deadline = {each.name: each for each in fields}, deadline + allowed / 2
    probe = replace(probe, fields=[by_name[name] for name in importance.names[:_PARTNERS]])
    found = _effects(probe, run.problem.X, deadline, rng)
    pairs = _interactions(probe, paired, rng) if time.time() < deadline else None
    return Explanation(nothing.typical, importance, found, pairs)


def _fold_blends(run: Run, model: Model) -> list[Ensemble]:
    """One for each fold of the first repeat. A refitted model's fold models are read back from the ledger."""
    members, wide = [], run.task.schema
    trials = {trial.name: trial for trial in run.ledger.trials}
    for member in model.ensemble.members:
        if member.fold is not None and wide is model.schema:
            members.append(member)
        elif member.fold is None and (models := run.ledger.models(trials[member.candidate])):
            members += fold_members(member.candidate, member.weight, models)
        else:
            return []
    folds = [at for at, fold in enumerate(run.problem.folds.folds) if not fold.repeat and len(fold.test) > 1]
    # The last folds come first, since in time they are the ones that have learned the most.
    blends = [replace(model.ensemble, members=tuple(members)).of_fold(fold) for fold in reversed(folds)]
    # A fold that selected other columns than the model did cannot speak for it.
    return [
        each.narrowed(wide, model.schema) for each in blends if each.columns(wide) <= set(model.schema.names)
    ]


def _exam(
    run: Run, model: Model, blends: list[Ensemble], fields: list[Field], most: int, rng: np.random.Generator
) -> Exam:
    problem = run.problem
    subjects = {blend.members[0].fold or 0: of_model(model, blend) for blend in blends}
    places = np.flatnonzero(np.isin(problem.folds.scored_by, list(subjects)))
    places = places[some_rows(len(places), most, rng)]
    rows = problem.folds.scored[places]
    probe, order = by_fold(subjects, fields, problem.X[rows], problem.folds.scored_by[places])
    rows = rows[order]
    return Exam(probe, problem.y[rows], problem.units(rows), problem.weights_of(rows))


def _likeliest(run: Run, fields: list[Field], rng: np.random.Generator) -> list[Field]:
    """The order to measure in, should time run out: categories and text, then by correlation."""
    problem = run.problem
    rows = some_rows(len(problem.y), max(200, 2**18 // len(fields)), rng)
    X, y = problem.X[rows][:, [each.slot for each in fields]].clip(-1e100, 1e100), problem.y[rows]
    known = ~np.isnan(X)
    X = np.where(known, X - np.nansum(X, axis=0) / known.sum(axis=0).clip(1), 0)
    targets = (y == np.unique(y)[:, None]) if problem.classes else y[None]
    overlap = np.einsum("kr,rc->kc", targets - targets.mean(axis=1, keepdims=True), X)
    strength = np.square(overlap).sum(axis=0) / np.square(X).sum(axis=0).clip(1e-300)
    unranked = [not each.on_a_scale and len(each.levels) != 2 for each in fields]
    return [fields[at] for at in np.lexsort((-strength, ~np.array(unranked)))]


def _importance(shuffling: Shuffling, fields: list[Field], total: int, deadline: float) -> Importance:
    lines: list[Line] = []
    size = max(_EFFECTS, -(-len(fields) // 4)) if deadline < math.inf else len(fields)
    for first in range(0, len(fields), size):
        started = time.time()
        lines += shuffling.lines({each.name: [each] for each in fields[first : first + size]})
        if 2 * time.time() - started > deadline:
            break
    note = (
        f"On {counted(len(shuffling.exam.y), 'training row')}, each scored by the models that never saw it."
    )
    if len(lines) < total:
        note += f" There was time for {len(lines):,} of {total:,} columns; `foldwise explain` does them all."
    return shuffling.result(lines, note=note)


def _effects(probe: Probe, X: Floats, deadline: float, rng: np.random.Generator) -> dict[str, Effect]:
    """Of the first of the probe's columns. `X` is the whole table."""
    few = probe.sample(_CURVES, rng)
    leading = [each for each in probe.fields if each.kind != "text"][:_EFFECTS]
    found: dict[str, Effect] = {}
    for first in range(0, len(leading), 4):
        if time.time() < deadline:
            some = leading[first : first + 4]
            means = effects(probe, "auto", dict.fromkeys(some, POINTS))
            grids = [_grid(each, means[each.name]) for each in some]
            for each, grid, single in zip(some, grids, ice(few, some, grids), strict=True):
                found[each.name] = _with_rows(means[each.name], each, grid, single.by_output, X)
    return found


def _grid(field: Field, effect: Effect) -> Floats:
    """The effect's points as cells. One that is no level stands for those that the schema lumps together."""
    (axis,) = effect.axes
    if axis.kind == "date":
        return (axis.grid - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    if axis.kind != "category":
        return axis.grid
    codes: dict[Any, float] = {level: at for at, level in enumerate(field.levels)} | {None: np.nan}
    return np.array([codes.get(point, len(field.levels)) for point in axis.points], np.float64)


def _with_rows(effect: Effect, field: Field, grid: Floats, curves: Floats, X: Floats) -> Effect:
    """Add single rows' curves, centred as the effect is, and the density of many more rows than it used."""
    X = X[:: max(len(X) // _MOST_COUNTED, 1), field.slots]
    density, outside = coverage([replace(field, slot=0)], [grid], X)
    if effect.method == "ale":
        curves = curves - np.average(curves - effect.mean, axis=1, weights=density + 1e-12)[:, None]
    return replace(effect, curves=curves, density=density, outside=outside, rows=len(X))


def _interactions(
    probe: Probe, rows: int, rng: np.random.Generator
) -> tuple[tuple[str, str, float, float], ...] | None:
    """Among the first of the probe's columns, by the blend of one fold. The work grows as `rows` squared."""
    if len(probe.fields) < 2:
        return None
    X = probe.X[some_rows(len(probe), rows, rng)]
    alone = Probe(probe.fields[:_PAIRED], X, probe.subjects[-1:], np.zeros(len(X), np.intp), probe.threads)
    found = friedman_h(alone, None)
    return tuple((pair[0], pair[1], h, found.sizes[pair]) for pair, h in found.pairs.items())
