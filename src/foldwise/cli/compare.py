"""foldwise compare"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foldwise.cli import options as o
from foldwise.cli.options import option
from foldwise.cli.printing import print_json, say
from foldwise.cli.report import Report, check, written

_TEST, _TABLE, _ROWS = "The test", "A table of scores", "Predictions for one test set"
_OUTPUTS = "out", "markdown", "latex", "report", "json"
_TESTS = (
    "Instead of the default: wilcoxon, sign, nemenyi, bonferroni-dunn, corrected-t, paired-t, 5x2cv, "
    "5x2cv-f, mcnemar, mcnemar-chi2 or delong."
)
Control = Annotated[str | None, option(_TEST, "Test only this learner against each of the others.", "NAME")]
Alpha = Annotated[float, option(_TEST, "The chance of a false difference; 0.05 by default.", "A")]
Rope = Annotated[
    float | None, option(_TEST, "The largest difference that does not matter. Adds a Bayesian test.", "D")
]


def compare(
    scores: Annotated[
        str, Argument(metavar="SCORES", help="A benchmark's folder, or a wide or long table of scores.")
    ],
    higher_is_better: Annotated[bool, Option("--higher-is-better", help="As for accuracy or AUC.")] = False,
    lower_is_better: Annotated[bool, Option("--lower-is-better", help="As for a loss or an error.")] = False,
    learners: Annotated[str | None, Option(help="Compare only these.", metavar="A,B")] = None,
    metric: Annotated[str | None, Option(help="The measure to compare on.", metavar="M")] = None,
    out: Annotated[
        Path | None, Option(help="Save the diagram, and tables as Markdown, LaTeX and CSV.", metavar="DIR")
    ] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the result as Markdown.")] = False,
    latex: Annotated[bool, Option("--latex", help="Print the result as LaTeX.")] = False,
    report: Report = None,
    json: o.Json = False,
    test: Annotated[str | None, option(_TEST, _TESTS, "NAME")] = None,
    control: Control = None,
    alpha: Alpha = 0.05,
    rope: Rope = None,
    relative: Annotated[
        bool | None,
        option(_TEST, "Take differences as shares of the scores, or not.", None, "--relative/--absolute"),
    ] = None,
    missing: Annotated[
        str | None, option(_TEST, "worst ranks a gap last; drop leaves its data set out.", "RULE")
    ] = None,
    dataset: Annotated[str | None, option(_TABLE, "The column that names the data sets.", "COL")] = None,
    learner: Annotated[str | None, option(_TABLE, "The column that names the learners.", "COL")] = None,
    score: Annotated[str | None, option(_TABLE, "The column of scores in a long table.", "COL")] = None,
    fold: Annotated[str | None, option(_TABLE, "The column that names the folds.", "COL")] = None,
    test_share: Annotated[
        float | None, option(_TABLE, "The share of rows that each split held out.", "S")
    ] = None,
    target: Annotated[
        str | None, option(_ROWS, "The outcomes. Every other column is a learner.", "COL")
    ] = None,
    task: Annotated[
        str | None, option(_ROWS, "classification or regression; inferred by default.", "T")
    ] = None,
    positive: Annotated[
        str | None, option(_ROWS, "The class that the probabilities are of.", "LABEL")
    ] = None,
    group: Annotated[str | None, option(_ROWS, "The test counts these groups, not rows.", "COL")] = None,
    time: Annotated[
        str | None, option(_ROWS, "The test counts blocks of this time, not rows.", "COL")
    ] = None,
    weight: Annotated[str | None, option(_ROWS, "How much each row counts.", "COL")] = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    seed: o.Seed = 0,
) -> None:
    """Say which learners differ, by the test that suits how they were scored."""
    options = o.apart_from(locals(), "scores", "higher_is_better", "lower_is_better", *_OUTPUTS)
    from foldwise.cli.verdict import print_verdict
    from foldwise.data.writing import refuse_overwrite
    from foldwise.errors import FoldwiseError
    from foldwise.evaluation.comparison.exports import FILES
    from foldwise.workflows import compare as workflow

    if higher_is_better and lower_is_better:
        raise FoldwiseError("give only one of --higher-is-better and --lower-is-better.")
    if markdown + latex + json > 1:
        raise FoldwiseError("give only one of --markdown, --latex and --json. --out saves them all.")
    check(report, scores)
    for name in FILES if out else ():
        refuse_overwrite(Path(out or "").expanduser() / name, scores)
    direction = higher_is_better if higher_is_better or lower_is_better else None
    verdict = workflow.compare(scores, higher_is_better=direction, **options)
    # Files first, since a reader of the output, such as `head`, may leave before it ends.
    page, saved = report and verdict.report(report), out and verdict.save(out)
    if json:
        print_json(verdict.to_dict())
    elif markdown or latex:
        print(verdict.latex() if latex else verdict.markdown(), end="")
    else:
        print_verdict(verdict)
    if page:
        written(page)
    if saved:
        say(f"Saved {', '.join(path.name for path in saved)} in {out}.", stderr=True)
