"""foldwise demo"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from foldwise.cli import options as o
from foldwise.cli.fit import fit_and_print


def demo(
    out: Annotated[Path, Option(help="The run folder.", metavar="DIR")] = o.RUNS / "demo",
    budget: Annotated[float, Option(help="Seconds for the fit.", metavar="SECONDS")] = 10,
    json: o.Json = False,
) -> None:
    """Do the whole job on the Wisconsin breast cancer table that comes with scikit-learn."""
    from sklearn.datasets import load_breast_cancer

    print("Predicting the diagnosis of breast tumours from 30 measurements of their cells.", file=sys.stderr)
    bunch = load_breast_cancer()
    table = dict(zip(bunch.feature_names.tolist(), bunch.data.T, strict=True))
    table["diagnosis"] = bunch.target_names[bunch.target]
    fit_and_print(table, ["diagnosis"], {"out": out, "budget": budget, "json": json})
