"""Every strategy by name. Listing them imports none, which keeps --help quick."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from foldwise.errors import FoldwiseError, suggest
from foldwise.search import strategies

if TYPE_CHECKING:
    from foldwise.search.strategy import Strategy

#: The default search of `fit`. It steers by the blend, so it is not a strategy for any objective.
AUTO = "auto"
#: After a name and a colon, it makes rows the fidelity of every learner.
ROWS = "rows"


def strategy_names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(strategies.__path__))


def strategy_name(given: object, *others: str) -> str:
    """The name as it is spelt here, which may be one of some `others`."""
    name, known = str(given).strip().lower().replace("_", "-"), [*others, *strategy_names()]
    if name not in known:
        raise FoldwiseError(f"there is no search {given!r}. {suggest(name, known)}")
    return name


def find_strategy(name: str) -> "type[Strategy]":
    from foldwise.search.strategy import Strategy

    module = importlib.import_module(f"{strategies.__name__}.{strategy_name(name).replace('-', '_')}")
    own = (each for each in vars(module).values() if getattr(each, "__module__", None) == module.__name__)
    (found,) = (each for each in own if isinstance(each, type) and issubclass(each, Strategy))
    return found
