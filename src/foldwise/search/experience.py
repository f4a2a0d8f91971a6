"""Meta-learning: how the usual candidates fared on other tables, and so which to try next on this one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from foldwise.arrays import Floats

FILE = Path(__file__).with_name("experience.json")
# Shortfalls from the best blend count in proportion up to about this share, and by their logarithm beyond.
_SHORTFALL = 0.03
# Likewise for the gaps between candidates, by which tables are compared.
_GAP = 0.02
_START_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Experience:
    """Each array has an entry for each table. benchmarks/experience.py writes them.

    `blends[table, i, j]` is the loss of the equal blend of two of the `candidates`, over the least such loss.
    `held_out` is each one's loss as a fit would see it. A `power` of a half turns squared errors into RMSE.
    """

    candidates: Sequence[str]
    tables: Sequence[str]
    features: Floats
    blends: Floats
    held_out: Floats
    seconds: Floats
    power: Floats

    def advise(
        self, features: Floats, begun: Sequence[str], losses: Mapping[str, float], open_: Sequence[str]
    ) -> str:
        """The `open_` candidate that would add most, for its time, to a blend of those `begun`.

        Other tables count by how like this one they are, in their meta-`features` and in the `losses` so far.
        """
        places = [self.candidates.index(name) for name in open_]
        before, after = self._blend_losses([self.candidates.index(name) for name in begun] or places[:1])
        gains = self._shortfall(before[:, None]) - self._shortfall(after[:, places])
        # Where nothing is expected of any of them, the best alone goes first.
        gains += 1e-4 / np.einsum("tcc->tc", self.blends)[:, places]
        seconds = self.expected_seconds(features)[places] + _START_SECONDS
        return open_[int(np.argmax(self.likeness(features, losses) @ gains / np.sqrt(seconds)))]

    def likeness(self, features: Floats, losses: Mapping[str, float]) -> Floats:
        """Each table's weight."""
        weights = self._near(features, 1.0)
        if len(losses) > 1:
            theirs = self.held_out[:, [self.candidates.index(name) for name in losses]] ** self.power[:, None]
            logs = np.log(np.vstack([theirs, list(losses.values())]).clip(1e-300))
            gaps = np.arcsinh((logs - np.median(logs, axis=1, keepdims=True)) / _GAP)
            weights = weights * (np.exp(-((gaps[:-1] - gaps[-1]) ** 2).mean(axis=1)) + 0.01)
        return weights / weights.sum()

    def expected_seconds(self, features: Floats) -> Floats:
        return np.exp(np.average(np.log(self.seconds), axis=0, weights=self._near(features, 0.6)))

    def _near(self, features: Floats, width: float) -> Floats:
        distances = (((self.features - features) / self.features.std(axis=0)) ** 2).mean(axis=1)
        return np.exp((distances.min() - distances) / width)

    def _blend_losses(self, members: list[int], steps: int = 12) -> tuple[Floats, Floats]:
        """On each table, the loss of the best blend of the members, and then with each candidate added.

        A blend with weights w loses w'Qw, exactly for squared error and to second order for log loss. Each
        Frank-Wolfe step moves w as far towards one member as pays.
        """
        Q, tables = self._quadratic, np.arange(len(self.tables))
        alone = np.einsum("tcc->tc", Q)
        weights = np.eye(len(self.candidates))[np.take(members, alone[:, members].argmin(axis=1))]
        for _ in range(steps):
            cross = np.einsum("tij,tj->ti", Q, weights)
            loss = (cross * weights).sum(axis=1, keepdims=True)
            bend = np.maximum(loss - 2 * cross + alone, 1e-9)
            shares = ((loss - cross) / bend).clip(0, 1)
            after = loss + 2 * shares * (cross - loss) + shares**2 * bend
            best = np.take(members, after[:, members].argmin(axis=1))
            weights *= 1 - shares[tables, best][:, None]
            weights[tables, best] += shares[tables, best]
        return loss[:, 0], after

    def _shortfall(self, losses: Floats) -> Floats:
        return np.log(_SHORTFALL + self.power[:, None] * np.log(np.maximum(losses / self._least[:, None], 1)))

    @cached_property
    def _quadratic(self) -> Floats:
        alone = np.einsum("tcc->tc", self.blends)
        return 2 * self.blends - (alone[:, :, None] + alone[:, None]) / 2

    @cached_property
    def _least(self) -> Floats:
        # The second-order loss can sink below zero where candidates differ hugely.
        return np.maximum(self._blend_losses(list(range(len(self.candidates))), 60)[0], 0.3)


@cache
def experience() -> Experience:
    """What foldwise ships."""
    plain = json.loads(FILE.read_bytes())
    names = [each.name for each in fields(Experience)]
    return Experience(*(plain[name] for name in names[:2]), *(np.array(plain[name]) for name in names[2:]))
