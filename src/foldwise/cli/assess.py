"""foldwise assess"""

import time as clock
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from foldwise.cli import options as o
from foldwise.cli.printing import number, print_findings, print_json, print_table, say, shell_word
from foldwise.cli.report import Report, check, save_plots, written

if TYPE_CHECKING:
    from foldwise.evaluation.assessment.answer import Answer
    from foldwise.workflows.assessment import Assessment

# Kept back from the budget for drawing the charts.
_PLOT_SECONDS, _REPORT_SECONDS = 3.0, 0.5


def assess(
    table: o.TableFile,
    target: o.Target,
    ask: Annotated[
        list[str] | None,
        Option(
            help="Some of rows, iterations, capacity, diagnosis (together: curves), bias-variance, "
            "individual and nested; all that apply by default.",
            metavar="A,B",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="Save the individual models here, as one model. Needs --group.", metavar="DIR"),
    ] = None,
    plots: o.Plots = None,
    report: Report = None,
    budget: o.Budget = None,
    trials: o.Trials = None,
    task: o.TaskKind = None,
    metric: o.Metric = None,
    group: o.Group = None,
    time: o.Time = None,
    weight: o.Weight = None,
    ignore: o.Ignore = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    cv: o.Cv = None,
    folds: o.FoldColumn = None,
    positive: o.Positive = None,
    costs: o.Costs = None,
    learners: o.Learners = None,
    search: o.Search = None,
    refit: o.Refit = False,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Draw learning curves, part bias from variance, and test the whole fit and individual models."""
    given, started = dict(locals()), clock.time()
    from dataclasses import replace

    from foldwise.trials.workers import Workers
    from foldwise.workflows.assess import assess_task
    from foldwise.workflows.fit import make_task
    from foldwise.workflows.plan import Plan
    from foldwise.workflows.progress import Display

    plan = Plan(**o.among(given, Plan.__dataclass_fields__))
    check(report, table)
    if (drawing := _PLOT_SECONDS * bool(plots) + _REPORT_SECONDS * bool(report)) and not trials:
        plan = replace(plan, budget=max(plan.seconds - drawing, 0.8 * plan.seconds))
    with Workers(jobs, cluster=cluster) as workers:
        made = make_task(table, target, o.among(given, o.ABOUT_TABLE))
        found = assess_task(made, plan, ask, workers, out, Display(plan, shown=True), started)
    if json:
        print_json(found.to_dict() | ({"out": str(out)} if found.model else {}))
    else:
        _print_assessment(found, out)
    if report is not None:
        written(found.report(report))
    if plots is not None and found.answers:
        save_plots(found.plots(), plots)
    if out is not None and not found.model and not found.interrupted:
        say(f"error: no model was saved in {out}: {found.unanswered['individual']}", stderr=True)
        raise Exit(2)
    if found.interrupted:
        raise Exit(130)


def _print_assessment(found: "Assessment", out: Path | None) -> None:
    better = "higher" if found.higher_is_better else "lower"
    say(f"Assessing the {found.task} of {found.target!r} by {found.metric} ({better} is better)", "bold")
    folds = f"Folds: {found.resampling}. " if found.resampling else ""
    say(f"{folds}Low and high are the ends of 95% intervals.")
    if found.findings:
        say()
        print_findings(found.findings)
    for answer in found.answers.values():
        say()
        _print_answer(answer)
    for name, reason in found.unanswered.items():
        say()
        say(f"No answer to {name!r}: {reason}", "yellow")
    say()
    if found.model:
        print_findings(
            each
            for each in found.model.findings
            if each.code in ("known_people_only", "individual_no_better")
        )
        say(f"Their report is {Path(out or '') / 'report.html'}")
        say(f"Saved the individual models. Next: foldwise predict {shell_word(out)} NEW_ROWS.csv")
    elif found.individual and found.individual.verdict == "individual":
        say("To save the individual models as one model, repeat this with --out DIR.")
    say(f"{'Stopped' if found.interrupted else 'Done'} after {found.seconds:.1f} s.")


def _print_answer(answer: "Answer") -> None:
    columns = answer.columns()
    cells = [
        [number(cell) if isinstance(cell, float) else str(cell) for cell in each] for each in columns.values()
    ]
    right = [place for place, each in enumerate(columns.values()) if not isinstance(each[0], str)]
    say(answer.title, "bold")
    print_table([name.replace("held_", "held ") for name in columns], zip(*cells, strict=True), right)
    for sentence in answer.reading:
        say(sentence)
