"""From what a user calls a learner to something that can be fitted on each table."""

import importlib
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from foldwise.data.target import TASKS
from foldwise.errors import FoldwiseError, suggest
from foldwise.learners.baseline import BASELINE
from foldwise.learners.learner import Learner
from foldwise.learners.registry import catalogue, find_learners, split_list
from foldwise.workflows.experiment.arena import Arena
from foldwise.workflows.experiment.built_in import TUNING, Automatic, Catalogued
from foldwise.workflows.experiment.fold_work import Method, in_brief
from foldwise.workflows.experiment.own_estimator import Estimator, Own
from foldwise.workflows.experiment.table_result import check_gives

AUTO = "auto"


@dataclass(frozen=True, eq=False)
class Choice:
    """A catalogue learner, an estimator or None for the automatic procedure, with changes to its settings."""

    learner: Learner | Estimator | None
    settings: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Entrant:
    """A named learner, with what stands for it in each task."""

    name: str
    choices: dict[str, Choice]

    @property
    def editable(self) -> bool:
        learners = [choice.learner for choice in self.choices.values()]
        return any(isinstance(learner, Estimator) and learner.identity.editable for learner in learners)

    def method(self, arena: Arena) -> Method:
        if (choice := self.choices.get(task := arena.task.target.task)) is None:
            raise FoldwiseError(
                f"{self.name} has no estimator for {task}, the task of {arena.name}. Add one."
            )
        if choice.learner is None:
            return Automatic.of(choice.settings, arena)
        if isinstance(choice.learner, Learner):
            make = Automatic.tuning if choice.settings.keys() & TUNING else Catalogued.of
            return make(choice.learner, choice.settings, arena)
        method = Own.of(choice.learner, self.name, arena)
        check_gives(self.name, method.gives, arena.measure)
        return method


def find_entrants(learners: Any, folders: Sequence[Path]) -> list[Entrant]:
    """`learners` is a comma-separated string, a list, or a mapping from names."""
    if isinstance(learners, str):
        learners = split_list(learners)
    if isinstance(learners, Mapping) and not (learners.keys() <= set(TASKS) or "learner" in learners):
        learners = list(learners.items())
    named = [_named(given) for given in (learners if isinstance(learners, list | tuple) else [learners])]
    taken: Counter[str] = Counter()
    entrants = []
    for name, chosen, given in named:
        taken[name] += 1
        if taken[name] > 1 and chosen:
            raise FoldwiseError(
                f"two learners are named {name!r}. Leave one out, or name it as in other={name}."
            )
        name += f"-{taken[name]}" * (taken[name] > 1)
        entrants.append(Entrant(name, _choices(given, {}, name, folders)))
    return entrants


def _named(given: Any) -> tuple[str, bool, Any]:
    """The name, whether the user chose it, and the learner."""
    if isinstance(given, str) and "=" in given.partition("(")[0]:
        given = tuple(given.split("=", 1))
    if isinstance(given, tuple) and len(given) == 2:
        return str(given[0]).strip() or _named(given[1])[0], True, given[1]
    if isinstance(given, str):
        return given.rpartition(":")[2].strip() if _is_import(given) else given.strip().lower(), True, given
    if isinstance(given, Mapping) and "name" in given:
        return str(given["name"]), True, {key: value for key, value in given.items() if key != "name"}
    if isinstance(given, Mapping):
        return _named(given.get("learner", next(iter(given.values()), "")))[0], False, given
    last = given.steps[-1][1] if hasattr(given, "steps") else given
    return (
        last.name if isinstance(last, Learner) else getattr(last, "__name__", type(last).__name__),
        False,
        given,
    )


def _choices(
    given: Any, settings: Mapping[str, Any], name: str, folders: Sequence[Path]
) -> dict[str, Choice]:
    if isinstance(given, Mapping):
        rest = {key: value for key, value in given.items() if key not in ("learner", *TASKS)} | dict(settings)
        by_task = {task: given.get(task, given.get("learner")) for task in TASKS}
        if not any(each is not None for each in by_task.values()):
            raise FoldwiseError(
                f'{name} does not say which learner it is. Add one, as in learner = "lightgbm".'
            )
        return {
            task: choice
            for task, each in by_task.items()
            if each is not None and (choice := _choices(each, rest, name, folders).get(task))
        }
    if isinstance(given, str) and not _is_import(given):
        given, tuning = _apart_from_tuning(given)
        settings = tuning | dict(settings)
    elif isinstance(given, str):
        if isinstance(found := _imported(given.strip(), folders), str):
            raise FoldwiseError(f"{given} is the text {found!r}. Give an estimator.")
        return _choices(found, settings, name, folders)
    learner = _from_catalogue(given) if isinstance(given, str) else given
    if isinstance(learner, Learner):
        if reason := learner.lacks():
            raise FoldwiseError(reason)
    elif not isinstance(given, str):
        learner = Estimator.of(given, settings, name)
    return dict.fromkeys(TASKS, Choice(learner, settings))


def _is_import(given: str) -> bool:
    return ":" in given and not given.rstrip().endswith(")")


def _apart_from_tuning(given: str) -> tuple[str, dict[str, Any]]:
    """From `svm(kernel=rbf, search=tpe, trials=20)`, the learner and how to tune it."""
    if not (call := re.fullmatch(r"([^()]+)\((.*)\)", given.strip())):
        return given, {}
    own, tuning = [], dict[str, Any]()
    for part in split_list(call[2]):
        name, _, value = (each.strip(" '\"") for each in part.lower().partition("="))
        if name not in TUNING:
            own.append(part)
        elif re.fullmatch(r"\d+(\.\d*)?", value):
            tuning[name] = int(value) if value.isdecimal() else float(value)
        else:
            tuning[name] = value
    return call[1] + f"({', '.join(own)})" * bool(own), tuning


def _from_catalogue(given: str) -> Learner | None:
    if "(" in given:
        return find_learners(given)[0]
    known = catalogue() | {BASELINE.name: BASELINE.learner, AUTO: None}
    if (name := given.strip().lower()) not in known:
        raise FoldwiseError(
            f"there is no learner {given.strip()!r}. {suggest(name, known)} Name your own as module:object."
        )
    return known[name]


def _imported(given: str, folders: Sequence[Path]) -> Any:
    """The object in `module:object` or `file.py:object`. Its folder stays on the path, for the workers."""
    place, _, attribute = given.rpartition(":")
    if place.endswith(".py"):
        found = (folder / Path(place).expanduser() for folder in folders)
        if (file := next((path for path in found if path.is_file()), None)) is None:
            raise FoldwiseError(f"there is no file {place}, which the learner {given} is to come from.")
        place, folders = file.stem, [file.resolve().parent]
    sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]
    importlib.invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):
            module = importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise FoldwiseError(
            f"could not import {place!r} for the learner {given}: {in_brief(error)}"
        ) from error
    origin = Path(getattr(module, "__file__", None) or place)
    if (own := folders[0] / f"{place}.py").is_file() and not (origin.exists() and origin.samefile(own)):
        raise FoldwiseError(f"{own.name} has the name of another module, {origin}. Rename it.")
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = [name for name in dir(module) if not name.startswith("_")]
        raise FoldwiseError(f"{origin.name} has no {attribute!r}. {suggest(attribute, public)}") from None
