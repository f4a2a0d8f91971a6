"""Resampling schemes. Each is one declaration, and works on whole units, so groups are never parted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Ints
from foldwise.errors import FoldwiseError
from foldwise.splits.structure import Split, Structure, partition

MOST_FOLDS = 1000
# The schemes that give each part the same class shares, unless the rows are in time order.
STRATIFIED = ("stratified", "grouped", "repeated", "holdout", "train-validation-test", "subsampling")


@dataclass(frozen=True)
class Drawn:
    """What a scheme gives: its splits for each repeat, in words too."""

    description: str
    repeats: list[list[Split]]
    sealed: Ints | None = None


@dataclass(frozen=True)
class Scheme:
    name: str
    draw: Callable[..., Drawn]
    defaults: dict[str, float]
    keeps_time: bool


SCHEMES: dict[str, Scheme] = {}
Rng = np.random.Generator


def scheme(
    name: str, keeps_time: bool = False, **defaults: float
) -> Callable[[Callable[..., Drawn]], Callable]:
    def declare(draw: Callable[..., Drawn]) -> Callable[..., Drawn]:
        SCHEMES[name] = Scheme(name, draw, defaults, keeps_time)
        return draw

    return declare


@scheme("kfold", folds=5)
def kfold(rows: Structure, rng: Rng, folds: int) -> Drawn:
    splits = partition(rows.deal(folds, rng, stratify=False))
    return Drawn(f"{len(splits)}-fold cross-validation", [splits])


@scheme("stratified", folds=5)
def stratified(rows: Structure, rng: Rng, folds: int) -> Drawn:
    splits = partition(rows.deal(folds, rng))
    return Drawn(
        f"{len(splits)}-fold {'' if rows.classes is None else 'stratified '}cross-validation", [splits]
    )


@scheme("grouped", folds=5)
def grouped(rows: Structure, rng: Rng, folds: int) -> Drawn:
    if not rows.grouped:
        raise FoldwiseError("--cv grouped needs the column that names the groups. Give it with --group.")
    return stratified(rows, rng, folds)


@scheme("repeated", folds=5, repeats=3)
def repeated(rows: Structure, rng: Rng, folds: int, repeats: int) -> Drawn:
    draws = [stratified(rows, rng, folds) for _ in range(repeats)]
    return Drawn(f"{repeats} repeats of {draws[0].description}", [draw.repeats[0] for draw in draws])


@scheme("loo")
def leave_one_out(rows: Structure, rng: Rng) -> Drawn:
    codes, count = rows.unit_codes()
    if count > MOST_FOLDS:
        raise FoldwiseError(
            f"--cv loo would make {count:,} folds, over the limit of {MOST_FOLDS:,}. Use kfold:10."
        )
    return Drawn("leave-one-out cross-validation", [partition(codes)])


@scheme("holdout", keeps_time=True, share=0.2)
def holdout(rows: Structure, rng: Rng, share: float) -> Drawn:
    which = "" if rows.times is None else "the latest "
    return Drawn(f"a holdout of {which}{share:.0%}", [[rows.hold_out(share, rng)]])


@scheme("train-validation-test", keeps_time=True, share=0.2)
def train_validation_test(rows: Structure, rng: Rng, share: float) -> Drawn:
    if share >= 0.5:
        raise FoldwiseError("--cv train-validation-test holds out its share twice, so it must be under 0.5.")
    rest, sealed = rows.hold_out(share, rng)
    train, validation = rows.take(rest).hold_out(share / (1 - share), rng) if len(rest) else (rest, rest)
    description = f"a test set of {share:.0%}, apart from the {share:.0%} that guided the choices"
    return Drawn(description, [[(rest[train], rest[validation])]], sealed)


@scheme("subsampling", repeats=10, share=0.2)
def subsampling(rows: Structure, rng: Rng, repeats: int, share: float) -> Drawn:
    return Drawn(
        f"{repeats} random holdouts of {share:.0%}", [[rows.hold_out(share, rng)] for _ in range(repeats)]
    )


@scheme("bootstrap", repeats=20)
def bootstrap(rows: Structure, rng: Rng, repeats: int) -> Drawn:
    codes, count = rows.unit_codes()
    splits: list[list[Split]] = []
    while len(splits) < repeats and count > 1:
        copies = np.bincount(rng.integers(count, size=count), minlength=count)[codes]
        if not copies.all():
            splits.append([(np.repeat(np.arange(len(rows)), copies), np.flatnonzero(copies == 0))])
    return Drawn(f"the out-of-bag rows of {repeats} bootstrap samples", splits)


@scheme(".632+", repeats=20)
def bootstrap_632_plus(rows: Structure, rng: Rng, repeats: int) -> Drawn:
    return Drawn(f"the .632+ rule on {repeats} bootstrap samples", bootstrap(rows, rng, repeats).repeats)


@scheme("forward", keeps_time=True, folds=6, gap=0.0, share=0.6)
def forward(rows: Structure, rng: Rng, folds: int, gap: float, share: float) -> Drawn:
    if rows.times is None:
        raise FoldwiseError("--cv forward needs the column that orders the rows. Give it with --time.")
    splits = rows.forward(folds, share, rng, gap)
    return Drawn(
        f"{len(splits)} steps forward in time" + (f" with a gap of {gap:g}" if gap else ""), [splits]
    )
