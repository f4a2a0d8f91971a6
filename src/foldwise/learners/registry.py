"""Every learner by name. A module of this package enrols one by defining it at its top level."""

import importlib
import json
import pkgutil
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from foldwise import learners
from foldwise.errors import FoldwiseError, suggest
from foldwise.learners.learner import Candidate, Learner, Outline

INTERPRETABLE = "interpretable"
Wanted = str | Learner | Sequence[str | Learner] | None


@cache
def catalogue() -> dict[str, Learner]:
    names = (module.name for module in pkgutil.iter_modules(learners.__path__))
    modules = [importlib.import_module(f"{learners.__name__}.{name}") for name in names]
    found = (each for module in modules for each in vars(module).values() if isinstance(each, Learner))
    return {each.name: each for each in sorted(found, key=lambda each: each.name)}


def learner(name: str, base: str | Learner | None = None, **settings: Any) -> Learner:
    """A learner from the catalogue with some settings fixed. An ensemble may be given its `base` learner.

    >>> learner("adaboost", learner("tree", depth=1), rounds=200)
    Learner(adaboost(tree(depth=1), rounds=200))
    """
    if (found := catalogue().get(name.strip().lower())) is None:
        raise FoldwiseError(f"there is no learner {name!r}. {suggest(name.strip(), catalogue())}")
    told = [
        f"{key}={json.dumps(value, default=float).strip(chr(34))}" for key, value in sorted(settings.items())
    ]
    if base is not None:
        if found.around is None:
            raise FoldwiseError(f"{found.name} is not built on another learner. Give settings as name=value.")
        (inner,) = find_learners([base])
        found, told = found.around(inner), [inner.name, *told]
    return replace(found.fixing(**settings), name=f"{found.name}({', '.join(told)})") if told else found


def find_learners(wanted: Wanted) -> list[Learner]:
    """The learners in a list or in a string like `svm(kernel=poly),bagging(knn)`, or else the
    automatic ones.
    """
    if not wanted:
        return [each for each in catalogue().values() if each.automatic]
    found: list[Learner] = []
    for entry in [wanted] if isinstance(wanted, str | Learner) else wanted:
        if isinstance(entry, Learner):
            found.append(entry)
        elif not isinstance(entry, str):
            raise FoldwiseError(
                f"a learner is a name from `foldwise learners`, not a {type(entry).__name__}."
            )
        else:
            for text in split_list(entry):
                readable = [each for each in catalogue().values() if each.readable]
                found += readable if text.lower() == INTERPRETABLE else [_parse(text)]
    if not found:
        raise FoldwiseError(f"--learners names no learner in {wanted!r}.")
    return list({each.name: each for each in found}.values())


def usable(wanted: Sequence[Learner], outline: Outline) -> tuple[list[Learner], dict[str, str]]:
    """Those that can take the table on this machine, and why each of the others cannot."""
    reasons = {each.name: each.lacks() or Candidate(each.name, each).refusal(outline) for each in wanted}
    if all(reasons.values()):
        raise FoldwiseError("\n".join(dict.fromkeys(map(str, reasons.values()))))
    return [each for each in wanted if not reasons[each.name]], {
        name: why for name, why in reasons.items() if why
    }


def split_list(text: str) -> list[str]:
    """The parts between the commas that lie outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _parse(text: str) -> Learner:
    if not (call := re.fullmatch(r"([^()]+)(?:\((.*)\))?", text)):
        raise FoldwiseError(f"cannot read the learner {text!r}. Write it like svm(kernel=poly, degree=2).")
    bases, settings = [], {}
    for part in split_list(call[2] or ""):
        if pair := re.fullmatch(r"([\w-]+)\s*=\s*([^()]+)", part):
            settings[pair[1].replace("-", "_").lower()] = _value(pair[2].strip("'\"").lower())
        else:
            bases.append(part)
    if len(bases) > 1 or {"name", "base"} & set(settings):
        raise FoldwiseError(f"cannot read the learner {text!r}. Write it like bagging(tree, bags=20).")
    return learner(call[1], *bases, **settings)


def _value(text: str) -> Any:
    for read in (json.loads, float):
        with suppress(ValueError):
            return read(text)
    return text
