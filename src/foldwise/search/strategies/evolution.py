"""A genetic algorithm: Optuna's NSGA-II, on one objective."""

from functools import cache
from typing import Any

from foldwise.search.sampled import Sampled

_POPULATION = 8
# Polynomial mutation's index. Optuna's 20 takes steps too short for a few dozen trials.
_STEP_INDEX = 4.0


class Evolution(Sampled):
    """Parents win tournaments, and a child mixes their genes and mutates about one that matters.

    Genes that do not matter are carried along, or only those that every pipeline has would be inherited.
    """

    flat = True

    def sampler(self, seed: int) -> Any:
        from optuna.samplers.nsgaii import PolynomialMutation

        return _steady()(
            population_size=_POPULATION,
            mutation=PolynomialMutation(_STEP_INDEX),
            mutation_prob=min(0.5, 1.5 / self.cube.breadth),
            seed=seed,
        )


@cache
def _steady() -> type:
    from optuna.samplers import NSGAIISampler
    from optuna.trial import TrialState

    class Steady(NSGAIISampler):
        """The population is the best so far. Generations would lose the results that come in late."""

        def get_parent_population(self, study: Any, generation: int) -> list[Any]:
            done = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
            return (
                sorted(done, key=lambda trial: trial.value)[:_POPULATION] if len(done) >= _POPULATION else []
            )

    return Steady
