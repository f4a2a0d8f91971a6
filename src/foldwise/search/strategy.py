"""The ask-and-tell interface that every strategy stands behind."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.spaces.cube import Cube
from foldwise.spaces.dimensions import Space

Settings = dict[str, Any]

# When a strategy only repeats itself this often, chance gets a turn. When that does too, the space is spent.
_IDEAS, _DRAWS = 8, 500


@dataclass(frozen=True, eq=False)
class Setup:
    """What a strategy is to search. `trials` limits the cost, in full trainings.

    With `trials` the proposals do not depend on the order or the speed in which results come. A full training
    is `ratio` times the shortest that tells anything. The `starts` are tried first. One that is empty stands
    for something outside the space, and teaches nothing. Short trainings can be compared only if they agree
    on the setting named `family`.
    """

    space: Space
    seed: int = 0
    trials: int | None = None
    ratio: float = 1
    starts: Sequence[Settings] = ()
    family: str | None = None
    #: Whether a promoted candidate carries on, and so costs only what it adds.
    continues: bool = True


@dataclass(frozen=True, eq=False)
class Proposal:
    """Settings to train to a `fidelity`, which is a share of a full training. Numbers count from 1.

    It may carry on from the proposal that it `follows`, and may be given up once it cannot beat the `bar`.
    """

    number: int
    settings: Settings
    fidelity: float = 1.0
    follows: "Proposal | None" = None
    bar: float = math.inf

    @property
    def since(self) -> float:
        return self.follows.fidelity if self.follows else 0.0

    @property
    def origin(self) -> int:
        """The number under which these settings were first proposed."""
        return self.follows.origin if self.follows else self.number


@dataclass(frozen=True, eq=False)
class Result:
    """A failure's `loss` is infinite."""

    proposal: Proposal
    point: Floats
    loss: float
    seconds: float
    hopeless: bool


class Strategy(ABC):
    """`ask` for a proposal, and `tell` its loss. Several may be out at once.

    A strategy gives `ideas`. They may depend only on the seed, `known` and `pending`, so that a run which is
    rebuilt with `recall` and `tell` goes on as it would have.
    """

    #: Under `trials`, a proposal is made without the latest results, so that this many can run at once.
    lag: float = 4
    #: Whether it proposes short trainings.
    multi_fidelity = False

    def __init__(self, setup: Setup) -> None:
        self.setup, self.cube = setup, Cube(setup.space)
        self.asked: dict[int, Proposal] = {}
        self.results: dict[int, Result] = {}
        self._points: dict[int, Floats] = {}
        self._firsts: dict[bytes, int] = {}
        self._skipped: set[int] = set()
        self._spent, self._last = 0.0, math.inf
        # All numbers up to these are asked or skipped, and told or skipped.
        self._taken = self._settled = 0

    @abstractmethod
    def ideas(self, number: int, rng: np.random.Generator) -> Iterable[Floats]:
        """Points of the cube, best first. The first that is new is proposed, or else a random one."""

    def ask(self) -> Proposal | None:
        """None means that results are awaited or, if none are out, that the search is over."""
        limit = (self.setup.trials or math.inf) + 1e-9
        while self._taken + 1 in self.asked or self._taken + 1 in self._skipped:
            self._taken += 1
        for number in count(self._taken + 1):
            if number > self._last or self._spent + 2e-9 > limit:
                break
            if number in self.asked or number in self._skipped:
                continue
            if not self._ready(number):
                if self.setup.trials:
                    break
            elif (proposal := self._proposal(number)) is None:
                self._skipped.add(number)
            elif self._spent + self._price(proposal) > limit:
                break  # it may yet fit, if a training that is out stops early
            else:
                return self.recall(proposal)
        return None

    def tell(
        self, number: int, loss: float, seconds: float = 0.0, hopeless: bool = False, saved: float = 0.0
    ) -> None:
        """Lower is better. A loss that is not a finite number is a failure.

        The share of a full training that was `saved` by stopping early can be spent on others.
        """
        self._spent -= saved
        loss = float(loss) if math.isfinite(loss) else math.inf
        self.results[number] = Result(self.asked[number], self._points[number], loss, seconds, hopeless)

    def recall(self, proposal: Proposal) -> Proposal:
        """Take a proposal as made."""
        number, point = proposal.number, self.cube.point(proposal.settings)
        self.asked[number], self._points[number] = proposal, point
        if proposal.settings:
            self._firsts.setdefault(_key(point), number)
        self._spent += self._price(proposal)
        return proposal

    def close(self, last: int = 0) -> None:
        """Propose no number after the `last`."""
        self._last = min(self._last, last)

    def promotable(self) -> set[int]:
        """The numbers whose training may yet be carried on."""
        return set()

    def known(self, number: int) -> list[Result]:
        """The results that a proposal may go by, in the order they were proposed."""
        horizon = self.horizon(number) if self.setup.trials else math.inf
        return [r for n, r in sorted(self.results.items()) if n <= horizon and r.proposal.settings]

    def pending(self, number: int) -> Floats:
        """The points of earlier proposals whose results are not `known`."""
        horizon = self.horizon(number) if self.setup.trials else math.inf
        out = (n for n in sorted(self.asked) if n < number and (n > horizon or n not in self.results))
        return np.array([self._points[n] for n in out if self.asked[n].settings]).reshape(-1, len(self.cube))

    def horizon(self, number: int) -> float:
        """Under `trials`, the number up to which results are waited for, and after which they are ignored."""
        return number - self.lag

    def is_new(self, point: Floats, number: int) -> bool:
        return self._firsts.get(_key(point), math.inf) >= number

    def is_over(self, number: int) -> bool:
        return number in self.results or number in self._skipped

    def propose(self, number: int) -> Proposal | None:
        """None leaves the number unused."""
        if (settings := self.fresh(number)) is None:
            self.close(number)
            return None
        return Proposal(number, settings)

    def fresh(self, number: int) -> Settings | None:
        """Settings that no earlier proposal had, if any can be found."""
        rng = np.random.default_rng([self.setup.seed, number])
        points = chain(islice(self.ideas(number, rng), _IDEAS), self.fallbacks(rng))
        found = next((point for point in points if self.is_new(point, number)), None)
        return None if found is None else self.cube.settings(found)

    def fallbacks(self, rng: np.random.Generator) -> Iterator[Floats]:
        yield from self.cube.draw(rng, 1)
        yield from self.cube.draw(rng, _DRAWS)

    def _price(self, proposal: Proposal) -> float:
        return proposal.fidelity - proposal.since * self.setup.continues

    def _ready(self, number: int) -> bool:
        while self.is_over(self._settled + 1):
            self._settled += 1
        return (
            not self.setup.trials or number <= len(self.setup.starts) or self._settled >= self.horizon(number)
        )

    def _proposal(self, number: int) -> Proposal | None:
        starts = self.setup.starts
        return Proposal(number, starts[number - 1]) if number <= len(starts) else self.propose(number)


def _key(point: Floats) -> bytes:
    return np.where(np.isnan(point), -1, point.round(10)).tobytes()
