"""From a task and the user's `cv` to folds."""

import math

import numpy as np

from foldwise.arrays import Ints
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError, suggest
from foldwise.splits.folds import MOST_AVERAGED, Fold, Folds
from foldwise.splits.schemes import MOST_FOLDS, SCHEMES, Drawn, Scheme
from foldwise.splits.structure import Structure, partition

_SEALED_SHARE = 0.2
_RANGES = {
    "folds": (lambda value: 2 <= value <= MOST_FOLDS, f"a whole number from 2 to {MOST_FOLDS}"),
    "repeats": (lambda value: 1 <= value <= MOST_FOLDS, f"a whole number from 1 to {MOST_FOLDS}"),
    "share": (lambda value: 0 < value < 1, "between 0 and 1"),
    "gap": (lambda value: value >= 0, "zero or more"),
}


def structure_of(task: Task, copies: Ints | None = None) -> Structure:
    """Groups stay whole. So do `copies`, the codes of duplicated rows, where there are no groups."""
    units = next(codes for codes in (task.groups, copies, np.arange(len(task.y))) if codes is not None)
    classes = task.y if task.target.task == "classification" else None
    return Structure(units, task.times, classes, grouped=task.groups is not None)


def draw_folds(task: Task, rows: Structure, cv: str | int | None, seed: int) -> Folds:
    """Draw the folds of a run. `cv` reads like `stratified:10`, `repeated:5,repeats=3` or `forward:gap=7`."""
    if task.fold_labels is not None:
        name, drawn = "column", _from_column(task, task.fold_labels, cv)
    else:
        chosen, settings = _parse(_default(task) if cv is None else str(cv), rows)
        name, drawn = chosen.name, chosen.draw(rows, np.random.default_rng(seed), **settings)
    folds = [
        Fold(train.astype(np.int32), test.astype(np.int32), repeat)
        for repeat, splits in enumerate(drawn.repeats)
        for train, test in splits
    ]
    if not folds or not all(len(fold.train) and len(fold.test) for fold in folds):
        what = "distinct times" if rows.times is not None else "groups" if rows.grouped else "distinct rows"
        raise FoldwiseError(
            f"{task.name} has too few {what} to keep some out for scoring with {name!r} folds."
        )
    whole = f", keeping each {task.roles.group!r} whole" if rows.grouped else ""
    return Folds(name, drawn.description + whole, tuple(folds), drawn.sealed)


def draw_sealed(task: Task, rows: Structure, cv: str | int | None, seed: int) -> Folds:
    """Folds as usual, on all but a share of the rows that no model is fitted on."""
    rest, sealed = rows.hold_out(_SEALED_SHARE, np.random.default_rng(seed))
    drawn = draw_folds(task.take(rest), rows.take(rest), cv, seed) if len(rest) and len(sealed) else None
    if drawn is None or drawn.sealed is not None or drawn.scheme == ".632+" or len(drawn) > MOST_AVERAGED:
        raise FoldwiseError(
            f"a stack or a chain needs rows to set aside, and at most {MOST_AVERAGED} plain folds. "
            "Use another --cv."
        )
    folds = tuple(Fold(rest[fold.train], rest[fold.test], fold.repeat) for fold in drawn.folds)
    description = f"a test set of {_SEALED_SHARE:.0%}, apart from {drawn.description} of the rest"
    return Folds(drawn.scheme, description, folds, sealed)


def _default(task: Task) -> str:
    """More folds for small tables, where rows are dear, and one holdout for large ones, where time is."""
    rows = len(task.y)
    work = rows * max(1.0, task.X.shape[1] / 40) * max(1.0, len(task.target.classes) / 10)
    groups = math.inf if task.groups is None else len(np.unique(task.groups))
    large = (work > 100_000 and rows > 20_000) or (task.X.size > 1_500_000 and rows > 50_000)
    if large and groups >= 300:
        return f"holdout:{max(0.02, min(0.1 if task.times is None else 0.2, 100_000 / rows)):.2f}"
    if work > 500_000 and rows >= 5_000 and groups >= 50:
        return "holdout:0.2"
    if task.times is not None:
        return "forward"
    return "stratified:8" if work <= 2_500 else "stratified:5"


def _parse(text: str, rows: Structure) -> tuple[Scheme, dict[str, float]]:
    name, _, rest = text.strip().lower().partition(":")
    if name.isdigit():
        name, rest = "stratified" if rows.times is None else "forward", name
    if name not in SCHEMES:
        raise FoldwiseError(f"there is no resampling scheme {name!r}. {suggest(name, SCHEMES)}")
    chosen = SCHEMES[name]
    if rows.times is not None and not chosen.keeps_time:
        allowed = ", ".join(other.name for other in SCHEMES.values() if other.keeps_time)
        raise FoldwiseError(f"--cv {name} would train on the future. With --time, use one of: {allowed}.")
    settings = dict(chosen.defaults)
    for place, part in enumerate(filter(None, rest.split(","))):
        key, _, value = (piece.strip() for piece in part.rpartition("="))
        key = key or next(iter(list(settings)[place:]), "")
        if key not in settings:
            raise FoldwiseError(
                f"--cv {name} takes {', '.join(settings) or 'no settings'}, but got {part!r}."
            )
        allows, words = _RANGES[key]
        try:
            settings[key] = type(settings[key])(value)
            if not allows(settings[key]):
                raise ValueError(value)
        except ValueError:
            raise FoldwiseError(f"in --cv {text}, {key} must be {words}, not {value!r}.") from None
    if settings.get("folds", 1) * settings.get("repeats", 1) > MOST_FOLDS:
        raise FoldwiseError(f"--cv {text} would make more than the limit of {MOST_FOLDS:,} folds.")
    return chosen, settings


def _from_column(task: Task, labels: Ints, cv: str | int | None) -> Drawn:
    column, count = task.roles.folds, len(np.unique(labels))
    if cv is not None:
        raise FoldwiseError("--folds and --cv both say how to split the rows. Give only one.")
    if task.times is not None:
        raise FoldwiseError(
            "--folds trains on every other fold, later ones too, so it cannot go with --time."
        )
    if not 2 <= count <= MOST_FOLDS:
        raise FoldwiseError(
            f"--folds needs 2 to {MOST_FOLDS:,} distinct values, and {column!r} has {count:,}."
        )
    if task.groups is not None and len(np.unique(task.groups * count + labels)) > len(np.unique(task.groups)):
        raise FoldwiseError(
            f"{column!r} puts rows of one {task.roles.group!r} in different folds. Mend it, or drop --folds."
        )
    return Drawn(f"the {count} folds in {column!r}", [partition(labels)])
