"""Where compiled kernels are kept. Without a cache each worker would compile them again, on the clock."""

import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """Cached beside the source or at home, or else in a private temporary folder, or not at all."""
    with suppress(RuntimeError):  # numba found no folder that it may write to
        return numba.njit(cache=True, **options)(function)
    config: Any = numba.config
    before = config.CACHE_DIR
    try:
        config.CACHE_DIR = str(_private_folder())
        return numba.njit(cache=True, **options)(function)
    except (OSError, RuntimeError):
        return numba.njit(**options)(function)
    finally:
        config.CACHE_DIR = before


def _private_folder() -> Path:
    """A cache holds code, so it is used only if nobody else could have written it."""
    with tempfile.NamedTemporaryFile() as own:
        user = Path(own.name).stat().st_uid
    folder = Path(tempfile.gettempdir(), f"foldwise-kernels-{user}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    # Windows reports no owner or mode, and gives each user a temporary folder of their own.
    shared = sys.platform != "win32" and found.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    if shared or found.st_uid != user or not stat.S_ISDIR(found.st_mode):
        raise PermissionError(f"{folder} is not this user's alone")
    return folder
