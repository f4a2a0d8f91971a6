"""Which learners differ? For the pages of `compare` and `benchmark`."""

from collections.abc import Sequence
from dataclasses import replace

from foldwise.evaluation.comparison.exports import Grid, grid_of
from foldwise.evaluation.comparison.verdict import Verdict
from foldwise.report.parts import Banner, Block, Figure, Listing, Page, Section, Text
from foldwise.report.words import amount, quoted

QUESTION = "Which learner is better?"
_MOST_PAIRS, _MOST_DRAWN, _MOST_ROWS = 300, 20, 500


def verdict_page(verdict: Verdict) -> Page:
    return Page(f"Comparing {len(verdict.scores.learners)} learners", [verdict.design], sections(verdict))


def sections(verdict: Verdict) -> list[Section]:
    pairs, scores = verdict.comparisons, grid_of(verdict, "scores")
    rows = [
        (
            pair.first,
            pair.second,
            "yes" if pair.different else "not shown",
            f"{amount(effect.value)} ({amount(effect.low)} to {amount(effect.high)})",
            f"{pair.p_value:.2g}",
        )
        for pair in pairs[:_MOST_PAIRS]
        for effect in [pair.outcome.effect]
    ]
    header = ["Ahead", "Behind", "Clearly different", pairs[0].outcome.effect.name.capitalize(), "p-value"]
    note = "A small p-value means that luck is an unlikely cause. Each allows for the number of pairs."
    note += f" The first {len(rows)} of {len(pairs):,} are listed." * (len(pairs) > len(rows))
    tests = [
        (found.test, f"{found.symbol} = {found.statistic:.4g}", f"{found.p_value:.2g}")
        for found in (verdict.omnibus or {}).values()
    ]
    sureness: list[Block] = [
        Text(f"The {verdict.test} decides. {verdict.reason}", "lead"),
        *[Listing("Do any differ at all?", ["Test", "Statistic", "p-value"], tests, [1, 2])] * bool(tests),
        Listing("Pair by pair", header, rows, [3, 4], note),
    ]
    return [
        Section("Verdict", QUESTION, [*conclusion(verdict), _chart(verdict)]),
        Section(
            "Scores", "What did each score?", [listing("Scores", scores, "The best in each row is bold.")]
        ),
        Section("Tests", "How sure is that?", sureness),
    ]


def conclusion(verdict: Verdict) -> list[Block]:
    count, pairs = sum(pair.different for pair in verdict.comparisons), len(verdict.comparisons)
    headline = f"No one winner: {count:,} of {pairs:,} pairs differ by more than luck"
    leader, rivals = verdict.columns()["learner"][0], len(verdict.scores.learners) - 1
    if sum(pair.different and pair.first == leader for pair in verdict.comparisons) == rivals:
        headline = (
            f"{quoted(leader)} beats {'the other' if rivals == 1 else 'all the others'} by more than luck"
        )
    banner = Banner("good", headline) if count else Banner("care", "No difference could be shown")
    return [
        replace(banner, text=verdict.sentence),
        *map(Text, verdict.notes),
        listing("Standing, the best first", grid_of(verdict, "learners")),
    ]


def listing(title: str, grid: Grid, note: str = "") -> Listing:
    right: Sequence[int] = range(grid.labels, len(grid.header))
    note += f" The first {_MOST_ROWS} rows are listed." * (len(grid.rows) > _MOST_ROWS)
    return Listing(title, grid.header, grid.rows[:_MOST_ROWS], right, note.strip(), 20, grid.best)


def _chart(verdict: Verdict) -> Figure:
    if len(verdict.ranks) > 1:
        reading = "Better learners lie further left, and those under one blue bar could not be told apart."
        return Figure(verdict.plot(), reading, wide=True, least=min(45 * len(verdict.scores.learners), 700))
    reading = "A bar that stays clear of the grey tick means that the first of the pair did better."
    return Figure(replace(verdict, comparisons=verdict.comparisons[:_MOST_DRAWN]).plot(), reading, wide=True)
