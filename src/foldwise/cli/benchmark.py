"""foldwise benchmark"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from foldwise.cli import options as o
from foldwise.cli.compare import Alpha, Control, Rope
from foldwise.cli.printing import print_json, print_table, say, shell_word
from foldwise.cli.report import Report, check, written

if TYPE_CHECKING:
    from foldwise.workflows.experiment.result import Benchmark

_LEARNERS = "Catalogue names, baseline, auto for all of fit, or your own as [NAME=]module:object."
_CV = "10 folds by default. Also repeated:10,3, holdout:0.2, subsampling:10, bootstrap:20 or forward:6."
# Findings that put the scores themselves in doubt. The rest are in the JSON.
_GRAVE = ("leak", "groups", "time_order", "stray_values")


def benchmark(
    tables: Annotated[
        list[str], Argument(metavar="TABLE...", help="Tables, or one TOML file that lists them.")
    ],
    target: Annotated[str | None, Option(help="The column to predict in every table.", metavar="COL")] = None,
    learners: Annotated[str | None, Option(help=_LEARNERS, metavar="A,B,C")] = None,
    out: Annotated[
        Path | None,
        Option(help=f"Where to keep the fits and results; in {o.RUNS} by default.", metavar="DIR"),
    ] = None,
    report: Report = None,
    metric: o.Metric = None,
    task: o.TaskKind = None,
    budget: Annotated[
        float | None, Option(help="Seconds for auto on each fold; 60 by default.", metavar="SECONDS")
    ] = None,
    trials: Annotated[
        int | None, Option(help="Candidates for auto on each fold instead.", metavar="N")
    ] = None,
    time_limit: Annotated[
        float | None, Option(help="A longer fit counts as failed.", metavar="SECONDS")
    ] = None,
    group: o.Group = None,
    time: o.Time = None,
    weight: o.Weight = None,
    ignore: o.Ignore = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    cv: Annotated[str | None, o.option("Evaluation", _CV, "SCHEME")] = None,
    folds: o.FoldColumn = None,
    positive: o.Positive = None,
    costs: o.Costs = None,
    control: Control = None,
    alpha: Alpha = 0.05,
    rope: Rope = None,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    seed: Annotated[int | None, o.option("Running", "The seed of all randomness; 0 by default.", "N")] = None,
    json: o.Json = False,
) -> None:
    """Run learners against tables on shared splits, and say which differ."""
    options = o.apart_from(
        locals(), "tables", "report", "json", "control", "alpha", "rope", "jobs", "cluster"
    )
    from foldwise.cli.verdict import print_verdict
    from foldwise.errors import FoldwiseError
    from foldwise.evaluation.comparison.pairs import Question
    from foldwise.workflows.benchmark import run_experiment
    from foldwise.workflows.experiment.description import describe, is_experiment_file

    question, experiment = Question(None, control, alpha, rope), describe(tables, options)
    check(report, *tables, *(each.source for each in experiment.tables))
    name = Path(tables[0]).stem if is_experiment_file(tables[0]) else "benchmark"
    folder = Path(experiment.out or o.RUNS / name).expanduser()
    try:
        result = run_experiment(
            replace(experiment, out=folder), jobs, progress=True, control=control, cluster=cluster
        )
    except KeyboardInterrupt:
        say(f"Stopped. The finished fits are in {folder}, and the same command carries on.", stderr=True)
        raise Exit(130) from None

    verdict, excuse = None, None
    try:
        verdict = result.judged(question)
    except FoldwiseError as error:
        excuse = str(error)
    if json:
        judged = {"comparison": verdict and verdict.to_dict(), "no_comparison": excuse}
        print_json(result.to_dict() | judged | {"out": str(folder)})
    else:
        _print_result(result)
        say()
        print_verdict(verdict) if verdict else say(f"No verdict: {excuse}", "yellow")
    if verdict:
        verdict.save(folder)
    if not json:
        say()
        saved = "scores, predictions and verdict" if verdict else "scores and predictions"
        say(f"Saved the {saved} in {folder}.")
        say(f"For other tests: foldwise compare {shell_word(folder)} --help")
    if report is not None:
        from foldwise.report.render import write

        written(write(result.page(question), report))
    if len(result.failures) == len(result.learners) * len(result.tables):
        raise FoldwiseError("every learner failed on every table. The errors are listed above.")


def _print_result(result: "Benchmark") -> None:
    from foldwise.cli.verdict import print_grid
    from foldwise.evaluation.comparison.exports import score_grid

    schemes = list(dict.fromkeys(table.resampling for table in result.tables))
    say(f"Mean held-out scores, from {'; '.join(schemes)}", "bold")
    grid = score_grid(result.means)
    grid.rows.append(["seconds to fit", "", *(f"{seconds:.1f}" for seconds in result.fit_seconds.values())])
    print_grid(grid)
    if result.failures:
        say()
        rows = [[f["learner"], f["dataset"], str(f["folds"]), f["error"]] for f in result.failures]
        print_table(["failed", "on", "folds", "first error"], rows, [2])
    findings = [
        f"In {table.name}, {finding.code}: {finding}"
        for table in result.tables
        for finding in table.findings
        if finding.code in _GRAVE
    ]
    if findings or result.notes:
        say()
    for note in (*findings, *result.notes):
        say(note, "yellow")
