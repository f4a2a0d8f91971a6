"""Jobs as bytes, for a machine that has neither this one's files nor its clock."""

import os
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from foldwise.trials.job import Deadline, Job

# An array of this many bytes travels apart, so that two parcels which hold it send it once.
_LARGE = 2**18


class Parcel:
    """What many jobs share. It is unpacked once, in the process that does them."""

    def __init__(self, name: str, pieces: Sequence[bytes]) -> None:
        self.name, self._pieces = name, pieces

    @cached_property
    def contents(self) -> Any:
        outline, *arrays = self._pieces
        contents, self._pieces = pickle.loads(outline, buffers=map(bytearray, arrays)), ()
        return contents


def pieces_of(shared: Any) -> list[bytes | memoryview]:
    arrays: list[memoryview] = []

    def in_outline(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _LARGE:
            return True
        arrays.append(buffer.raw())
        return False

    return [cloudpickle.dumps(shared, 5, in_outline), *arrays]


def call_of(job: Job, ahead: float) -> bytes:
    """For a machine whose clock is `ahead` of this one by so many seconds."""
    arguments = [each + ahead if isinstance(each, Deadline) else each for each in job.arguments]
    return bytes(cloudpickle.dumps((job.function, arguments)))


def answer(parcel: Parcel, call: bytes) -> bytes:
    function, arguments = pickle.loads(call)
    return bytes(cloudpickle.dumps(function(parcel.contents, *arguments)))


@contextmanager
def own_code_by_value() -> Iterator[None]:
    """Meanwhile the user's functions and classes are pickled whole, and not as names to import."""
    before = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _own_modules() if module.__name__ not in before]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            if module.__name__ in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.unregister_pickle_by_value(module)


def _own_modules() -> list[ModuleType]:
    """Those from outside the installed libraries. A package with compiled parts counts as a library."""
    files = {
        name: (module, file)
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and isinstance(file := vars(module).get("__file__"), str)
        and module.__name__ == name
        and not file.startswith(_libraries())
    }
    compiled = {name.partition(".")[0] for name, (_, file) in files.items() if not file.endswith(".py")}
    return [module for name, (module, _) in files.items() if name.partition(".")[0] not in compiled]


@cache
def _libraries() -> tuple[str, ...]:
    """The standard library, foldwise, and each folder that packages have been installed into."""
    installed = [Path(folder) for folder in sys.path if any(Path(folder).glob("*.dist-info"))]
    folders = Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1], *installed
    return tuple(f"{folder}{os.sep}" for folder in folders)
