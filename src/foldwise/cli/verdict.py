"""How a verdict is printed."""

import math

from foldwise.cli.printing import number, print_table, say
from foldwise.evaluation.comparison.exports import Grid, grid_of
from foldwise.evaluation.comparison.pairs import Pair
from foldwise.evaluation.comparison.sentences import equivalence, is_decided
from foldwise.evaluation.comparison.verdict import Verdict
from foldwise.stats.outcome import Effect, Outcome

_MOST_PAIRS = 30


def print_grid(grid: Grid) -> None:
    print_table(grid.header, grid.rows, range(grid.labels, len(grid.header)))


def print_verdict(verdict: Verdict) -> None:
    pairs = verdict.comparisons
    say(verdict.sentence, "bold")
    say()
    say(f"Design: {verdict.design}.")
    say(f"Test: the {verdict.test}. {verdict.reason}")
    say()
    print_grid(grid_of(verdict, "learners"))
    if verdict.omnibus:
        say()
        _print_tests(list(verdict.omnibus.values()))
    say()
    if len(pairs) == 1:
        say(f"{pairs[0].first} against {pairs[0].second}")
        _print_tests(list(pairs[0].outcomes.values()))
    else:
        _print_pairs(verdict)
    if verdict.notes:
        say()
    for note in verdict.notes:
        say(note, "yellow")


def _print_tests(outcomes: list[Outcome]) -> None:
    """The first of them decides."""
    header = ["test", "statistic", "critical", "p", "effect and interval", "size"]
    rows = [
        [
            found.test,
            f"{found.symbol} = {found.statistic:.4g}",
            "" if math.isnan(found.critical_value) else f"{found.critical_value:.4g}",
            _chance(found.p_value),
            f"{found.effect.name} {_with_ends(found.effect)}",
            f"{found.size.name} {found.size.value:.3g}" if found.size else "",
        ]
        for found in outcomes
    ]
    print_table(header, rows, [2, 3])


def _print_pairs(verdict: Verdict) -> None:
    pairs, first = verdict.comparisons, verdict.comparisons[0]
    critical = f" The critical difference is {number(verdict.critical_difference)}." * bool(
        verdict.critical_difference
    )
    say(f"Pairs. Every p-value allows for there being {len(pairs)}.{critical}")
    header = ["first", "second", first.outcome.effect.name, first.outcome.symbol]
    header += [*(f"p, {test}" for test in first.adjusted), "different"]
    if first.posterior:
        header += ["better", f"within {first.posterior.rope:g}", "worse"]
        say(f"The last three columns are the chances by the {first.posterior.test}.")
    print_table(header, map(_pair_row, pairs[:_MOST_PAIRS]), range(3, len(header)))
    if len(pairs) > _MOST_PAIRS:
        say(f"  and {len(pairs) - _MOST_PAIRS:,} more, which --json and --out give.")
    for pair in pairs[:_MOST_PAIRS]:
        if pair.posterior and is_decided(pair.posterior):
            say(equivalence(pair))


def _pair_row(pair: Pair) -> list[str]:
    found, chances = pair.outcome, pair.posterior
    cells = [pair.first, pair.second, _with_ends(found.effect), f"{found.statistic:.4g}"]
    cells += [*map(_chance, pair.adjusted.values()), "yes" if pair.different else "not shown"]
    return cells + (
        [f"{p:.3f}" for p in (chances.better, chances.equivalent, chances.worse)] if chances else []
    )


def _with_ends(effect: Effect) -> str:
    return f"{effect.value:.3g} ({effect.low:.3g} to {effect.high:.3g})"


def _chance(p_value: float) -> str:
    return f"{p_value:.4f}" if p_value >= 1e-4 else f"{p_value:.1e}"
