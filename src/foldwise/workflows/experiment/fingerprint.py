"""A digest of an object and the code behind it, so that a result is reused only while both are the same."""

import ast
import copyreg
import dis
import hashlib
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

_ATOMS = (type(None), type(...), bool, int, float, complex, str)
# What Python keeps on a class or a module, and that says nothing of how it behaves.
_BOOKKEEPING = frozenset(
    "__annotations__ __builtins__ __cached__ __dict__ __doc__ __firstlineno__ __loader__ __slotnames__ "  # noqa: SIM905
    "__spec__ __warningregistry__ __weakref__ _abc_impl".split()
)


@dataclass(frozen=True)
class Fingerprint:
    """`editable` says that it rests on the user's own files. No worker can import `unfindable` modules."""

    digest: str
    editable: bool
    unfindable: tuple[str, ...]


def fingerprint(value: Any) -> Fingerprint:
    """Code that can be imported counts by the files of its package, and any other by what is in memory.

    An object that cannot be looked into gets a new digest every time.
    """
    walk = _Walk()
    shape = walk.digest(value)
    sources: dict[str, bytes] = {}
    editable, waiting = False, set(walk.packages)
    while waiting:
        package = waiting.pop()
        spec = _find(package)
        if package == "foldwise":
            sources[package] = version(package).encode()
        elif spec is None or package in sys.stdlib_module_names:
            sources[package] = b""
        elif _is_installed(places := tuple(spec.submodule_search_locations or [str(spec.origin)])):
            sources[package] = _installed(places, Path(places[0]).stat().st_mtime_ns)
        else:
            editable, files = True, list(_code_files(places))
            sources[package] = _hash(file.read_bytes() for file in files)
            waiting |= {name for file in files for name in _imported_by(file)} - sources.keys()
    digest = _hash([shape, *(sources[package] for package in sorted(sources))])
    return Fingerprint(digest.hex()[:16], editable, tuple(sorted(walk.unfindable)))


class _Walk:
    def __init__(self) -> None:
        self.packages: set[str] = set()
        self.unfindable: set[str] = set()
        self._known: dict[int, tuple[Any, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        if type(value) in _ATOMS or type(value) is bytes:
            return _hash([value if type(value) is bytes else ascii(value).encode()])
        if id(value) not in self._known:
            self._known[id(value)] = value, b"cycle"
            try:
                found = _hash(map(self.digest, [type(value).__name__, *self._parts(value)]))
            except Exception:
                found = uuid.uuid4().bytes
            self._known[id(value)] = value, found
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return value
        if kind in (dict, MappingProxyType):
            return list(value.items())
        if kind in (set, frozenset):
            return sorted(map(self.digest, value))
        if kind is np.ndarray:
            return str(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()
        if kind is CodeType:
            steps = dis.get_instructions(value)
            self.packages |= {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"}
            return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
        if isinstance(value, ModuleType):
            return [value.__name__] if self._imports(value.__name__) else _members(value)
        if isinstance(value, type | FunctionType):
            if "<" not in value.__qualname__ and self._imports(value.__module__):
                return value.__module__, value.__qualname__
            return (value.__bases__, *_members(value)) if isinstance(value, type) else _function(value)
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property | cached_property):
            return [getattr(value, name, None) for name in ("fget", "fset", "func")]
        reduced = (
            copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
        )
        if isinstance(reduced, str):
            self._imports(getattr(value, "__module__", None))
            return reduced, getattr(value, "__wrapped__", None)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _imports(self, module: str | None) -> bool:
        """Whether a worker can import this module. If so, its files are counted."""
        if module is None or module == "__main__":
            return False
        package = module.partition(".")[0]
        if package in sys.stdlib_module_names or package in self.packages or _find(package):
            self.packages.add(package)
            return True
        self.unfindable.add(module)
        return False


def _members(holder: Any) -> list[tuple[str, Any]]:
    return [member for member in vars(holder).items() if member[0] not in _BOOKKEEPING]


def _function(function: FunctionType) -> tuple[Any, ...]:
    def names(code: CodeType) -> Iterator[str]:
        yield from (
            step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        )
        yield from (name for inner in code.co_consts if isinstance(inner, CodeType) for name in names(inner))

    used = {name: function.__globals__.get(name) for name in names(function.__code__)}
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return function.__code__, function.__defaults__, function.__kwdefaults__, vars(function), used, enclosed


def _find(package: str) -> ModuleSpec | None:
    """Ask the finders themselves, since a module that is already loaded may have come from anywhere."""
    specs = (finder.find_spec(package, None) for finder in sys.meta_path) if package else ()
    return next(
        (spec for spec in specs if spec and (spec.has_location or spec.submodule_search_locations)), None
    )


def _is_installed(places: tuple[str, ...]) -> bool:
    return all({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)


@cache
def _installed(places: tuple[str, ...], changed: int) -> bytes:
    """A library's binaries may be huge, so they count by their sizes."""
    files = _code_files(places, skipped="tests")
    return _hash(file.read_bytes() if file.suffix == ".py" else b"%d" % file.stat().st_size for file in files)


def _code_files(places: Iterable[str], skipped: str = "") -> Iterator[Path]:
    for place in places:
        if Path(place).is_file():
            yield Path(place)
        for folder, inner, names in os.walk(place):
            inner[:] = sorted(
                name for name in inner if name.isidentifier() and name not in ("__pycache__", skipped)
            )
            yield from (
                Path(folder, name) for name in sorted(names) if name.endswith((".py", *EXTENSION_SUFFIXES))
            )


def _imported_by(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes() if file.suffix == ".py" else "")):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _hash(parts: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(b"%d:" % len(part))
        digest.update(part)
    return digest.digest()
