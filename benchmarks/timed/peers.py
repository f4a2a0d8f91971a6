"""The same jobs with other libraries. Each imports only what it needs, since some run as whole processes."""

import numpy as np
import pandas as pd

WINDOW, RESAMPLES, FOLDS = 20, 20, 5


def booster(file):
    import lightgbm

    return lightgbm.Booster(model_file=file)


def predict(model, frame, out):
    chances = model.predict(frame[model.feature_name()])
    pd.DataFrame({"prediction": (chances > 0.5) * 1, "p_0": 1 - chances, "p_1": chances}).to_csv(out)


def evaluate(model, frame):
    """Fewer measures than foldwise gives, and far fewer resamples than a real interval needs."""
    from sklearn import metrics

    y, chances = frame.label.to_numpy(), model.predict(frame[model.feature_name()])
    of_chances = metrics.log_loss, metrics.roc_auc_score, metrics.brier_score_loss
    of_labels = metrics.accuracy_score, metrics.f1_score, metrics.matthews_corrcoef
    return [
        [each(y[rows], chances[rows]) for each in of_chances]
        + [each(y[rows], chances[rows] > 0.5) for each in of_labels]
        for rows in np.random.default_rng(0).integers(len(y), size=(RESAMPLES, len(y)))
    ]


def explain(model, frame):
    """Importance, and partial dependence for the six leading columns."""
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.inspection import partial_dependence, permutation_importance

    class Fitted(RegressorMixin, BaseEstimator):
        fit = __sklearn_is_fitted__ = lambda *_: True
        predict = staticmethod(model.predict)

    X = frame[model.feature_name()].to_numpy()
    found = permutation_importance(Fitted(), X, frame.y, n_repeats=10).importances_mean
    return [partial_dependence(Fitted(), X, [at], grid_resolution=20) for at in np.argsort(-found)[:6]]


def export(model, out):
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    inputs = [("X", FloatTensorType([None, model.num_feature()]))]
    with open(out, "wb") as file:  # noqa: PTH123
        file.write(convert_lightgbm(model, initial_types=inputs).SerializeToString())


def compare(scores):
    """Friedman's test, then Nemenyi's and the exact Wilcoxon for every pair, all pairs in one call."""
    from scipy import stats

    values, (sets, learners) = scores.to_numpy(), scores.shape
    ranks, (first, second) = stats.rankdata(values, axis=1).mean(axis=0), np.triu_indices(learners, 1)
    gaps = np.abs(ranks[first] - ranks[second]) / np.sqrt(learners * (learners + 1) / (12 * sets))
    differences = values[:, first] - values[:, second]
    return (
        stats.friedmanchisquare(*values.T),
        stats.studentized_range.isf(0.05, learners, np.inf),
        stats.studentized_range.sf(gaps, learners, np.inf),
        stats.wilcoxon(differences, method="exact"),
    )


def benchmark(frame, jobs):
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import cross_validate
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, options = frame.drop(columns="label"), {"cv": FOLDS, "scoring": "neg_log_loss", "n_jobs": jobs}
    return [
        cross_validate(make_pipeline(SimpleImputer(), StandardScaler(), each), X, frame.label, **options)
        for each in field().values()
    ]


def field():
    from sklearn import linear_model, naive_bayes, tree

    return {
        "linear": linear_model.LogisticRegression(),
        "bayes": naive_bayes.GaussianNB(),
        "tree": tree.DecisionTreeClassifier(),
    }


def assess(frame, jobs):
    """Five sizes, each with its penalty chosen on an inner split."""
    from experiment_speed import like_the_catalogue
    from sklearn.model_selection import learning_curve
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), like_the_catalogue(True, 1)["linear"])
    options = {"cv": FOLDS, "scoring": "neg_log_loss", "n_jobs": jobs, "train_sizes": 0.5 ** np.arange(5)}
    return learning_curve(model, frame.drop(columns="label"), frame.label, **options)


def stream(path):
    from river import evaluate, linear_model, metrics, preprocessing, stream

    kinds = dict.fromkeys(pd.read_csv(path, nrows=0), float) | {"label": int}
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    return evaluate.progressive_val_score(stream.iter_csv(path, "label", kinds), model, metrics.Accuracy())


def windows(frame):
    """The same six summaries. It takes the readings to be evenly spaced, with no gaps."""
    frame = frame.sort_values(["person", "t"])
    signals, keys = frame.drop(columns=["person", "t"]), [frame.person, frame.t // WINDOW]
    grouped, ramp = signals.groupby(keys), np.linspace(-0.5, 0.5, WINDOW)
    parts = {name: getattr(grouped, name)() for name in ("mean", "std", "min", "max")}
    parts["slope"] = signals.mul(ramp[frame.t % WINDOW] / (ramp @ ramp), axis=0).groupby(keys).sum()
    parts["roughness"] = grouped.diff().abs().groupby(keys).mean()
    return pd.concat(parts, axis=1)
