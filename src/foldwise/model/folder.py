"""The run folder: a manifest, the folds, the ledger, the model and its report."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise import archive
from foldwise.arrays import Ints
from foldwise.errors import FoldwiseError
from foldwise.model import streamed  # noqa: F401  (so that the archive knows its stored classes)
from foldwise.model.individual import IndividualModel
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model
from foldwise.splits.folds import Folds

if TYPE_CHECKING:
    from foldwise.trials.ledger import Ledger

FORMAT = 1
REPORT = "report.html"
_MANIFEST, _MODEL, _FOLDS, _LEDGER, _LOCK = "manifest.json", "model.zip", "folds.zip", "ledger", ".lock"


def load(run: str | os.PathLike[str]) -> Any:
    """The `Model` or `ManyTargets` in a run folder.

    Loading runs no code from the folder and imports no training library.
    """
    path = Path(run).expanduser()
    if not (path / _MANIFEST).is_file():
        raise FoldwiseError(f"{path} is not a run folder. Give the folder that `foldwise fit` wrote.")
    if "summary" not in _read_manifest(path):
        raise FoldwiseError(f"the run in {path} has no model yet. Repeat its command to finish it.")
    model = archive.load(path / _MODEL)
    if not isinstance(model, Model | ManyTargets):
        raise FoldwiseError(f"{path / _MODEL} holds no model. {archive.REMEDY}")
    if not all(map(_reads_its_schema, model.models if isinstance(model, ManyTargets) else [model])):
        raise archive.damaged(path / _MODEL, "its members do not match its columns")
    return model


def _reads_its_schema(model: Model) -> bool:
    """Each part has checked its own indices. These point from one part to another."""
    model = model.population if isinstance(model, IndividualModel) else model
    return all(
        preparation.inputs == model.schema.width
        and set(preparation.columns.tolist()) <= set(range(len(model.schema.columns)))
        for preparation in (member.fitted.preparation for member in model.ensemble.members)
    )


def owns(run: Path, file: Path) -> bool:
    """Whether an existing file is one of a run's own."""
    parts = [*run.rglob(_MANIFEST), *run.rglob("*.zip")]
    return any(part.samefile(file) for part in parts)


def name_for(table: str, identity: dict[str, Any]) -> str:
    """A folder name that is the same whenever the run could be resumed, and differs otherwise."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return "-".join([*re.findall(r"\w+", table.partition(".")[0][:40]), digest[:6]])


class RunFolder:
    """A folder that this process alone is writing. `identity` is all that decides what goes in its ledger."""

    def __init__(self, path: Path, identity: dict[str, Any], kept: bool) -> None:
        self.path, self.kept = path, kept
        if (path / _MANIFEST).exists():
            self._manifest = _read_manifest(path)
            before = self._manifest.get("run", {})
            if differences := [name for name in identity if before.get(name) != identity[name]]:
                raise FoldwiseError(
                    f"{path} holds another run (it differs in {', '.join(differences)}). "
                    "Choose another --out, or delete that folder."
                )
        else:
            self._manifest = {"format": FORMAT, "run": identity, "searched": 0}
            self._write_manifest()
        for draft in filter(archive.is_draft, path.rglob(".*")):
            draft.unlink()

    @property
    def ledger(self) -> Path:
        return self.path / _LEDGER

    @property
    def report(self) -> Path:
        return self.path / REPORT

    @property
    def searched(self) -> float:
        """The largest budget whose search ran to its end."""
        return float(self._manifest["searched"])

    def settle_folds(self, drawn: Folds) -> Folds:
        """The folds that the ledger was filled on. Those just drawn are stored if it is new."""
        if (self.path / _FOLDS).exists():
            folds = archive.load(self.path / _FOLDS)
            if not isinstance(folds, Folds) or not _could_be(folds, drawn):
                raise archive.damaged(self.path / _FOLDS, "these are not folds of this table")
            return folds
        with archive.replacing(self.path / _FOLDS) as file:
            archive.dump(drawn, file)
        return drawn

    def check_ledger(self, ledger: "Ledger", folds: Folds) -> None:
        for trial in ledger.entries:
            if trial.scores is not None and len(trial.scores) != len(folds.scored):
                raise archive.damaged(self.ledger, f"candidate {trial.number} was scored on other rows")

    def finish_search(self, budget: float) -> None:
        self._write_manifest(searched=max(budget, self.searched))

    def save(self, model: Model | ManyTargets) -> None:
        if self.kept:
            with archive.replacing(self.path / _MODEL) as file:
                archive.dump(model, file)
            schema = [{"name": column.name, "kind": column.kind} for column in model.schema.columns]
            self._write_manifest(schema=schema, summary=model.to_dict())

    def _write_manifest(self, **changes: Any) -> None:
        self._manifest |= changes
        with archive.replacing(self.path / _MANIFEST) as file:
            file.write(json.dumps(self._manifest, indent=1, ensure_ascii=False, default=str).encode())


def _could_be(folds: Folds, drawn: Folds) -> bool:
    """Another version may draw other folds, but from the same rows, and with none on both sides."""

    def rows(some: Folds) -> Ints:
        sealed = [] if some.sealed is None else [some.sealed]
        return np.concatenate([*sealed, *(part for fold in some.folds for part in (fold.train, fold.test))])

    if np.array_equal(ours := rows(folds), theirs := rows(drawn)):
        return True
    within = ours.min() >= 0 and ours.max() == theirs.max()
    return bool(within) and not any(np.isin(fold.test, fold.train).any() for fold in folds.folds)


@contextmanager
def open_run(out: str | os.PathLike[str] | None, identity: dict[str, Any]) -> Iterator[RunFolder]:
    """Make or resume the run in `out`, or in a folder that goes away afterwards."""
    try:
        with (
            TemporaryDirectory(prefix="foldwise-") if out is None else _claim(Path(out).expanduser()) as path
        ):
            yield RunFolder(Path(path), identity, kept=out is not None)
    except OSError as error:
        if error.errno not in archive.NO_ROOM:
            raise
        raise archive.unwritten(error.filename or out or "a temporary folder", error) from error


@contextmanager
def _claim(path: Path) -> Iterator[Path]:
    """The system lets go of the lock when its process dies, so a kill leaves none behind."""
    from filelock import FileLock, Timeout

    lock = FileLock(path / _LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        # Listed first, since a rival may be starting, and the first thing it writes is the manifest.
        others = [entry for entry in path.iterdir() if entry.name != _LOCK and not archive.is_draft(entry)]
        if (path / _MANIFEST).exists():
            _read_manifest(path)
        elif others:
            raise FoldwiseError(
                f"{path} holds other files, so foldwise will not write there. Choose another --out."
            )
        lock.acquire()
    except Timeout:
        raise FoldwiseError(
            f"another foldwise command is writing to {path}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise FoldwiseError(
            f"could not make the folder {path}: {error.strerror}. Choose another --out."
        ) from error
    try:
        yield path
    finally:
        lock.release()


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / _MANIFEST).read_bytes())
        # A later format may have none of this one's other entries.
        if (version := int(manifest["format"])) <= FORMAT:
            float(manifest["searched"])
            if version < 1 or not isinstance(manifest["run"], dict):
                raise ValueError("no run")
    except (OSError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise FoldwiseError(
            f"{path / _MANIFEST} is damaged, or is not from foldwise. Restore it, or use another folder."
        ) from error
    if version != FORMAT:
        raise FoldwiseError(
            f"{path} is in format {version}, and this foldwise reads {FORMAT}. Upgrade foldwise."
        )
    return dict(manifest)
