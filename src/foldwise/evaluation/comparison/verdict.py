"""The result of comparing learners."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.charts.critical_difference import critical_difference_chart
from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_list
from foldwise.errors import FoldwiseError
from foldwise.evaluation.comparison.exports import save_verdict, written
from foldwise.evaluation.comparison.pairs import Pair, Question
from foldwise.evaluation.comparison.sentences import conclusion, equivalence, too_few
from foldwise.metrics.tabular import Tabular
from foldwise.plain import plain, records
from foldwise.stats.outcome import Outcome

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each data set, and a column for each learner. A failure is NaN."""

    datasets: tuple[str, ...]
    learners: tuple[str, ...]
    values: Floats
    higher_is_better: tuple[bool, ...]
    metrics: tuple[str, ...]

    @cached_property
    def merits(self) -> Floats:
        """The scores, turned so that higher is better, with a failure below everything."""
        signed = self.values * np.where(self.higher_is_better, 1, -1)[:, None]
        return np.where(np.isnan(signed), -np.inf, signed)

    def confirm(self, higher_is_better: bool | None) -> None:
        """Where the measures are known, a direction that the user states has to agree with them."""
        for metric, higher in zip(self.metrics, self.higher_is_better, strict=True):
            if higher_is_better not in (None, higher):
                way = "higher" if higher else "lower"
                raise FoldwiseError(
                    f"the scores are {metric}, where {way} is better. Leave out the direction."
                )


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Tabular):
    """Which learners differ, by which test and why. `str(verdict)` is the conclusion, fit for a paper.

    `setting` says what the learners were run on, and `units` what the deciding test counts. `omnibus` holds
    the tests of all learners at once, by name. The first decides whether any pair may be called different.
    """

    scores: Scores
    question: Question
    setting: str
    units: str
    reason: str
    comparisons: tuple[Pair, ...]
    ranks: Floats
    notes: tuple[str, ...] = ()
    omnibus: dict[str, Outcome] | None = None
    critical_difference: float | None = None

    @property
    def test(self) -> str:
        """The name of the test that decides each pair."""
        return self.comparisons[0].outcome.test

    @property
    def friedman(self) -> Outcome | None:
        return (self.omnibus or {}).get("friedman")

    @property
    def iman_davenport(self) -> Outcome | None:
        return (self.omnibus or {}).get("iman_davenport")

    @property
    def mean_ranks(self) -> "pd.Series":
        """By learner, in the order they were given. Rank 1 is best."""
        import pandas as pd

        return pd.Series(self.ranks.mean(axis=0), self.scores.learners, name="mean_rank")

    @property
    def pairs(self) -> "pd.DataFrame":
        """A row for each pair, the leader first. Every p-value allows for the number of pairs."""
        import pandas as pd

        return pd.DataFrame([pair.row() for pair in self.comparisons])

    @property
    def sentence(self) -> str:
        gate, pairs = next(iter((self.omnibus or {}).values()), None), self.comparisons
        parts = [
            conclusion(pairs, gate, self.setting, self.question.control),
            too_few(pairs, gate, self.units),
        ]
        if len(pairs) == 1 and pairs[0].posterior:
            parts.append(equivalence(pairs[0]))
        return " ".join(filter(None, parts))

    def columns(self) -> Columns:
        """A row for each learner, best first."""
        means, scores = self.ranks.mean(axis=0), self.scores
        order = np.argsort(means, kind="stable")
        names, won = [scores.learners[at] for at in order], [p for p in self.comparisons if p.different]
        standing = {"mean_rank": means} if len(self.ranks) > 1 else {"score": scores.values[0]}
        return {
            "learner": names,
            **{name: values[order] for name, values in standing.items()},
            "better_than": [sum(pair.first == name for pair in won) for name in names],
            "worse_than": [sum(pair.second == name for pair in won) for name in names],
            "failures": np.isnan(scores.values).sum(axis=0)[order],
        }

    def to_dict(self) -> dict[str, Any]:
        learners, tests = self.scores.learners, self.omnibus or {}
        return {
            "verdict": self.sentence,
            "design": self.design,
            "test": self.test,
            "reason": self.reason,
            "alpha": self.question.alpha,
            "control": self.question.control,
            "datasets": list(self.scores.datasets),
            "mean_ranks": dict(zip(learners, self.ranks.mean(axis=0).tolist(), strict=True)),
            **plain(tests),
            "critical_difference": self.critical_difference,
            "table": records(self.columns()),
            "pairs": plain(self.comparisons),
            "notes": list(self.notes),
        }

    @property
    def design(self) -> str:
        return f"{len(self.scores.learners)} learners {self.setting}"

    def plot(self) -> "alt.LayerChart":
        """The critical-difference diagram or, for one data set, each pair's difference with its interval."""
        method = f"{self.test}, alpha = {self.question.alpha:g}"
        if len(self.ranks) == 1:
            effects = [pair.outcome.effect for pair in self.comparisons]
            columns = {
                field: [getattr(each, field) for each in effects] for field in ("value", "low", "high")
            }
            names = [f"{pair.first} over {pair.second}" for pair in self.comparisons]
            note = f"The {method}. Each interval holds for its own pair alone. The tick marks no difference."
            columns |= {"name": names, "reference": [0.0] * len(names)}
            return whisker_list(columns, effects[0].name, f"Differences {self.setting}", note)
        ranks = dict(zip(self.scores.learners, self.ranks.mean(axis=0).tolist(), strict=True))
        control = self.question.control
        meaning = f"The bar covers {control} and its neighbours" if control else "A bar joins learners"
        note = f"Rank 1 is best. {meaning} with no significant difference ({method})."
        title = f"Mean ranks {self.setting}"
        return critical_difference_chart(ranks, self._spans(ranks), self.critical_difference, title, note)

    def _spans(self, ranks: dict[str, float]) -> list[tuple[float, float]]:
        """The longest runs of neighbours in rank among which no pair differs."""
        names, control = sorted(ranks, key=ranks.__getitem__), self.question.control
        apart = {frozenset((pair.first, pair.second)) for pair in self.comparisons if pair.different}
        spans, reach = [], 0
        for start in range(len(names)):
            end = start + 1
            while end < len(names) and not any({name, names[end]} in apart for name in names[start:end]):
                end += 1
            if end > max(reach, start + 1) and (control is None or control in names[start:end]):
                spans.append((ranks[names[start]], ranks[names[end - 1]]))
            reach = end
        return spans

    def markdown(self, table: str | None = None) -> str:
        """The conclusion and its tables as Markdown, or only the table "scores", "learners" or "pairs"."""
        return written(self, "markdown", table)

    def latex(self, table: str | None = None) -> str:
        """The same for LaTeX, with booktabs."""
        return written(self, "latex", table)

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the conclusion and the tables as Markdown, LaTeX and CSV, and the diagram as PNG and PDF."""
        return save_verdict(self, Path(folder).expanduser())

    def __str__(self) -> str:
        return self.sentence

    def __repr__(self) -> str:
        different = sum(pair.different for pair in self.comparisons)
        return (
            f"Verdict({self.design}, {different} of {len(self.comparisons)} pairs differ by the {self.test})"
        )
