"""The Bayesian signed-rank test of Benavoli and others, on a Dirichlet process."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.stats.bayesian_t import Posterior
from foldwise.stats.wilcoxon import walsh_averages

# The prior is half of one data set on which the two learners tie.
_PRIOR_WEIGHT = 0.5
_DRAWS = 20_000


def bayesian_signed_rank(differences: Floats, rope: float, seed: int = 0) -> Posterior:
    """How often each region holds the most Walsh averages, over posterior weights of the data sets."""
    averages = walsh_averages(np.append(0.0, differences))
    concentration = np.append(_PRIOR_WEIGHT, np.ones(len(differences)))
    weights = np.random.default_rng(seed).dirichlet(concentration, _DRAWS)
    # An average on the very edge of the region counts half on each side.
    above, below = (
        np.einsum("di,di->d", weights @ np.heaviside(side - rope, 0.5), weights)
        for side in (averages, -averages)
    )
    masses = np.stack([above, 1 - above - below, below])
    leads = masses == masses.max(axis=0)
    better, equivalent, worse = (leads / leads.sum(axis=0)).mean(axis=1).tolist()
    return Posterior("Bayesian signed-rank test", rope, better, equivalent, worse)
