"""What `assess` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from foldwise.charts.style import Columns
from foldwise.data.findings import Finding
from foldwise.evaluation.assessment.answer import Answer
from foldwise.evaluation.assessment.bias_variance import BiasVariance
from foldwise.evaluation.assessment.diagnosis import Diagnosis
from foldwise.evaluation.assessment.individual import Individual
from foldwise.evaluation.assessment.learning_curve import LearningCurve
from foldwise.evaluation.assessment.nested import Nested
from foldwise.metrics.tabular import Tabular
from foldwise.model.individual import IndividualModel
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt

    from foldwise.report.parts import Page


@dataclass(frozen=True)
class Context:
    """What a page needs to tell names, which it may show, from cells and rare classes."""

    table: str
    columns: Sequence[str]
    classes: Sequence[Any]
    class_rows: Sequence[int]


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Tabular):
    """An answer for each question that was asked, or else the reason in `unanswered`.

    `model` holds the individual models, where they were saved.
    """

    target: str
    task: str
    metric: str
    higher_is_better: bool
    resampling: str | None
    findings: tuple[Finding, ...]
    unanswered: dict[str, str]
    interrupted: bool
    seconds: float
    context: Context
    diagnosis: Diagnosis | None = None
    rows: LearningCurve | None = None
    iterations: LearningCurve | None = None
    capacity: LearningCurve | None = None
    bias_variance: BiasVariance | None = None
    individual: Individual | None = None
    nested: Nested | None = None
    model: IndividualModel | None = None

    @property
    def answers(self) -> dict[str, Answer]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Answer)}

    def columns(self) -> Columns:
        answers = self.answers.values()
        return {
            "question": list(self.answers),
            "verdict": [answer.verdict for answer in answers],
            "reading": [" ".join(answer.reading) for answer in answers],
        }

    def to_dict(self) -> dict[str, Any]:
        """What `foldwise assess --json` prints."""
        given = [name for name, part in vars(self).items() if part is not None and part is not self.context]
        return picked(self, *given)

    def plots(self) -> dict[str, "alt.LayerChart"]:
        return {name: answer.plot() for name, answer in self.answers.items()}

    def plot(self) -> "alt.ConcatChart":
        """Every answer's chart, two to a row."""
        import altair as alt

        return alt.concat(*self.plots().values(), columns=2, spacing=40).resolve_scale(color="independent")

    def page(self) -> "Page":
        from foldwise.workflows.pages import assessment_page

        return assessment_page(self)

    def __repr__(self) -> str:
        verdicts = [f"{name}: {answer.verdict}" for name, answer in self.answers.items()]
        verdicts += [f"{name}: unanswered" for name in self.unanswered]
        return f"Assessment({self.target!r}, {', '.join(verdicts)})"
