"""The JavaScript that draws the charts. Building it takes seconds, so it is kept in the user's cache."""

import hashlib
import importlib
import threading
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from foldwise.archive import replacing
from foldwise.errors import FoldwiseError

_BUILDING = threading.Lock()


def bundle() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script."""
    with _BUILDING:
        return _bundle()


@cache
def get_ready() -> None:
    """Load all that drawing needs on a thread. The build runs outside the interpreter's lock."""

    def load() -> None:
        with suppress(Exception):  # drawing will meet the same error, where it can be seen
            bundle()
            importlib.import_module("altair")

    threading.Thread(target=load, name="foldwise-report").start()


@cache
def _bundle() -> str:
    path = _cached_at()
    with suppress(OSError, ValueError):
        digest, _, script = path.read_bytes().decode().partition("\n") if path else ("", "", "")
        if digest == _digest(script):
            return script
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default
    if path:
        with suppress(OSError, FoldwiseError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(f"{_digest(script)}\n{script}".encode())
    return script


def _cached_at() -> Path | None:
    try:
        folder = user_cache_path("foldwise", appauthor=False)
    except RuntimeError:  # no home
        return None
    return folder / f"vega-{version('vl-convert-python')}.txt"


def _digest(script: str) -> str:
    return hashlib.sha256(script.encode()).hexdigest()
