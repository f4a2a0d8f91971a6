"""The Bonferroni-Dunn test of each mean rank against that of one control."""

import math
from dataclasses import replace

from foldwise.stats.intervals import t_quantile
from foldwise.stats.nemenyi import rank_error
from foldwise.stats.outcome import Outcome


def bonferroni_dunn_difference(learners: int, sets: int, alpha: float = 0.05) -> float:
    """The critical difference: how far a mean rank must be from the control's."""
    return t_quantile(1 - alpha / (learners - 1), math.inf) * rank_error(learners, sets)


def bonferroni_dunn(lead: float, learners: int, sets: int, alpha: float = 0.05) -> Outcome:
    """Test a `lead` in mean rank. The p-value and the interval hold for all the control's pairs at once."""
    rivals, error = learners - 1, rank_error(learners, sets)
    found, widest = (
        Outcome.from_t(
            "Bonferroni-Dunn test", ("lead in mean rank", gap), error, math.inf, alpha / rivals, None
        )
        for gap in (lead, rivals)
    )
    p_value, least_p = (min(1.0, rivals * each.p_value) for each in (found, widest))
    return replace(found, p_value=p_value, alpha=alpha, least_p=least_p)
