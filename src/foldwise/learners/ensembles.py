"""What the learners that are built on another have in common."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from foldwise.errors import FoldwiseError
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Space


def built_on(
    base: Learner,
    train: Callable[[Learner, Lesson, Settings], Iterator[Checkpoint]],
    around: Callable[[Learner], Learner],
    defaults: Settings,
    space: Space,
    **declared: Any,
) -> Learner:
    """It prepares its columns as the base does, and takes the base's settings beside its own."""
    if base.positional or defaults.keys() & base.defaults.keys():
        raise FoldwiseError(
            f"{declared['name']} cannot be built on {base.name}. Choose another base learner."
        )

    def encoding(settings: Settings) -> Encoding:
        return replace(base.encoding(settings), narrow=False)

    common: dict[str, Any] = {
        "encoding": encoding,
        "form": "committee",
        "automatic": False,
        "readable": False,
        "around": around,
    }
    own: dict[str, Any] = {
        "train": partial(train, base),
        "defaults": base.defaults | defaults,
        "space": base.space | space,
    }
    return replace(base, **common | own | declared)
