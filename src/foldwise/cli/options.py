"""Arguments and options that several commands share."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from foldwise.search.registry import AUTO, strategy_names

RUNS = Path("foldwise-runs")
#: The options that say what a table's columns are for, and how to read it.
ABOUT_TABLE = (
    *("task", "positive", "group", "time", "weight", "folds", "baseline"),
    *("ignore", "categorical", "numeric", "sheet", "dates", "decimal"),
)


def among(arguments: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Those of a command's `locals()` that were given. An option has the same name in Python."""
    return {name: value for name, value in arguments.items() if name in names and value is not None}


def apart_from(arguments: Mapping[str, Any], *own: str) -> dict[str, Any]:
    """All that were given, but for those that the command acts on itself."""
    return among(arguments, arguments.keys() - own)


def option(panel: str | None, text: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


TableFile = Annotated[
    str,
    Argument(
        metavar="TABLE", help="A CSV, TSV, xlsx, Parquet, JSON Lines or ARFF file, or - for standard input."
    ),
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `foldwise fit` wrote.")]
Target = Annotated[str, Option(help="The column to predict.", metavar="COL", show_default=False)]
Targets = Annotated[
    list[str],
    Option(
        "--target", help="The column to predict. Repeat it for several.", metavar="COL", show_default=False
    ),
]
OneTarget = Annotated[str | None, Option(help="Which target, if the model has several.", metavar="COL")]
Budget = Annotated[float | None, Option(help="Seconds for the whole job; 60 by default.", metavar="SECONDS")]
Trials = Annotated[
    int | None, Option(help="Try this many candidates instead, for a repeatable result.", metavar="N")
]
TaskKind = Annotated[
    str | None, Option(help="classification or regression; inferred by default.", metavar="T")
]
Metric = Annotated[
    str | None, Option(help="The goal, such as auc, f1 or mae; log_loss or rmse by default.", metavar="M")
]
Plots = Annotated[Path | None, Option(help="Save the charts in this folder, as PNG files.", metavar="DIR")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

Group = Annotated[str | None, option("Columns", "Rows that share this value are kept together.", "COL")]
Time = Annotated[str | None, option("Columns", "Always train on the past and score on the future.", "COL")]
Weight = Annotated[str | None, option("Columns", "How much each row counts.", "COL")]
Ignore = Annotated[list[str] | None, option("Columns", "Leave this column out. Repeatable.", "COL")]
Categorical = Annotated[
    list[str] | None, option("Columns", "Read this column as categories. Repeatable.", "COL")
]
Numeric = Annotated[list[str] | None, option("Columns", "Read this column as numbers. Repeatable.", "COL")]

Cv = Annotated[
    str | None,
    option(
        "Evaluation",
        "kfold:5, stratified:5, grouped:5, repeated:5,3, loo, holdout:0.2, train-validation-test:0.2, "
        "subsampling:10, bootstrap:20, .632+:20 or forward:6,gap=7.",
        "SCHEME",
    ),
]
FoldColumn = Annotated[str | None, option("Evaluation", "Take the folds from this column.", "COL")]
Test = Annotated[
    str | None, option("Evaluation", "Score this file once, after every choice is made.", "TABLE")
]
Baseline = Annotated[
    str | None, option("Evaluation", "Score your own predictions, in this column, beside ours.", "COL")
]
Positive = Annotated[
    str | None, option("Evaluation", "The positive class; the yes-like or rarer one by default.", "LABEL")
]
Costs = Annotated[
    str | None, option("Evaluation", "Set the threshold from the cost of each mistake.", "fp=1,fn=5")
]

Learners = Annotated[
    str | None,
    option("Search", "Try only these of `foldwise learners`, or all the `interpretable` ones.", "A,B"),
]
Search = Annotated[
    str | None, option("Search", f"{AUTO}, the default, or one of {', '.join(strategy_names())}.", "NAME")
]
WarmStart = Annotated[
    Path | None, option("Search", "Begin with the best candidates of an earlier run.", "RUN")
]
Replay = Annotated[
    Path | None, option("Search", "Rebuild an earlier run's model exactly, from the same table.", "RUN")
]
Select = Annotated[
    str | None,
    option(
        "Search",
        "Keep few columns, by pearson, mutual-information, forward, backward or lasso; lasso:5 keeps five.",
        "S",
    ),
]
Combine = Annotated[str | None, option("Search", "blend, the default, or best, vote or stack.", "HOW")]
Chain = Annotated[
    bool, option("Search", "Let each target's model read the targets before it.", None, "--chain")
]
Shape = Annotated[str | None, option("Search", "Rows are images or signals of this shape, for cnn.", "8x8")]
Refit = Annotated[
    bool, option("Search", "Retrain the blend on all rows, for a smaller and faster model.", None, "--refit")
]

Sheet = Annotated[str | None, option("Reading", "The sheet of a workbook.", "NAME")]
Dates = Annotated[
    str | None, option("Reading", "day-first or month-first, where the file does not show which.", "ORDER")
]
Decimal = Annotated[
    str | None, option("Reading", "point or comma, where the file does not show which.", "MARK")
]

Jobs = Annotated[int | None, option("Running", "Worker processes; one for each core by default.", "N")]
Memory = Annotated[
    str | None, option("Running", "The most memory to use, as 8GB; 60% of this machine's by default.", "SIZE")
]
Cluster = Annotated[
    str | None,
    option("Running", "Train on the workers of this Dask scheduler, as tcp://HOST:8786.", "ADDRESS"),
]
Seed = Annotated[int, option("Running", "The seed of all randomness; 0 by default.", "N")]
