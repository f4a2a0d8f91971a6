"""The pages of the results that are put together in this package."""

from dataclasses import replace
from typing import TYPE_CHECKING

from foldwise.data.findings import counted
from foldwise.errors import FoldwiseError
from foldwise.evaluation.comparison.exports import score_grid
from foldwise.evaluation.comparison.pairs import Question
from foldwise.model.model import Model
from foldwise.report import comparison, learned, soundness
from foldwise.report.fit_page import discretion_for
from foldwise.report.parts import Banner, Block, Facts, Listing, Missing, Page, Section, Text
from foldwise.report.privacy import Discretion
from foldwise.report.results import shown
from foldwise.report.words import glossed, quoted, several

if TYPE_CHECKING:
    from foldwise.workflows.assessment import Assessment
    from foldwise.workflows.experiment.result import Benchmark
    from foldwise.workflows.explain import Explained

_ASKED = {
    "diagnosis": ("Fit", "Is the learner too simple, or too flexible?"),
    "rows": ("Rows", "Would more rows help?"),
    "iterations": ("Training", "Would longer training help?"),
    "capacity": ("Size", "Would a larger or smaller model help?"),
    "bias_variance": ("Error", "Where does the error come from?"),
    "individual": ("People", "Does a model for each person help?"),
    "nested": ("Whole fit", "How well does the whole fit do?"),
}
_EXPLAINED = {
    "importance": "Which columns matter?",
    "anova": "How much does each column account for?",
    "interactions": "Which columns act together?",
    "surrogate": "Can it be put in a few rules?",
    "boundary": "Where does its answer change?",
    "pimp": "Which columns matter beyond luck?",
    "shap": "Why did this row get its prediction?",
    "lime": "What moves the prediction near this row?",
}


def assessment_page(found: "Assessment") -> Page:
    about = found.context
    discretion = Discretion.of([about.table, *about.columns], about.classes, about.class_rows)
    name, meaning = glossed(found.metric)
    way = "Higher" if found.higher_is_better else "Lower"
    gist = {_ASKED[key][1]: discretion.text(each.reading[0]) for key, each in found.answers.items()}
    key_line = (
        f"Scores are by {name.lower()}. {meaning} {way} is better. “Held out” rows were not trained on."
    )
    urgent = [each for each in found.findings if each.code == "leak"]
    first = [*soundness.notices(urgent, discretion), Facts(gist), Text(key_line, "aside")]
    sections = [Section("In short", "What was found?", first)]
    if found.findings:
        sections.append(Section("Data", soundness.QUESTION, soundness.notices(found.findings, discretion)))
    for key, (word, question) in _ASKED.items():
        if key in found.answers:
            sections.append(Section(word, question, list(shown(found.answers[key], discretion))))
        elif reason := found.unanswered.get(key):
            why = discretion.text(reason[0].upper() + reason[1:])
            sections.append(Section(word, question, [Missing("No answer", why)]))
    return Page(
        f"Assessing the prediction of {found.target}", list(filter(None, [found.resampling])), sections
    )


def benchmark_page(result: "Benchmark", question: Question) -> Page:
    names = [*result.learners, *(table.name for table in result.tables)]
    discretion = Discretion(names)
    try:
        sections = comparison.sections(result.judged(question))
    except FoldwiseError as error:
        scores = comparison.listing("Scores", score_grid(result.means))
        why = discretion.text(str(error)[0].upper() + str(error)[1:])
        sections = [Section("Verdict", comparison.QUESTION, [Missing("No verdict", why), scores])]
    if leaking := [quoted(t.name) for t in result.tables if any(each.code == "leak" for each in t.findings)]:
        doubt = Banner(
            "stop", "A column may give the answer away", f"The scores on {several(leaking)} may be too good."
        )
        sections[0] = replace(sections[0], blocks=[doubt, *sections[0].blocks])
    data: list[Block] = []
    for table in (table for table in result.tables if table.findings):
        known = [*names, table.target.name, *(name for each in table.findings for name in each.columns)]
        own = Discretion.of(known, table.target.classes, table.class_rows)
        data += [Text(table.name, "heading"), *soundness.notices(table.findings, own)]
    times = [(name, f"{seconds:.1f}") for name, seconds in result.fit_seconds.items()]
    tables = [(t.name, t.target.name, glossed(t.metric)[0], t.resampling) for t in result.tables]
    failures = [
        (f["learner"], f["dataset"], str(f["folds"]), discretion.text(f["error"])) for f in result.failures
    ]
    run: list[Block] = [
        Listing("Tables", ["Table", "Target", "Measure", "Rows held back by"], tables),
        Listing("Time to train, over all tables and folds", ["Learner", "Seconds"], times, [1]),
        Listing("Failures", ["Learner", "Table", "Folds", "First error"], failures, [2])
        if failures
        else Text("No fit failed.", "aside"),
        *(Text(discretion.text(note), "aside") for note in result.notes),
    ]
    sections += [
        Section(
            "Data", soundness.QUESTION, data or [Text("The checks of the tables found nothing.", "lead")]
        ),
        Section("Run", "What was run?", run),
    ]
    title = f"Benchmark of {counted(len(result.learners), 'learner')}"
    return Page(title, [counted(len(result.tables), "table")], sections)


def explained_page(explained: "Explained", model: Model) -> Page:
    discretion, sections = discretion_for(model), []
    for method, result in explained.results.items():
        if isinstance(result, dict):
            blocks = [learned.effects(result, discretion)]
            word = "Effects" if method == "effects" else method.upper()
            question = (
                "How does each column move the prediction" + f", by {word}" * (method != "effects") + "?"
            )
            sections.append(Section(word, question, blocks))
        else:
            word = method.upper() if method in ("anova", "pimp", "shap", "lime") else method.capitalize()
            sections.append(Section(word, _EXPLAINED.get(method, word), list(shown(result, discretion))))
    sections[0] = replace(sections[0], blocks=[learned.NOT_CAUSES, *sections[0].blocks])
    if explained.findings:
        sections.append(
            Section("Data", soundness.QUESTION, soundness.notices(explained.findings, discretion))
        )
    about = [f"Row {explained.row['row']:,}"] if explained.row else []
    return Page(f"Explaining the prediction of {model.target.name}", about, sections)
