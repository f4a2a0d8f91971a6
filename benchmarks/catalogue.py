"""The catalogue's figures: each form against its library, stepwise selection, code books, and every learner.

python benchmarks/catalogue.py speed
python benchmarks/catalogue.py effects TABLES
python benchmarks/catalogue.py ranks TABLES --out FOLDER [--most-rows 1000]
"""

import argparse
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.datasets import make_classification, make_friedman1, make_regression
from sklearn.feature_selection import SequentialFeatureSelector
from xgboost import XGBClassifier

import foldwise as fw
from foldwise.learners.code_books import climbed_book, random_book, row_distances, usual_length
from foldwise.learners.registry import catalogue
from foldwise.prepare.sample import Sample
from foldwise.selection.registry import Selector
from foldwise.splits.structure import Structure

ROWS = 10_000


def seconds(call, *arguments, repeat=3):
    return min(timeit.repeat(partial(call, *arguments), number=1, repeat=repeat))


def speed():
    libraries = [
        (20, svm.SVC()),
        (20, svm.SVC(kernel="poly")),
        (5, neighbors.KNeighborsClassifier(n_jobs=-1)),
        (20, neighbors.KNeighborsClassifier(n_jobs=-1)),
        (100, neighbors.KNeighborsClassifier(n_jobs=-1)),
        (20, linear_model.LogisticRegression()),
        (20, tree.DecisionTreeClassifier()),
        (20, ensemble.RandomForestClassifier(n_jobs=-1)),
        (20, neural_network.MLPClassifier(early_stopping=True)),
        (20, XGBClassifier()),
        (20, CatBoostClassifier(200, verbose=0, allow_writing_files=False)),
    ]
    for columns, model in libraries:
        X, y = make_classification(5000 + ROWS, columns, n_informative=3, flip_y=0.1, random_state=0)
        ours, new = fw.convert(model.fit(X[:5000], y[:5000])), X[5000:]
        same, ratio = (
            np.mean(ours.predict(new) == model.predict(new)),
            seconds(model.predict, new) / seconds(ours.predict, new),
        )
        name = f"{type(model).__name__} {getattr(model, 'kernel', '')}"
        print(f"{name:28} {columns:4} columns  {ratio:6.1f} times as fast, {same:.2%} alike")

    X, y = make_regression(2000, 50, n_informative=10, noise=20, random_state=0)
    table, rows = pd.DataFrame(X).add_prefix("x").assign(y=y / y.std()), np.arange(len(y))

    def select():
        task = fw.Task(table, "y")
        sample = Sample(task.schema, task.X, task.y, np.ones(len(y)), 0, Structure(rows), 0)
        return sorted(Selector("forward").rank(sample, bends=False)[:10])

    theirs = SequentialFeatureSelector(linear_model.Ridge(), n_features_to_select=10, n_jobs=-1)
    ratio = seconds(theirs.fit, X, y, repeat=2) / seconds(select)
    shared = len(set(select()) & set(theirs.get_support(indices=True)))
    print(f"forward selection of 10 from 50 columns: {ratio:.0f} times as fast, {shared} of 10 alike")


def effects(tables):
    for classes in (6, 10, 26):
        length = usual_length(classes)
        means = [
            np.mean(
                [
                    row_distances(make(classes, length, np.random.default_rng(seed))).min()
                    for seed in range(10)
                ]
            )
            for make in (climbed_book, random_book)
        ]
        print(f"{classes} classes, {length} columns: distance {means[0]:.1f} climbed, {means[1]:.1f} random")

    for name, shape in (("cnn", "8x8"), ("linear", None)):
        model = fw.fit(tables / "optdigits.train.parquet", "class", learners=name, shape=shape, trials=1)
        card = fw.evaluate(model, tables / "optdigits.test.parquet", metrics=["log_loss", "accuracy"])
        print(f"optdigits, {name}: {card['log_loss']}, {card['accuracy']}")

    X, y = make_friedman1(1500, noise=1, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    deep, stump = "tree(pruning=0, leaf_rows=1, smoothing=0)", "tree(depth=1, pruning=0)"
    for name in (deep, f"bagging({deep})", stump, f"adaboost({stump})"):
        print(name, fw.assess(table, "y", ask="bias-variance", learners=name, trials=1).bias_variance)


def ranks(tables, out, most_rows):
    listed = pd.read_csv(tables / "tables.csv")
    for task in ("classification", "regression"):
        chosen = listed[(listed.task == "regression") == (task == "regression")]
        frames = {
            row.name: (pd.read_parquet(tables / f"{row.name}.train.parquet"), row.target)
            for row in chosen.itertuples()
        }
        tasks = {
            name: fw.Task(frame.sample(min(len(frame), most_rows), random_state=0), target, task=task)
            for name, (frame, target) in frames.items()
        }
        special = ("cnn", "svm-gram", "svm-string")
        names = [name for name, each in catalogue().items() if task in each.tasks and name not in special]
        print(fw.benchmark(tasks, names, cv="holdout:0.3", out=out / task))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["speed", "effects", "ranks"])
    parser.add_argument("tables", type=Path, nargs="?")
    parser.add_argument("--out", type=Path, default=Path("catalogue"))
    parser.add_argument("--most-rows", type=int, default=1000)
    options = parser.parse_args()
    if options.part == "speed":
        speed()
    elif options.part == "effects":
        effects(options.tables)
    else:
        ranks(options.tables, options.out, options.most_rows)


if __name__ == "__main__":
    main()
