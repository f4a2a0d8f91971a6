"""The catalogue's figures: each form against its library, stepwise selection, code books, and every learner.

python benchmarks/catalogue.py speed
python benchmarks/catalogue.py effects TABLES
python benchmarks/catalogue.py noise [--repeats 60]
python benchmarks/catalogue.py ranks TABLES --out FOLDER [--most-rows 500] [--jobs N]
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.datasets import make_classification, make_friedman1, make_regression
from sklearn.feature_selection import SequentialFeatureSelector
from xgboost import XGBClassifier

import foldwise as fw
from foldwise.charts.files import save_charts
from foldwise.forms.convolution import Convolution, Filters
from foldwise.forms.network import Network
from foldwise.kernels import in_chunks
from foldwise.learners.code_books import climbed_book, random_book, row_distances, usual_length
from foldwise.learners.registry import catalogue
from foldwise.prepare.sample import Sample
from foldwise.selection.registry import METHODS, Selector
from foldwise.splits.structure import Structure

ROWS, BATCHES = 10_000, 6
ONCE = {"trials": 1, "jobs": 1}


def seconds(call, *arguments, repeat=3):
    return min(timeit.repeat(partial(call, *arguments), number=1, repeat=repeat))


def race(name, theirs, ours, X):
    """Each batch is predicted once, since a processor learns the branches of rows that it sees again."""
    (first, *batches), times = np.split(X, BATCHES), []
    same = np.mean(ours(first) == theirs(first))
    for predict in theirs, ours:
        time.sleep(0.2)  # until the other's idle threads stop spinning
        times.append(np.median([seconds(predict, batch, repeat=1) for batch in batches]))
    print(
        f"{name:28} {X.shape[1]:4} columns {1e3 * times[0]:8.2f} ms {1e3 * times[1]:8.2f} ms "
        f"{times[0] / times[1]:6.1f} times as fast, {same:.2%} alike"
    )


def race_convolution():
    """The layers that `cnn` gives an 8 x 8 image. Their weights do not affect the time."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    first, second = nn.Conv2d(1, 16, 3, padding=1), nn.Conv2d(16, 32, 3, padding=1)
    hidden, last = nn.Linear(512, 64), nn.Linear(64, 10, bias=False)
    below = nn.Sequential(first, nn.ReLU(), second, nn.MaxPool2d(2), nn.ReLU())
    below, above = below.to(memory_format=torch.channels_last), nn.Sequential(hidden, nn.ReLU(), last)

    def theirs(X):
        with torch.inference_mode():
            batches = torch.tensor(X, dtype=torch.float32).reshape(-1, 1, 8, 8).split(256)
            scores = [above(below(batch).permute(0, 2, 3, 1).flatten(1)) for batch in batches]
            return torch.cat(scores).argmax(1).numpy()

    def array(tensor):
        return tensor.detach().contiguous().numpy()

    filters = tuple(
        Filters(array(layer.weight.permute(2, 3, 1, 0)), array(layer.bias), pool)
        for layer, pool in ((first, (1, 1)), (second, (2, 2)))
    )
    weights = [array(hidden.weight.T), array(last.weight.T)]
    head = Network.of(weights, [array(hidden.bias), np.zeros(10, np.float32)], "relu")
    form = Convolution((1, 8, 8), False, np.zeros(1), np.ones(1), filters, head)
    X = np.random.default_rng(0).normal(size=(BATCHES * ROWS, 64))
    race("PyTorch", theirs, lambda X: in_chunks(form.predict, X).argmax(axis=1), X)


