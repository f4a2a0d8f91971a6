"""Successive halving (Jamieson and Talwalkar, 2016), and the brackets that Hyperband builds on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats
from foldwise.search.strategy import Proposal, Result, Setup, Strategy

ETA = 3
#: For each rung: how many candidates, and their share of a full training.
Bracket = list[tuple[int, float]]


def brackets(ratio: float) -> list[Bracket]:
    """Hyperband's schedule by its formula, the boldest bracket first. It is counted in whole numbers."""
    most = 0
    while ETA ** (most + 1) <= ratio * (1 + 1e-9):
        most += 1
    sizes = {cuts: -(-(most + 1) * ETA**cuts // (cuts + 1)) for cuts in range(most, -1, -1)}
    return [
        [(size // ETA**rung, 1 / ETA ** (cuts - rung)) for rung in range(cuts + 1)]
        for cuts, size in sizes.items()
    ]


@dataclass(frozen=True)
class _Rung:
    """Its `numbers` go to the best of those `below`, in order. Its bracket ends with the number `last`."""

    fidelity: float
    numbers: range
    below: range
    last: int


class Halving(Strategy):
    """Many random candidates train briefly, and the best third carry on three times as far, again and again.

    One that failed or was hopeless is never promoted, so a place may stay empty.
    """

    multi_fidelity = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._schedule = self.schedule()
        self._rungs = {n: _Rung(1.0, range(n, n + 1), range(0), n) for n in range(1, len(setup.starts) + 1)}
        self._open: list[_Rung] = []
        self.lag = 8 if setup.ratio >= ETA else self.lag

    def schedule(self) -> list[Bracket]:
        """The brackets that are run in turn, again and again."""
        return brackets(self.setup.ratio)[:1]

    def ideas(self, number: int, rng: np.random.Generator) -> Iterable[Floats]:
        return ()

    def horizon(self, number: int) -> float:
        return max(super().horizon(number), self._rung(number).below.stop - 1)

    def propose(self, number: int) -> Proposal | None:
        rung, follows = self._rung(number), None
        if rung.below:
            ranked = self._ranked(rung, self.known(number))
            # Without `trials` the order can shift between promotions, as other results come in.
            gone = {each.follows for n in rung.numbers if (each := self.asked.get(n))}
            if (follows := next((each for each in ranked if each not in gone), None)) is None:
                return None
        if (settings := follows.settings if follows else self.fresh(number)) is None:
            self.close(rung.last)
            return None
        rivals = self.known(number) if self.setup.ratio >= ETA else []
        bar = self._bests(rivals).get(self._family(settings), math.inf)
        return Proposal(number, settings, rung.fidelity, follows, bar)

    def promotable(self) -> set[int]:
        """Those still training, and the best of the rest of each rung whose successor has not ended."""
        self._open = [rung for rung in self._open if not all(map(self.is_over, rung.numbers))]
        kept, results = set(), list(self.results.values()) if self._open else []
        for rung in self._open:
            kept |= {each.number for each in self._ranked(rung, results)[: len(rung.numbers)]}
            kept |= {number for number in rung.below if not self.is_over(number)}
            kept |= {p.follows.number for n in rung.numbers if (p := self.asked.get(n)) and p.follows}
        return kept

    def comparable(self, results: list[Result], known: list[Result]) -> Floats:
        """Losses at one fidelity. Families learn at different speeds, so each family's are shifted until its
        least is the least that it is known to reach in full."""
        losses = np.array([result.loss for result in results])
        if self.setup.family and results and results[0].proposal.fidelity < 1:
            families = [self._family(result.proposal.settings) for result in results]
            for family, best in self._bests(known).items():
                if (own := np.isfinite(losses) & [each == family for each in families]).any():
                    losses[own] += best - losses[own].min()
        return losses

    def _ready(self, number: int) -> bool:
        return all(map(self.is_over, self._rung(number).below)) and super()._ready(number)

    def _ranked(self, rung: _Rung, known: list[Result]) -> list[Proposal]:
        below = [self.results[number] for number in rung.below if number in self.results]
        below = [result for result in below if result.loss < math.inf and not result.hopeless]
        return [below[at].proposal for at in np.argsort(self.comparable(below, known), kind="stable")]

    def _bests(self, known: list[Result]) -> dict[object, float]:
        """Each family's least loss at full fidelity."""
        full = [result for result in known if result.proposal.fidelity == 1 and result.loss < math.inf]
        full.sort(key=lambda result: -result.loss)
        return {self._family(result.proposal.settings): result.loss for result in full}

    def _family(self, settings: dict[str, object]) -> object:
        return self.setup.family and settings.get(self.setup.family)

    def _rung(self, number: int) -> _Rung:
        while number not in self._rungs:
            self._schedule.append(bracket := self._schedule.pop(0))
            below, last = range(0), len(self._rungs) + sum(size for size, _ in bracket)
            for size, fidelity in bracket:
                numbers = range(len(self._rungs) + 1, len(self._rungs) + size + 1)
                self._rungs |= dict.fromkeys(numbers, rung := _Rung(fidelity, numbers, below, last))
                self._open += [rung] if below else []
                below = numbers
        return self._rungs[number]
