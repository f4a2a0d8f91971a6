"""Successive halving (Jamieson and Talwalkar, 2016), and the brackets that Hyperband builds on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats
from foldwise.search.strategy import Proposal, Result, Setup, Strategy

ETA = 3
# A rung is trusted while the next keeps this share of its pairs in order: a Kendall's tau of a half. It is
# strict, since skipping a sound rung costs little, while one that misleads loses the best in every bracket.
_LEAST_AGREEMENT = 0.75
# The verdict waits for the pairs among six promotions, and rests on the latest hundred.
_FEWEST_PAIRS, _MOST_PROMOTIONS = 15, 100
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

    One that failed or was hopeless is never promoted, so a place may stay empty. Once a rung is seen to rank
    candidates badly, later brackets begin above it. Each is still one of Hyperband's.
    """

    multi_fidelity = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.brackets, self.begun = brackets(setup.ratio), 0
        self._rungs = {n: _Rung(1.0, range(n, n + 1), range(0), n) for n in range(1, len(setup.starts) + 1)}
        self._open: list[_Rung] = []
        self.lag = 8 if setup.ratio >= ETA else self.lag

    def bracket(self, first: int) -> Bracket:
        """The bracket that begins at the number `first`: the boldest with no rung that has misled.

        It goes by short trainings alone, since under `trials` those of earlier brackets have all ended.
        """
        earlier = [result for n, result in sorted(self.results.items()) if n < first]
        promoted = [result for result in earlier if result.proposal.follows]
        for bracket in self.brackets[-2:0:-1]:
            _, fidelity = bracket[0]
            if self._misled([each for each in promoted if each.proposal.fidelity == fidelity]):
                return bracket
        return self.brackets[0]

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

    def _misled(self, promoted: list[Result]) -> bool:
        """Whether these came out in another order than on the rung below. Only one family's are compared."""
        promoted = promoted[-_MOST_PROMOTIONS:]
        before = [self.results[below.number].loss for each in promoted if (below := each.proposal.follows)]
        after = [math.inf if each.hopeless else each.loss for each in promoted]
        families = [self._family(each.proposal.settings) for each in promoted]
        kinds = [families.index(each) for each in families]
        led = np.less.outer(before, before) & np.equal.outer(kinds, kinds)
        kept, swapped = (np.sum(led & order.outer(after, after)) for order in (np.less, np.greater))
        return bool(kept + swapped >= _FEWEST_PAIRS and kept < _LEAST_AGREEMENT * (kept + swapped))

    def _bests(self, known: list[Result]) -> dict[object, float]:
        """Each family's least loss at full fidelity."""
        full = [result for result in known if result.proposal.fidelity == 1 and result.loss < math.inf]
        full.sort(key=lambda result: -result.loss)
        return {self._family(result.proposal.settings): result.loss for result in full}

    def _family(self, settings: dict[str, object]) -> object:
        return self.setup.family and settings.get(self.setup.family)

    def _fits(self, bracket: Bracket, first: int) -> bool:
        """Whether it agrees with the proposals that were recalled."""
        places = enumerate((fidelity for size, fidelity in bracket for _ in range(size)), first)
        return all(self.asked[n].fidelity == fidelity for n, fidelity in places if n in self.asked)

    def _rung(self, number: int) -> _Rung:
        while number not in self._rungs:
            # A timed run that is resumed must find the brackets that it had, though it now knows more.
            options = self.bracket(first := len(self._rungs) + 1), *self.brackets
            bracket = next((each for each in options if self._fits(each, first)), options[0])
            self.begun += 1
            below, last = range(0), len(self._rungs) + sum(size for size, _ in bracket)
            for size, fidelity in bracket:
                numbers = range(len(self._rungs) + 1, len(self._rungs) + size + 1)
                self._rungs |= dict.fromkeys(numbers, rung := _Rung(fidelity, numbers, below, last))
                self._open += [rung] if below else []
                below = numbers
        return self._rungs[number]
