"""What the strategies that run on one of Optuna's samplers share."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.search.strategy import Result, Setup, Strategy


def quiet_study(sampler: Any = None) -> Any:
    """A study in memory, made without the line that Optuna logs for it."""
    import optuna

    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(before, optuna.logging.WARNING))
    try:
        return optuna.create_study(sampler=sampler or optuna.samplers.RandomSampler(0))
    finally:
        optuna.logging.set_verbosity(before)


class Sampled(Strategy):
    """The study holds only the known results, and each proposal has a sampler with a seed of its own."""

    #: Whether the sampler also sees the settings that do not matter at a point.
    flat = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._entered: set[int] = set()

    @abstractmethod
    def sampler(self, seed: int) -> Any: ...

    def ideas(self, number: int, rng: np.random.Generator) -> Iterator[Floats]:
        import optuna

        for result in self.known(number):
            if result.proposal.number not in self._entered:
                self._enter(result)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            self._study.sampler = self.sampler(int(rng.integers(2**31)))
        while True:
            trial, point = self._study.ask(), np.full(len(self.cube), np.nan)
            for axis, options in enumerate(self.cube.options):
                if not (self.flat or self.cube.matters(point, axis)):
                    continue
                if options:
                    point[axis] = (trial.suggest_categorical(str(axis), range(options)) + 0.5) / options
                else:
                    point[axis] = trial.suggest_float(str(axis), 0, 1)
            self._study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which samplers ignore
            yield self.cube.tidy(point[None])[0]

    @cached_property
    def _study(self) -> Any:
        return quiet_study()

    def _enter(self, result: Result) -> None:
        from optuna.distributions import CategoricalDistribution, FloatDistribution
        from optuna.trial import create_trial

        cube, number, point = self.cube, result.proposal.number, result.point
        if self.flat:
            point = cube.filled(point, np.random.default_rng([self.setup.seed, number, 1]))
        values: dict[str, Any] = {}
        ranges: dict[str, Any] = {}
        for axis in np.flatnonzero(np.isfinite(point)).tolist():
            options = cube.options[axis]
            values[str(axis)] = int(cube.picks(point, axis)) if options else float(point[axis])
            ranges[str(axis)] = (
                CategoricalDistribution(range(options)) if options else FloatDistribution(0, 1)
            )
        self._study.add_trial(create_trial(params=values, distributions=ranges, value=result.loss))
        self._entered.add(number)
