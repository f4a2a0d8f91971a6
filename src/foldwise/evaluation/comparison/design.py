"""The design of an experiment, and never its scores, decides which tests judge it."""

from foldwise.data.findings import listed
from foldwise.errors import FoldwiseError
from foldwise.evaluation.comparison.across_tables import across_tables
from foldwise.evaluation.comparison.pairs import Question
from foldwise.evaluation.comparison.score_sheet import ScoreSheet
from foldwise.evaluation.comparison.verdict import Verdict
from foldwise.evaluation.comparison.within_table import within_table


def judge_scores(sheet: ScoreSheet, question: Question, relative: bool | None = None) -> Verdict:
    if len(sheet.scores.learners) < 2:
        raise FoldwiseError(
            f"only {listed(sheet.scores.learners)} has scores. A comparison needs two learners."
        )
    if len(sheet.scores.datasets) > 1:
        return across_tables(sheet, question, relative)
    if relative:
        raise FoldwiseError("--relative is for several data sets, and there is one. Leave it out.")
    return within_table(sheet, question)
