"""Every learner by name. A module of this package enrols one by defining `LEARNER`."""

import importlib
import pkgutil
from collections.abc import Sequence
from functools import cache

from foldwise import learners
from foldwise.errors import FoldwiseError, suggest
from foldwise.learners.learner import Learner


@cache
def catalogue() -> dict[str, Learner]:
    names = (module.name for module in pkgutil.iter_modules(learners.__path__))
    modules = (importlib.import_module(f"{learners.__name__}.{name}") for name in names)
    return {module.LEARNER.name: module.LEARNER for module in modules if hasattr(module, "LEARNER")}


def find_learners(wanted: str | Sequence[str | Learner] | None) -> list[Learner]:
    """The learners named in a list or a comma-separated string, or all of them."""
    if not wanted:
        return list(catalogue().values())
    found = {}
    for learner in wanted.split(",") if isinstance(wanted, str) else wanted:
        if isinstance(learner, str):
            if (name := learner.strip().lower()) not in catalogue():
                raise FoldwiseError(f"there is no learner {learner!r}. {suggest(name, catalogue())}")
            learner = catalogue()[name]
        found[learner.name] = learner
    return list(found.values())
