"""What keeps cells, rare categories and machine paths off a page."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.arrays import Array
from foldwise.data.findings import Finding, counted, listed
from foldwise.metrics.confusion import Confusion
from foldwise.metrics.subgroups import Levels, Subgroups
from foldwise.model.effect import Effect
from foldwise.report.words import quoted

FEWEST_ROWS = 5
RARE_VALUES, RARE_CLASSES, WITHHELD = "(rare values)", "(rare classes)", "(value withheld)"
# Words that messages put in quotes, and that come from no table.
_OWN_WORDS = ("day-first", "month-first", "point", "comma", "no")
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_FOLDERS = re.compile(r"(?<![\w<./])(?:~|[A-Za-z]:)?[/\\]+(?:(?:[\w@+-]+ )*[\w.@+-]+[/\\]+)+")


@dataclass(frozen=True)
class Discretion:
    """`names` may be shown: those of columns and tables. So may `classes`, apart from the `rare` ones.

    The values of the columns in `subjects` identify people or things.
    """

    names: Collection[str] = ()
    classes: Sequence[object] = ()
    rare: Collection[int] = ()
    subjects: Collection[str] = ()

    @classmethod
    def of(
        cls, names: Iterable[str | None], classes: Sequence[object], rows: Sequence[float]
    ) -> "Discretion":
        """A yes-or-no question cannot be put without its two answers, so those are never hidden."""
        rare = {at for at, count in enumerate(rows) if count < FEWEST_ROWS and len(classes) > 2}
        return cls({name for name in names if name}, classes, rare)

    @property
    def hidden(self) -> set[str]:
        return {str(self.classes[at]) for at in self.rare}

    def commonest(self, shares: Array) -> str:
        """The class with the largest share, by name if that says anything and may be said."""
        at = int(shares.argmax())
        named = self.classes and at not in self.rare and shares[at] >= 0.2
        return quoted(self.classes[at]) if named else "the commonest class"

    def text(self, message: str, names: Iterable[str] = ()) -> str:
        """Messages put cells and names in quotes. Whatever is not a known name is withheld."""
        known = self._known | _spellings(names)
        # A table's name stands bare in a message, and may have quotes of its own.
        bare = [re.escape(name) for name in self.names if re.search("['\"]", name) and name[1:]]
        pieces = re.split(f"({'|'.join([_QUOTED, *bare])})", message)
        for at in range(1, len(pieces), 2):
            if pieces[at] not in known:
                pieces[at] = pieces[at] if pieces[at] in self.names else WITHHELD
            elif re.search(r"--[a-z-]+ $", pieces[at - 1]):
                pieces[at] = shlex.quote(known[pieces[at]])
            else:
                pieces[at] = quoted(known[pieces[at]])
        pieces[::2] = [_FOLDERS.sub("", piece) for piece in pieces[::2]]
        return "".join(pieces)

    def message(self, finding: Finding) -> str:
        if finding.code == "rare_class" and self.rare:
            counts = finding.evidence["counts"]
            return (
                f"In {quoted(finding.columns[0])}, {len(counts):,} of the classes "
                f"{'has' if len(counts) == 1 else 'have'} only "
                f"{counted(max(counts.values()), 'row')} or fewer. "
                "That is too few to learn or to measure well."
            )
        if finding.code == "unseen_class":
            return f"The class of {counted(finding.evidence['count'], 'row')} was never seen in training."
        message = finding.message
        if finding.code == "imbalance":  # a number that names a class has no quotes
            for at in self.rare:
                message = message.replace(f" and {self.classes[at]!r} has ", " and the rarest class has ")
        return self.text(message, finding.columns)

    def confusion(self, found: Confusion) -> Confusion:
        if not self.rare:
            return found
        kept = [at for at in range(len(found.classes)) if at not in self.rare]
        merge = np.eye(len(found.classes), dtype=np.int64)[kept]
        merge = np.vstack([merge, 1 - merge.sum(axis=0)])
        return Confusion((*(found.classes[at] for at in kept), RARE_CLASSES), merge @ found.counts @ merge.T)

    def effect(self, effect: Effect) -> Effect:
        """Its rare levels as one, and its rare classes added up."""
        for place, axis in enumerate(effect.axes):
            if axis.kind == "category":
                shares = effect.density.sum(axis=1 - place) if len(effect.axes) > 1 else effect.density
                rare = (shares * effect.rows < FEWEST_ROWS - 0.5) & [p is not None for p in axis.points]
                effect = effect.merged(place, rare, RARE_VALUES) if rare.any() else effect
        rare = np.isin(effect.outputs, list(self.hidden))
        if not rare.any():
            return effect
        if len(effect.outputs) == 1:
            return replace(effect, outputs=(RARE_CLASSES,), scale="probability of a rare class")
        merge = np.column_stack([np.eye(len(rare))[:, ~rare], rare])
        outputs = (*(name for name in effect.outputs if name not in self.hidden), RARE_CLASSES)
        values = effect.values @ merge
        curves = None if effect.curves is None else effect.curves @ merge
        return replace(
            effect, values=values if outputs[1:] else values[..., 0], curves=curves, outputs=outputs
        )

    @cached_property
    def _known(self) -> dict[str, str]:
        shown = [label for at, label in enumerate(self.classes) if at not in self.rare]
        return _spellings([*self.names, *_OWN_WORDS, *(label for label in shown if isinstance(label, str))])


def pooled_levels(levels: Levels) -> Levels:
    rare = np.bincount(levels.index, minlength=len(levels.names)) < FEWEST_ROWS
    if not rare.any():
        return levels
    names = (*(name for name, gone in zip(levels.names, rare, strict=True) if not gone), RARE_VALUES)
    return Levels(names, np.where(rare, len(names) - 1, np.cumsum(~rare) - 1)[levels.index])


def large_enough(found: Subgroups) -> Subgroups | None:
    """Without the subgroups that have too few rows. None if all of them do."""
    kept = np.flatnonzero(found.rows >= FEWEST_ROWS)
    names, estimates = tuple(found.names[at] for at in kept), tuple(found.estimates[at] for at in kept)
    return (
        Subgroups(found.column, names, found.rows[kept], estimates, found.baselines[kept]) if names else None
    )


def _spellings(names: Iterable[str]) -> dict[str, str]:
    return {spelled: name for name in names for spelled in (repr(name), listed([name]))}
