"""The trials of a run, on disk."""

import hashlib
import io
import time
from pathlib import Path

from foldwise import archive
from foldwise.kernels import compile_kernels
from foldwise.learners.learner import Candidate
from foldwise.trials.fitted import Fitted
from foldwise.trials.problem import Problem
from foldwise.trials.train import train
from foldwise.trials.trial import Trial

_RECORDS = "*.trial.zip"


class Ledger:
    """Append-only. A trial is two files: its fold models, then its record, which makes it count."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)
        self._trials: dict[int, Trial] = {}
        for path in folder.glob(_RECORDS):
            trial = archive.load(path)
            self._trials[trial.number] = trial

    @staticmethod
    def size(folder: Path) -> int:
        """How many entries a ledger has, without reading them."""
        return len(list(folder.glob(_RECORDS)))

    @staticmethod
    def checksum(folder: Path) -> bytes:
        return b"".join(hashlib.sha256(path.read_bytes()).digest() for path in sorted(folder.glob(_RECORDS)))

    @property
    def entries(self) -> list[Trial]:
        """In the order they were proposed, whatever order they ended in."""
        return [self._trials[number] for number in sorted(self._trials)]

    @property
    def trials(self) -> list[Trial]:
        """The entries at full fidelity. No other is ranked against them, or has a part in the model."""
        return [trial for trial in self.entries if trial.fidelity == 1]

    @property
    def clock(self) -> float:
        """The seconds of budget that the trials so far have used."""
        return max((trial.clock for trial in self._trials.values()), default=0.0)

    def __contains__(self, number: int) -> bool:
        return number in self._trials

    def append(self, trial: Trial, models: bytes | None) -> None:
        if models is not None:
            with archive.replacing(self._path(trial, "models")) as file:
                file.write(models)
        with archive.replacing(self._path(trial, "trial")) as file:
            archive.dump(trial, file)
        self._trials[trial.number] = trial

    def models(self, trial: Trial) -> tuple[Fitted, ...]:
        return archive.load(self._path(trial, "models"))

    def _path(self, trial: Trial, part: str) -> Path:
        return self._folder / f"{trial.number:04d}.{part}.zip"


def run_trial(problem: Problem, candidate: Candidate, seconds: float, deadline: float) -> tuple[Trial, bytes]:
    """A worker's job: the trial, and its fold models ready to be written."""
    compile_kernels()
    return packed(*train(problem, candidate, min(deadline, time.time() + seconds)))


def packed(trial: Trial, models: tuple[Fitted, ...]) -> tuple[Trial, bytes]:
    file = io.BytesIO()
    archive.dump(models, file)
    return trial, file.getvalue()
