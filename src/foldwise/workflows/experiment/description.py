"""What an experiment consists of, as given in Python or in a TOML file."""

import inspect
import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import chardet

from foldwise.data.memory import is_column
from foldwise.errors import FoldwiseError, suggest

_TEXT, _NUMBER, _NAMES = (str,), (int, float), (str, list)
#: The options of `Plan` that a table may set for itself, with the types that a file may give them.
PLAN_OPTIONS = {"metric": _TEXT, "cv": (str, int), "costs": (str, dict), "budget": _NUMBER, "trials": (int,)}
TABLE_OPTIONS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("target", "task", "group", "time", "weight", "folds", "dates", "decimal"), _TEXT),
    **dict.fromkeys(("ignore", "categorical", "numeric"), _NAMES),
    "positive": (str, int, float),
    "sheet": (str, int),
    **PLAN_OPTIONS,
}
_RUN_OPTIONS = {"learners": (str, list, dict), "out": _TEXT, "seed": (int,), "time_limit": _NUMBER}
_TYPE_WORDS = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a table",
}
# Of each of these pairs, one that is given nearer to a table replaces the other.
_EITHER = (("cv", "folds"), ("budget", "trials"))


@dataclass(frozen=True, eq=False)
class Listed:
    """One table: a path, a data frame or a `Task`, with all the options that hold for it."""

    source: Any
    name: str | None
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Experiment:
    """A learner named as `module:object` is looked for in the `folders`."""

    tables: list[Listed]
    learners: Any = None
    out: str | os.PathLike[str] | None = None
    seed: int = 0
    time_limit: float = math.inf
    folders: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.tables:
            raise FoldwiseError("a benchmark needs at least one table.")
        if not self.learners:
            raise FoldwiseError("say which learners to run, as in --learners linear,lightgbm,auto.")
        if not (isinstance(self.time_limit, Real) and self.time_limit > 0):
            raise FoldwiseError(f"--time-limit is a number of seconds above zero, not {self.time_limit!r}.")


def describe(tables: Any, options: Mapping[str, Any]) -> Experiment:
    """Options that are given win over those at the top of a file. Those of one table win over both."""
    given = {name: value for name, value in options.items() if value is not None}
    _check(given, TABLE_OPTIONS | _RUN_OPTIONS, "the benchmark", typed=False)
    named, folders = _named(tables), [Path.cwd()]
    if files := [source for _, source in named if is_experiment_file(source)]:
        if len(named) > 1:
            raise FoldwiseError(f"{files[0]} describes a whole experiment. List the other tables in it.")
        path = Path(files[0]).expanduser()
        entries, shared = _read(path)
        named, given, folders = _named(entries), _over(shared, given), [path.resolve().parent, *folders]
    run = {name: given.pop(name) for name in _RUN_OPTIONS if name in given}
    return Experiment([_listed(name, source, given) for name, source in named], folders=folders, **run)


def is_experiment_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and str(source).lower().endswith(".toml")


def _named(tables: Any) -> list[tuple[str | None, Any]]:
    if isinstance(tables, list | tuple):
        return [(None, source) for source in tables]
    if isinstance(tables, Mapping) and "table" not in tables and not all(map(_is_cells, tables.values())):
        return [(str(name), source) for name, source in tables.items()]
    return [(None, source) for source in (tables if inspect.isgenerator(tables) else [tables])]


def _is_cells(value: Any) -> bool:
    return is_column(value) and not hasattr(value, "columns") and not hasattr(value, "schema")


def _listed(name: str | None, source: Any, shared: Mapping[str, Any]) -> Listed:
    if not isinstance(source, Mapping) or "table" not in source or _is_cells(source["table"]):
        return Listed(source, name, dict(shared))
    own = dict(source)
    source, name = own.pop("table"), own.pop("name", name)
    _check(own, TABLE_OPTIONS, f"the table {name}" if name else "a table", typed=False)
    return Listed(source, name, _over(shared, own))


def _over(outer: Mapping[str, Any], inner: Mapping[str, Any]) -> dict[str, Any]:
    replaced = {name for pair in _EITHER if inner.keys() & set(pair) for name in pair}
    return {name: value for name, value in outer.items() if name not in replaced} | dict(inner)


def _read(path: Path) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The file's tables and its other options. Its paths start from its own folder."""
    try:
        content = path.read_bytes()
        found = chardet.detect(content, include_encodings=("utf-8", "utf-8-sig", "utf-16", "cp1252"))
        shared = tomllib.loads(content.decode(found["encoding"] or "utf-8"))
    except OSError as error:
        raise FoldwiseError(f"could not read {path}: {error.strerror}.") from error
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        hint = " Write paths with forward slashes." if b"\\" in content else ""
        raise FoldwiseError(f"{path.name} is not valid TOML: {error}.{hint}") from error
    _check(shared, TABLE_OPTIONS | _RUN_OPTIONS | {"tables": (list,)}, path.name)
    tables = []
    for number, entry in enumerate(shared.pop("tables", ()), start=1):
        own, where = entry if isinstance(entry, dict) else {"path": entry}, f"table {number} of {path.name}"
        _check(own, TABLE_OPTIONS | {"path": _TEXT, "name": _TEXT}, where)
        if "path" not in own:
            raise FoldwiseError(f'{where} names no file. Add a line such as path = "churn.csv".')
        tables.append({"table": path.parent / Path(own.pop("path")).expanduser(), **own})
    if not tables:
        raise FoldwiseError(f"{path.name} lists no tables. Add a [[tables]] section with a path for each.")
    if "out" in shared:
        shared["out"] = path.parent / Path(shared["out"]).expanduser()
    return tables, shared


def _check(
    options: Mapping[str, Any], known: Mapping[str, tuple[type, ...]], where: str, typed: bool = True
) -> None:
    for name, value in options.items():
        if name in _RUN_OPTIONS and name not in known:
            raise FoldwiseError(f"{name} holds for the whole experiment. Move it from {where} to the top.")
        if name not in known:
            raise FoldwiseError(f"{where} has no option {name!r}. {suggest(name, known)}")
        if typed and not isinstance(value, known[name]):
            kinds = " or ".join(_TYPE_WORDS[kind] for kind in known[name])
            raise FoldwiseError(f"in {where}, {name} must be {kinds}, not {value!r}.")