def speed():
    libraries = [
        (20, svm.SVC()),
        (20, svm.SVC(kernel="poly")),
        (5, neighbors.KNeighborsClassifier(n_jobs=-1)),
        (20, neighbors.KNeighborsClassifier(n_jobs=-1)),
        (100, neighbors.KNeighborsClassifier(n_jobs=-1)),
        (20, linear_model.LogisticRegression()),
        (20, tree.DecisionTreeClassifier(random_state=0)),
        (20, ensemble.RandomForestClassifier(n_jobs=-1, random_state=0)),
        (20, neural_network.MLPClassifier(early_stopping=True, random_state=0)),
        (20, LGBMClassifier(verbose=-1)),
        (20, XGBClassifier()),
        (20, CatBoostClassifier(200, verbose=0, allow_writing_files=False)),
    ]
    for columns, model in libraries:
        X, y = make_classification(
            5000 + BATCHES * ROWS, columns, n_informative=3, flip_y=0.1, random_state=0
        )
        name = f"{type(model).__name__} {getattr(model, 'kernel', '')}"
        race(name, model.predict, fw.convert(model.fit(X[:5000], y[:5000])).predict, X[5000:])
    race_convolution()

    X, y = make_regression(2000, 50, n_informative=10, noise=20, random_state=0)
    table, rows = pd.DataFrame(X).add_prefix("x").assign(y=y / y.std()), np.arange(len(y))

    def select():
        task = fw.Task(table, "y")
        sample = Sample(task.schema, task.X, task.y, np.ones(len(y)), 0, Structure(rows), 0)
        return sorted(Selector("forward").rank(sample, bends=False)[:10])

    theirs = SequentialFeatureSelector(linear_model.Ridge(), n_features_to_select=10, n_jobs=-1)
    times = seconds(theirs.fit, X, y, repeat=2), seconds(select)
    shared = len(set(select()) & set(theirs.get_support(indices=True)))
    print(
        f"forward selection of 10 from 50 columns: {times[0]:.2f} s, {times[1]:.4f} s, {shared} of 10 alike"
    )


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
        model = fw.fit(tables / "optdigits.train.parquet", "class", learners=name, shape=shape, **ONCE)
        card = fw.evaluate(model, tables / "optdigits.test.parquet", metric=["log_loss", "accuracy"])
        print(f"optdigits, {name}: {card['log_loss']}, {card['accuracy']}")

    X, y = make_friedman1(1500, noise=1, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    deep, stump = "tree(pruning=0, leaf_rows=1, smoothing=0)", "tree(depth=1, pruning=0)"
    for name in (deep, f"bagging({deep})", stump, f"adaboost({stump})"):
        found = fw.assess(table, "y", ask="bias-variance", learners=name, cv=3, **ONCE).bias_variance
        print(name, *(f"{part}: {found.losses['squared'][part]}" for part in ("variance", "bias + noise")))


def noise(repeats):
    """Labels that are coin tosses, so that any honest AUC is a half."""
    found = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(100, 100))).add_prefix("x").assign(y=rng.integers(2, size=100))
        options = {"learners": "linear", "metric": "auc", "cv": 5, "jobs": 1, "seed": seed}
        # Nine candidates try every number of columns, so the choice among those is tested too.
        models = {method: fw.fit(table, "y", select=method, trials=9, **options) for method in METHODS}
        before = table[table.corrwith(table.y).abs().nlargest(11).index]
        models["10 chosen beforehand"] = fw.fit(before, "y", trials=1, **options)
        found += [(name, each.estimate.value, each.estimate.low > 0.5) for name, each in models.items()]
    found = pd.DataFrame(found, columns=["method", "auc", "above_chance"]).groupby("method", sort=False)
    print(found.agg({"auc": ["mean", "sem"], "above_chance": "sum"}).round(3))


def ranks(tables, out, most_rows, jobs):
    """Each learner trains on at most `most_rows` rows, and is scored on up to twice as many others."""
    listed = pd.read_csv(tables / "tables.csv")
    for task in ("classification", "regression"):
        sampled = {}
        for row in listed[(listed.task == "regression") == (task == "regression")].itertuples():
            parts = (pd.read_parquet(tables / f"{row.name}.{part}.parquet") for part in ("train", "test"))
            frame = pd.concat(parts, ignore_index=True)
            frame = frame.sample(min(len(frame), 3 * most_rows), random_state=0)
            held_out = max(0.3, 1 - most_rows / len(frame))
            sampled[row.name] = {"table": frame, "target": row.target, "cv": f"holdout:{held_out:.4f}"}
        special = ("cnn", "svm-gram", "svm-string")
        names = [name for name, each in catalogue().items() if task in each.tasks and name not in special]
        result = fw.benchmark(sampled, names, task=task, out=out / task, jobs=jobs)
        print(result.verdict, result.verdict.mean_ranks.round(1), result.failures, sep="\n")
        save_charts({f"ranks-{task}": result.verdict.plot()}, out)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["speed", "effects", "noise", "ranks"])
    parser.add_argument("tables", type=Path, nargs="?")
    parser.add_argument("--out", type=Path, default=Path("catalogue"))
    parser.add_argument("--most-rows", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=60)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if options.part == "speed":
        speed()
    elif options.part == "effects":
        effects(options.tables)
    elif options.part == "noise":
        noise(options.repeats)
    else:
        ranks(options.tables, options.out, options.most_rows, options.jobs)


if __name__ == "__main__":
    main()
