"""A comparison's conclusion in words. A difference that was not shown is never called no difference."""

import math
from collections.abc import Sequence
from dataclasses import replace

from foldwise.data.findings import joined
from foldwise.evaluation.comparison.pairs import SIMULTANEOUS, Pair
from foldwise.stats.bayesian_t import Posterior
from foldwise.stats.outcome import Outcome

NOT_EQUAL = "This does not show that they perform equally."
_SURE = 0.95


def conclusion(pairs: Sequence[Pair], omnibus: Outcome | None, setting: str, control: str | None) -> str:
    """`setting` reads like "on 14 data sets"."""
    found = pairs[0].outcome
    level = f"alpha = {found.alpha:g}"
    if omnibus and not omnibus.significant:
        count = len({name for pair in pairs for name in (pair.first, pair.second)})
        among = f"among the {count} learners"
        return f"No significant difference was found {among} {setting} ({omnibus}). {NOT_EQUAL}"
    if len(pairs) == 1:
        pair, evidence = pairs[0], f"{found}; {effect_words(found)}"
        if pair.different:
            return f"{pair.first} performed significantly better than {pair.second} {setting} ({evidence})."
        between = f"between {pair.first} and {pair.second}"
        return f"No significant difference was found {between} {setting} ({evidence}). {NOT_EQUAL}"

    corrected = "" if pairs[0].test in SIMULTANEOUS else " with Holm's correction"
    method = f"the {found.test}{corrected}{f' against {control}' if control else ''} ({level})"
    opening = f"The learners' ranks differed significantly {setting} ({omnibus}). " if omnibus else ""
    where = "" if omnibus else f" {setting}"
    beaten: dict[str, list[str]] = {}
    for pair in pairs:
        if pair.different:
            beaten.setdefault(pair.first, []).append(pair.second)
    if not beaten:
        none = "No single pair" if omnibus else "No pair"
        return f"{opening}{none} differed significantly{where} by {method}. {NOT_EQUAL}"
    (leader, losers), *others = beaten.items()
    wins = [f"{leader} performed significantly better than {joined(losers)}"]
    wins += [f"{name} better than {joined(losers)}" for name, losers in others]
    rest = "" if all(pair.different for pair in pairs) else " The evidence does not separate the other pairs."
    return f"{opening}By {method}{where}, {'; '.join(wins)}.{rest}"


def effect_words(found: Outcome) -> str:
    effect = found.effect
    bounded = math.isfinite(effect.low) or math.isfinite(effect.high)
    ends = f"{effect.low:.3g} to {effect.high:.3g}" if bounded else "unbounded"
    return f"{effect.name} {effect.value:.3g}, {100 * (1 - found.alpha):.6g}% interval {ends}"


def is_decided(found: Posterior) -> bool:
    return max(found.better, found.equivalent, found.worse) >= _SURE


def equivalence(pair: Pair) -> str:
    """The answer to "are they practically the same?"."""
    found = pair.posterior
    assert found is not None
    claims = {
        f"{pair.first} is better than {pair.second} by more than {found.rope:g}": found.better,
        f"{pair.first} and {pair.second} are practically equivalent, within {found.rope:g}": found.equivalent,
        f"{pair.second} is better than {pair.first} by more than {found.rope:g}": found.worse,
    }
    claim = max(claims, key=claims.__getitem__)
    if is_decided(found):
        return f"With probability {min(claims[claim], 0.999):.3f}, {claim} ({found.test})."
    return (
        f"Whether {pair.first} and {pair.second} are within {found.rope:g} of each other is undecided "
        f"({found.test}: {found.better:.2f} better, {found.equivalent:.2f} equivalent, "
        f"{found.worse:.2f} worse)."
    )


def too_few(pairs: Sequence[Pair], omnibus: Outcome | None, units: str) -> str:
    """Says so if no scores at all could have been significant, and is empty otherwise."""
    best = min((pair.outcome for pair in pairs), key=lambda found: found.least_p)
    if pairs[0].test not in SIMULTANEOUS:
        best = replace(best, least_p=min(1.0, best.least_p * len(pairs)))
    for found in filter(None, (omnibus, best)):
        if found.least_p > found.alpha:
            return (
                f"There are too few {units} for the {found.test} to reject at alpha = {found.alpha:g}: "
                f"the smallest p-value it could give is {found.least_p:.3g}."
            )
    return ""
