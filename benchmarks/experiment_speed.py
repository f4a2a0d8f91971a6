"""Time `foldwise.benchmark` against a loop over `cross_validate`: 5 learners, 10 tables, 10 folds.

    python benchmarks/experiment_speed.py FOLDER [--field catalogue] [--runners loop,parallel,foldwise]

FOLDER holds tables.csv (name, target, task) and NAME.train.parquet for each table. Each runner is a fresh
process, timed from start to exit, and all use the same folds. foldwise also audits the tables and saves.

By default the same five scikit-learn estimators run on both sides, so only the harness differs. With
`--field catalogue`, foldwise runs its own learners, and the loop the nearest in scikit-learn and LightGBM.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

TABLES = "australian,pima,titanic,german,attrition,chess,contraceptive,wage,college,sacramento"
CATALOGUE = ["baseline", "linear", "lightgbm", "mlp", "extra-trees"]
FOLDS = 10


def estimators(classes):
    from sklearn import ensemble, linear_model, naive_bayes, neighbors, tree

    if classes:
        return {
            "linear": linear_model.LogisticRegression(),
            "bayes": naive_bayes.GaussianNB(),
            "neighbours": neighbors.KNeighborsClassifier(25),
            "tree": tree.DecisionTreeClassifier(min_samples_leaf=20, random_state=0),
            "forest": ensemble.RandomForestClassifier(min_samples_leaf=3, random_state=0),
        }
    return {
        "linear": linear_model.Ridge(),
        "bayes": linear_model.BayesianRidge(),
        "neighbours": neighbors.KNeighborsRegressor(25),
        "tree": tree.DecisionTreeRegressor(min_samples_leaf=20, random_state=0),
        "forest": ensemble.RandomForestRegressor(min_samples_leaf=3, max_features=1 / 3, random_state=0),
    }


def like_the_catalogue(classes, threads):
    """The same sizes and rates. The network is spared the second fit that foldwise makes after stopping."""
    import lightgbm
    from sklearn import base, compose, dummy, ensemble, linear_model, model_selection, neural_network
    from sklearn.preprocessing import StandardScaler

    class StoppedAndRefitted(base.ClassifierMixin if classes else base.RegressorMixin, base.BaseEstimator):
        def fit(self, X, y):
            booster = (lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor)(
                n_estimators=5000, learning_rate=0.04, num_leaves=24, min_child_samples=15, reg_lambda=1
            ).set_params(
                subsample=0.8, subsample_freq=1, feature_fraction_bynode=0.5, verbosity=-1, n_jobs=threads
            )
            X_fit, X_check, y_fit, y_check = model_selection.train_test_split(
                X, y, test_size=0.2, random_state=0
            )
            stop = lightgbm.early_stopping(32, verbose=False)
            booster.fit(X_fit, y_fit, eval_set=[(X_check, y_check)], callbacks=[stop])
            self.booster_ = booster.set_params(n_estimators=booster.best_iteration_).fit(X, y)
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return self.booster_.predict(X)

        def predict_proba(self, X):
            return self.booster_.predict_proba(X)

    inner, path = (
        model_selection.ShuffleSplit(1, test_size=0.2, random_state=0),
        10 ** np.arange(-3.5, 4, 0.5),
    )
    net = {"hidden_layer_sizes": (128, 128), "max_iter": 60, "batch_size": 32, "learning_rate_init": 0.001}
    net |= {"early_stopping": True, "validation_fraction": 0.2, "random_state": 0}
    trees = {"n_estimators": 80, "max_features": 0.6, "min_samples_leaf": 2, "random_state": 0}
    if classes:
        options = {"scoring": "neg_log_loss", "l1_ratios": (0,), "use_legacy_attributes": False}
        blind, linear = (
            dummy.DummyClassifier(),
            linear_model.LogisticRegressionCV(Cs=path, cv=inner, **options),
        )
        mlp, extra = neural_network.MLPClassifier(**net), ensemble.ExtraTreesClassifier(**trees)
    else:
        blind, linear = dummy.DummyRegressor(), linear_model.RidgeCV(path)
        mlp = compose.TransformedTargetRegressor(
            neural_network.MLPRegressor(**net), transformer=StandardScaler()
        )
        extra = ensemble.ExtraTreesRegressor(**trees)
    return dict(zip(CATALOGUE, [blind, linear, StoppedAndRefitted(), mlp, extra], strict=True))


def tables(options):
    """Each table with its target, whether that is a class, and a column of folds."""
    listed = {
        row["name"]: row for row in csv.DictReader((options.folder / "tables.csv").read_text().splitlines())
    }
    for name in options.tables.split(","):
        frame, target = pd.read_parquet(options.folder / f"{name}.train.parquet"), listed[name]["target"]
        frame["fold"] = np.random.default_rng(0).permutation(len(frame)) % FOLDS
        yield name, frame, target, listed[name]["task"] != "regression"


def run_loop(options, jobs):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import PredefinedSplit, cross_validate
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    warnings.simplefilter("ignore")
    scores = []
    for name, frame, target, classes in tables(options):
        X = frame.drop(columns=[target, "fold"])
        numbers = list(X.select_dtypes("number"))
        encoder = OneHotEncoder(
            drop="if_binary", handle_unknown="ignore", max_categories=48, sparse_output=False
        )
        prepare = make_column_transformer(
            (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers), remainder=encoder
        )
        # LightGBM would start a thread for every core in each of the parallel loop's workers, and crawl.
        threads = 1 if jobs else None
        field = estimators(classes) if options.field == "estimators" else like_the_catalogue(classes, threads)
        for learner, estimator in field.items():
            scoring = "neg_log_loss" if classes else "neg_root_mean_squared_error"
            pipeline, folds = make_pipeline(prepare, estimator), PredefinedSplit(frame.fold)
            found = cross_validate(pipeline, X, frame[target], cv=folds, scoring=scoring, n_jobs=jobs)
            scores.append((name, learner, -found["test_score"].mean()))
    return scores


def run_foldwise(options):
    import foldwise

    tasks = {
        name: {"table": frame, "target": target, "task": "classification" if classes else "regression"}
        for name, frame, target, classes in tables(options)
    }
    learners = CATALOGUE
    if options.field == "estimators":
        pairs = zip(estimators(True).items(), estimators(False).values(), strict=True)
        learners = {name: {"classification": first, "regression": second} for (name, first), second in pairs}
    with tempfile.TemporaryDirectory() as out:
        return (
            foldwise.benchmark(tasks, learners, folds="fold", out=out)
            .table[["dataset", "learner", "score"]]
            .values.tolist()
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default=TABLES)
    parser.add_argument("--field", choices=["estimators", "catalogue"], default="estimators")
    parser.add_argument("--runners", default="loop,parallel,foldwise")
    parser.add_argument("--be", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.be:
        jobs = -1 if options.be == "parallel" else None
        print(json.dumps(run_foldwise(options) if options.be == "foldwise" else run_loop(options, jobs)))
        return
    seconds, scores = {}, {}
    for runner in options.runners.split(","):
        started = time.perf_counter()
        done = subprocess.run([sys.executable, *sys.argv, "--be", runner], stdout=subprocess.PIPE, check=True)
        seconds[runner] = time.perf_counter() - started
        scores[runner] = {(table, learner): score for table, learner, score in json.loads(done.stdout)}
    losses = pd.DataFrame(scores)
    print(
        losses.round(4).to_string(), "\n\nLoss as a share of the first runner's, geometric mean over tables:"
    )
    print(
        np.exp(np.log(losses.div(losses.iloc[:, 0], axis=0)).groupby(level=1).mean(skipna=False))
        .round(3)
        .to_string()
    )
    for runner, taken in seconds.items():
        print(f"{runner:10}{taken:7.1f} s {taken / min(seconds.values()):6.2f} times the fastest")


if __name__ == "__main__":
    main()
