"""From a model or a result to its page, or to its display in a notebook."""

from collections.abc import Callable
from typing import Any

from foldwise.evaluation.assessment.answer import Answer
from foldwise.evaluation.comparison.verdict import Verdict
from foldwise.evaluation.joint_card import JointCard
from foldwise.evaluation.scorecard import Scorecard
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model
from foldwise.model.streamed import StreamModel
from foldwise.report import comparison, fit_page, scorecard_page, stream_page
from foldwise.report.answer import answer
from foldwise.report.parts import Block, Page, Section, Text
from foldwise.report.privacy import Discretion
from foldwise.report.render import fragment, write

__all__ = ["for_notebook", "page_of", "write"]

# For each kind with a page of its own: that page, and what a notebook shows of it.
_KINDS: dict[type, tuple[Callable[[Any], Page], Callable[[Any], list[Block]]]] = {
    StreamModel: (stream_page.stream_page, stream_page.stream_answer),
    Model: (fit_page.model_page, lambda model: answer(model, fit_page.discretion_for(model))),
    ManyTargets: (fit_page.many_page, fit_page.many_answer),
    Scorecard: (scorecard_page.scorecard_page, scorecard_page.card_answer),
    JointCard: (scorecard_page.joint_page, scorecard_page.joint_answer),
    Verdict: (comparison.verdict_page, comparison.conclusion),
}
_NOTEBOOK_ROWS = 12


def page_of(result: Any) -> Page:
    for kind, (page, _) in _KINDS.items():
        if isinstance(result, kind):
            return page(result)
    from foldwise.report import results  # which loads every method of explaining

    name, names = type(result).__name__, [*getattr(result, "names", ())]
    blocks = list(results.shown(result, Discretion(names)))
    sections = [Section(name, "What does it show?", blocks)]
    return Page(getattr(result, "title", name), [], sections, "It holds no rows of the table.")


def for_notebook(result: Any) -> str:
    for kind, (_, summary) in _KINDS.items():
        if isinstance(result, kind):
            return fragment(type(result).__name__, summary(result))
    from foldwise.report import results

    blocks: list[Block] = [*map(Text, result.reading)] if isinstance(result, Answer) else []
    if hasattr(result, "columns") and callable(result.columns):
        blocks.append(results.table("", result.columns(), _NOTEBOOK_ROWS, _NOTEBOOK_ROWS))
    return fragment(repr(result), blocks)
