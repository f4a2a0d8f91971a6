"""A fork waits for the predictions that other threads have begun.

A first prediction imports modules, loads kernels and fills caches, each under a lock. A child that was forked
meanwhile would inherit the lock without the thread that holds it, and hang.
"""

# These two also take a lock before a fork, which a prediction may need. Hooks run last first, so ours must
# be registered after theirs.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
import time
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_gate = threading.Lock()
_busy: set[int] = set()


def delays_forks(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For calls that users make. One that such a call hands to another thread must not be marked."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if (thread := threading.get_ident()) in _busy:
            return function(*arguments, **options)
        try:
            with _gate:
                _busy.add(thread)
            return function(*arguments, **options)
        finally:
            _busy.discard(thread)

    return call


def _wait_for_others() -> None:
    _gate.acquire()
    while _busy - {threading.get_ident()}:
        time.sleep(0.001)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait_for_others, after_in_parent=_gate.release, after_in_child=_gate.release)
