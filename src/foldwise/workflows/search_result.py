"""A fit's search as a result: its progress over time, and which settings mattered."""

import numpy as np

from foldwise.search.named import loss_of
from foldwise.search.pipelines import Pipelines
from foldwise.search.registry import AUTO
from foldwise.search.tuning import Evaluation, Tuning
from foldwise.spaces.cube import Cube
from foldwise.workflows.run import Run


def search_result(run: Run, interrupted: bool = False) -> Tuning:
    """Its values are the inner losses that the search and the blend go by. None is corrected for luck."""
    problem, pipelines = run.problem, Pipelines(run.problem, run.learners)
    cube = Cube(pipelines.space)
    entries = {trial.number: trial for trial in run.ledger.entries if trial.learner in pipelines.learners}
    evaluations = tuple(
        Evaluation(
            trial.number,
            trial.name,
            loss_of(problem, trial),
            trial.fidelity,
            trial.fidelity - (entries[trial.follows].fidelity if trial.follows else 0),
            round(trial.seconds, 3),
            round(trial.clock, 3),
            trial.status,
            pipelines.settings(trial.learner, trial.settings),
        )
        for trial in entries.values()
    )
    points = np.array([cube.point(each.settings) for each in evaluations]).reshape(-1, len(cube))
    about = run.plan.strategy or AUTO, f"held-out {problem.loss.name} loss", False
    return Tuning(*about, evaluations, tuple(cube.names), cube.options, points, interrupted)
