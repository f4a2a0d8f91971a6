"""The command that repeats a fit, and what it ran on."""

import hashlib
import os
import platform
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from datetime import date
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from foldwise.data.memory import UNNAMED
from foldwise.data.table import Table
from foldwise.data.task import Task
from foldwise.model.review import Recipe
from foldwise.workflows.plan import Plan

_PACKAGES = ("foldwise", "numpy", "scipy", "scikit-learn", "lightgbm", "numba", "pyarrow", "optuna")
_EXTRAS = ("xgboost", "xgboost-cpu", "catboost", "torch")


def recipe_of(
    tasks: Sequence[Task], plan: Plan, test: Table | None = None, verb: str = "fit", **more: Any
) -> Recipe:
    """The tasks are not yet audited. `more` holds options that are neither the table's nor the plan's."""
    options = (
        _about_table(tasks) | _of_plan(plan) | {"test": None if test is None else _file(test.name)} | more
    )
    words = [f"foldwise {verb}", shlex.quote(_file(tasks[0].name)), *_spelled(options)]
    prints = [task.fingerprint for task in tasks]
    joint = hashlib.sha256("".join(prints).encode()).hexdigest() if prints[1:] else prints[0]
    return Recipe(" ".join(words), bool(plan.trials), dict(_versions()), joint, date.today().isoformat())


def _about_table(tasks: Sequence[Task]) -> dict[str, Any]:
    task, targets = tasks[0], [each.target.name for each in tasks]
    target, roles = task.target, vars(task.roles)
    columns = [*task.schema.columns, *filter(None, [target.column])]
    typed = [column for column in columns if column.name in task.typed]
    used = {*task.schema.names, *roles.values(), *targets}
    return {
        "target": targets,
        "task": target.task if target.reason == "as asked" else None,
        "positive": None if target.positive is None or tasks[1:] else str(target.classes[target.positive]),
        **roles,
        "ignore": [name for name in task.schema.inputs if name not in used],
        "categorical": [column.name for column in typed if column.kind == "category"],
        "numeric": [column.name for column in typed if column.kind == "number"],
        **{name: getattr(task.table.reading, name) for name in ("sheet", "dates", "decimal")},
    }


def _of_plan(plan: Plan) -> dict[str, Any]:
    """Every field that was given. The command line always explains, and the seed is always worth stating."""
    options = {}
    for field in fields(plan):
        value = getattr(plan, field.name)
        if field.name == "seed" or (field.name != "explain" and value != field.default):
            names_a_file = "PathLike" in str(field.type) and isinstance(value, str | os.PathLike)
            options[field.name] = Path(value).resolve().name if names_a_file else _word(value)
    return options


def _word(value: Any) -> Any:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={_word(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(_word, value))
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, bool) else str(getattr(value, "name", value))


def _file(name: str) -> str:
    return {UNNAMED: "TABLE", "standard input": "-"}.get(name, "./" * name.startswith("-") + name)


def _spelled(options: Mapping[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                yield flag if value is True else f"{flag} {shlex.quote(str(value))}"


@cache
def _versions() -> dict[str, str]:
    found = {"Python": platform.python_version()}
    for name in (*_PACKAGES, *_EXTRAS):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
