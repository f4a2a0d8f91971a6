"""How far `predict --reasons` is from the Shapley values that `explain --row` gives.

python benchmarks/reasons.py TUNING_TABLES [--tables titanic,wage,...] [--rows 40]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw
from foldwise.explain.fields import fields_of
from foldwise.explain.reasons import Reasons
from foldwise.explain.shapley import shapley
from foldwise.explain.subject import of_model

TRIALS, ORDERS, TOP = 6, 1200, 3


def roughness(model: fw.Model, rows: pd.DataFrame) -> dict[str, float]:
    X, line = model.schema.encode(rows), np.arange(len(rows))[:, None]
    values, fields = model.values(X), fields_of(model.schema)
    rough = Reasons(model, TOP).parts(X, values)
    close = shapley(of_model(model), fields, X, model.explanation.typical, "prediction", ORDERS, 1).values
    if close.ndim == 3:
        close = close[line[:, 0], :, model.rule.decide(values)]
    given, true = (np.argsort(-np.abs(parts))[:, :TOP] for parts in (rough, close))
    errors = np.abs(rough[line, given] / close[line, given] - 1)
    return {
        "columns": len(fields),
        "same first": np.mean(given[:, 0] == true[:, 0]),
        "in the true three": np.mean((given[:, :, None] == true[:, None]).any(axis=2)),
        "same sign": np.mean(rough[line, given] * close[line, given] > 0),
        "median error": np.median(errors),
        "90th percentile": np.quantile(errors, 0.9),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default="titanic,wage,contraceptive,juice,attrition")
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--runs", type=Path, default=Path("foldwise-runs"), help="where the blends are kept")
    options = parser.parse_args()
    targets, lines = pd.read_csv(options.folder / "tables.csv", index_col="name").target, {}
    for name in options.tables.split(","):
        run, train = options.runs / f"reasons-{name}", options.folder / f"{name}.train.parquet"
        model = fw.load(run) if run.exists() else fw.fit(train, targets[name], trials=TRIALS, jobs=1, out=run)
        rows = pd.read_parquet(options.folder / f"{name}.test.parquet").sample(options.rows, random_state=0)
        lines[name] = roughness(model, rows)
    print(pd.DataFrame(lines).T.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
