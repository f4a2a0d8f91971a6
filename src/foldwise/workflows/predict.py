"""Predict a file of any size, a chunk at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from foldwise.arrays import Floats
from foldwise.data.findings import Finding
from foldwise.data.reading import Reading, Table, open_chunks
from foldwise.data.writing import write_chunks
from foldwise.errors import FoldwiseError
from foldwise.model.folder import load, owns
from foldwise.model.model import Model


def predict_file(
    run: Path, table: str, out: Path | None, keep: Sequence[str], level: float | None, reading: Reading
) -> list[Finding]:
    """Write one row for each input row, and give the first drift found in each column."""
    model = load(run)
    if (
        out is not None
        and out.exists()
        and (owns(run, out) or (Path(table).exists() and out.samefile(table)))
    ):
        raise FoldwiseError(f"{out} is an input of this command. Choose another --out.")
    drift: dict[tuple[str, ...], Finding] = {}

    def chunks() -> Iterator[pa.Table]:
        for chunk in open_chunks(table, reading):
            X = model.schema.encode(chunk, reading)
            for finding in model.profile.drift(X):
                drift.setdefault(finding.columns, finding)
            yield _predicted(model, chunk, X, keep, level)

    write_chunks(chunks(), out)
    return list(drift.values())


def _predicted(model: Model, chunk: Table, X: Floats, keep: Sequence[str], level: float | None) -> pa.Table:
    values = model.values(X)
    columns = {name: pa.array(column) for name, column in model.columns(values).items()}
    if not len(X) and model.target.classes:
        columns["prediction"] = pa.array(model.target.labels)[:0]
    if level is not None:
        names = [f"in_set_{label}" for label in model.target.classes] or ["lower", "upper"]
        columns |= {
            name: pa.array(column)
            for name, column in zip(names, model.bounds(X, values, level).T, strict=True)
        }
    kept = {name: chunk.original(name) for name in map(chunk.find, keep)}
    if clash := kept.keys() & columns.keys():
        raise FoldwiseError(
            f"--keep {min(clash)} would clash with the output column of that name. Rename it first."
        )
    return pa.table(kept | columns)
