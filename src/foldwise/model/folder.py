"""The run folder: a manifest, the folds, the ledger, the model and its report."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foldwise import archive
from foldwise.errors import FoldwiseError
from foldwise.model import individual  # noqa: F401  (so that the archive knows its stored classes)
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model
from foldwise.splits.folds import Folds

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
        raise FoldwiseError(f"{path / _MODEL} holds no model. Restore it, or fit again.")
    return model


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
        for draft in path.rglob(f".*{archive.PARTIAL}"):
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
            return archive.load(self.path / _FOLDS)
        with archive.replacing(self.path / _FOLDS) as file:
            archive.dump(drawn, file)
        return drawn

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


@contextmanager
def open_run(out: str | os.PathLike[str] | None, identity: dict[str, Any]) -> Iterator[RunFolder]:
    """Make or resume the run in `out`, or in a folder that goes away afterwards."""
    from filelock import FileLock, Timeout

    if out is None:
        with tempfile.TemporaryDirectory(prefix="foldwise-") as scratch:
            yield RunFolder(Path(scratch), identity, kept=False)
        return
    path = Path(out).expanduser()
    lock = FileLock(path / _LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        if (path / _MANIFEST).exists():
            _read_manifest(path)
        elif any(entry.name != _LOCK and entry.suffix != archive.PARTIAL for entry in path.iterdir()):
            raise FoldwiseError(
                f"{path} holds other files, so foldwise will not write there. Choose another --out."
            )
        lock.acquire()
    except Timeout:
        raise FoldwiseError(
            f"another fit is writing to {path}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise FoldwiseError(
            f"could not make the folder {path}: {error.strerror}. Choose another --out."
        ) from error
    try:
        yield RunFolder(path, identity, kept=True)
    finally:
        lock.release()


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / _MANIFEST).read_bytes())
        version, _, _ = int(manifest["format"]), dict(manifest["run"]), float(manifest["searched"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FoldwiseError(
            f"{path / _MANIFEST} is damaged, or is not from foldwise. Use another folder."
        ) from error
    if version != FORMAT:
        raise FoldwiseError(
            f"{path} is in format {version}, and this foldwise reads {FORMAT}. Upgrade foldwise."
        )
    return dict(manifest)
