"""The tree-structured Parzen estimator (Bergstra and others, 2011)."""

from typing import Any

from foldwise.search.sampled import Sampled

_RANDOM_RESULTS = 7


class Tpe(Sampled):
    """Draws where good results are dense and bad ones sparse. Settings that occur together share a model."""

    def sampler(self, seed: int) -> Any:
        from optuna.samplers import TPESampler

        return TPESampler(
            seed=seed, n_startup_trials=_RANDOM_RESULTS, multivariate=True, group=True, constant_liar=False
        )
