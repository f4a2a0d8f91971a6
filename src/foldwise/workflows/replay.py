"""Rebuild an earlier run's ledger, with each candidate trained just as far as the clock then allowed."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from foldwise import archive
from foldwise.errors import FoldwiseError
from foldwise.kernels import compile_kernels
from foldwise.learners.learner import Candidate, Learner
from foldwise.trials.ledger import Ledger, packed
from foldwise.trials.portion import Portion
from foldwise.trials.problem import Problem
from foldwise.trials.train import retrain
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Job, Workers
from foldwise.workflows.warm_start import known_learners

_NOTE = "plan.json"
# These say how the candidates were found, which a replay takes from the ledger.
_OF_THE_SEARCH = ("limit", "search", "warm_start", "replay")


@dataclass(frozen=True)
class Note:
    """What a ledger says of the fit that last filled it. `seconds` is its budget, if it had one."""

    identity: dict[str, Any]
    options: dict[str, Any]
    inherited: list[str]
    seconds: float | None

    def write(self, ledger: Path) -> None:
        with archive.replacing(ledger / _NOTE) as file:
            file.write(json.dumps(vars(self), indent=1, default=_plain).encode())


@dataclass(frozen=True, eq=False)
class Replay:
    """An earlier run, with the ledger and the note of each of its targets."""

    path: Path
    notes: dict[Path, Note]

    @classmethod
    def read(cls, run: str | os.PathLike[str]) -> "Replay":
        path, notes = Path(run).expanduser(), {}
        for file in [*path.glob(f"ledger/{_NOTE}"), *sorted(path.glob(f"[0-9]*/ledger/{_NOTE}"))]:
            try:
                notes[file.parent] = Note(**json.loads(file.read_bytes()))
            except (OSError, ValueError, TypeError) as error:
                raise FoldwiseError(f"{file} is damaged, so its run cannot be replayed.") from error
        if not notes:
            raise FoldwiseError(
                f"{path} has no ledger to replay. Give the whole folder that `foldwise fit` wrote."
            )
        return cls(path, notes)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def first(self) -> Note:
        return next(iter(self.notes.values()))

    @property
    def trials(self) -> int:
        return max(1, sum(Ledger.size(ledger) - 1 for ledger in self.notes))

    @cached_property
    def digest(self) -> str:
        """It differs between runs, even of one command, and changes when a run is extended."""
        records = b"".join(Ledger.checksum(ledger) for ledger in self.notes)
        return hashlib.sha256(records).hexdigest()[:12]

    def ledger_of(self, target: str) -> Path:
        for ledger, note in self.notes.items():
            if note.identity["target"] == target:
                return ledger
        raise FoldwiseError(f"{self.path} did not predict {target!r}, so it cannot be replayed for that.")

    def check(self, identity: dict[str, Any]) -> None:
        before = self.notes[self.ledger_of(identity["target"])].identity
        if other := [
            key for key in identity if key not in _OF_THE_SEARCH and before.get(key) != identity[key]
        ]:
            raise FoldwiseError(
                f"{self.path} cannot be replayed, since this run differs in {', '.join(other)}. "
                "Give the same table and the same roles of columns, or use --warm-start for new data."
            )

    def fill(
        self,
        target: str,
        problem: Problem,
        learners: Sequence[Learner],
        ledger: Ledger,
        workers: Workers,
        show: Callable[[], None],
    ) -> None:
        """Failures and short trainings have no part in the model, so their records are only copied."""
        started, todo = time.time() - ledger.clock, []
        for trial in Ledger(self.ledger_of(target)).entries:
            if trial.number not in ledger and trial.scores is None:
                ledger.append(replace(trial, clock=time.time() - started), None)
            elif trial.number not in ledger:
                todo.append(trial)
        by_name = {each.name: each for each in (*known_learners([t.learner for t in todo]), *learners)}
        if lost := [trial.learner for trial in todo if trial.learner not in by_name]:
            raise FoldwiseError(f"{self.path} used {lost[0]}. Give that in learners= to replay it.")
        jobs = (
            Job(trial, _again, problem, (candidate, trial), memory=Portion.of(problem, candidate).memory)
            for trial in todo
            for candidate in [Candidate(trial.name, by_name[trial.learner], trial.settings)]
        )
        for done in workers.run(jobs):
            before, (again, models) = done.key, done.value or (None, None)
            if again is None or not _alike(again.scores, before.scores):
                raise FoldwiseError(
                    f"{before.name} could not be trained as in {self.path}: "
                    f"{done.error or 'its held-out scores came out differently'}. "
                    "Replay it on the same kind of machine with the same libraries, or use --warm-start."
                )
            ledger.append(replace(before, seconds=again.seconds, clock=time.time() - started), models)
            show()


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)


def _again(problem: Problem, candidate: Candidate, before: Trial) -> tuple[Trial, bytes]:
    compile_kernels()
    return packed(*retrain(problem, candidate, before))


def _alike(scores: np.ndarray, before: np.ndarray) -> bool:
    return scores.shape == before.shape and np.allclose(scores, before, rtol=0, atol=1e-6 * np.std(before))
