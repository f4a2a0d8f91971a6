"""Dataclasses on disk without pickle: a zip of one JSON outline and the arrays it points to."""

import errno
import json
import os
import re
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from foldwise.arrays import Array
from foldwise.errors import FoldwiseError

T = TypeVar("T", bound=type)

_TYPES: dict[str, type] = {}
PARTIAL = ".partial"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
REMEDY = "Restore it, or fit again into another folder."


def stored(cls: T) -> T:
    """Let a dataclass be saved. Its class and field names become part of the run-folder format.

    Fields may hold JSON scalars, tuples, dicts with text keys, numeric arrays and other stored classes.
    """
    if _TYPES.setdefault(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"two stored classes are named {cls.__name__}")
    return cls


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that appears at `path` whole, or not at all."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise unwritten(path, error) from error
    finally:
        draft.unlink(missing_ok=True)


def is_draft(path: Path) -> bool:
    """Whether it is what a killed process left of a file that it was `replacing`."""
    return bool(re.fullmatch(rf"\..+\.[0-9a-f]{{8}}{re.escape(PARTIAL)}", path.name))


def unwritten(path: object, error: OSError) -> FoldwiseError:
    remedy = " What was saved before is intact. Free some space, and repeat the command."
    return FoldwiseError(
        f"could not write {path}: {error.strerror or error}.{remedy * (error.errno in NO_ROOM)}"
    )


def damaged(path: Path, evidence: object) -> FoldwiseError:
    return FoldwiseError(f"{path} is damaged or missing ({evidence}). {REMEDY}")


def dump(value: Any, file: IO[bytes]) -> None:
    """Write a value. An array that several parts share is written once."""
    arrays: dict[int, tuple[str, Array]] = {}

    def outline(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            return {"array": arrays.setdefault(id(part), (f"a{len(arrays)}", part))[0]}
        if isinstance(part, np.generic):
            return part.item()
        if isinstance(part, tuple | list):
            return [outline(item) for item in part]
        if isinstance(part, dict):
            return {"dict": {key: outline(item) for key, item in part.items()}}
        if _TYPES.get(name := type(part).__name__) is type(part):
            return {
                "type": name,
                "fields": {f.name: outline(getattr(part, f.name)) for f in fields(_TYPES[name])},
            }
        return part

    text = json.dumps(outline(value))
    with zipfile.ZipFile(file, "w") as bundle:
        bundle.writestr("outline.json", text)
        for name, array in arrays.values():
            with bundle.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: Path) -> Any:
    """Read a value back. Only classes marked `stored` are built, and no code in the file is run."""

    def build(part: Any) -> Any:
        if isinstance(part, list):
            return tuple(build(item) for item in part)
        if not isinstance(part, dict):
            return part
        if "array" in part:
            if part["array"] not in arrays:
                arrays[part["array"]] = _read_array(bundle, part["array"])
            return arrays[part["array"]]
        if "dict" in part:
            return {key: build(item) for key, item in part["dict"].items()}
        return _TYPES[part["type"]](**{key: build(item) for key, item in part["fields"].items()})

    arrays: dict[str, Array] = {}
    try:
        with zipfile.ZipFile(path) as bundle:
            return build(json.loads(bundle.read("outline.json")))
    except Exception as error:  # one wrong byte can make zipfile or NumPy raise almost anything
        raise damaged(path, error) from error


def _read_array(bundle: zipfile.ZipFile, name: str) -> Array:
    """A member's checksum is tested only at its end, which a damaged header would stop short of."""
    with bundle.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):
            raise ValueError(f"{name} is longer than it says")
    return array
