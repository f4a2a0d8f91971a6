"""The .632+ bootstrap rule, which mixes the out-of-bag score with the score on the training rows."""

from dataclasses import replace

import numpy as np

from foldwise.metrics.estimate import Estimate
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions

_SHUFFLES = 10


def mix_632_plus(out_of_bag: float, apparent: float, no_information: float) -> float:
    """Losses in, a loss out. The more a model overfits, the more the out-of-bag loss counts."""
    capped = min(out_of_bag, no_information)
    overfitting = (capped - apparent) / (no_information - apparent) if capped > apparent else 0.0
    weight = 0.632 / (1 - 0.368 * overfitting)
    return 0.368 * apparent + 0.632 * out_of_bag + (weight - 0.632) * (capped - apparent)


def estimate_632_plus(measure: Measure, out_of_bag: Estimate, apparent: Predictions, seed: int) -> Estimate:
    """The rule can flatter a model that memorises, so the interval still covers the out-of-bag one."""
    rng, sign = np.random.default_rng(seed), -1 if measure.higher_is_better else 1
    chance = np.mean(
        [measure.loss(replace(apparent, y=rng.permutation(apparent.y))) for _ in range(_SHUFFLES)]
    )
    value = sign * mix_632_plus(sign * out_of_bag.value, measure.loss(apparent), float(chance))
    shift = value - out_of_bag.value
    ends = (out_of_bag.low + min(shift, 0), out_of_bag.high + max(shift, 0))
    return Estimate.within(measure.name, value, ends, measure.bounds)
