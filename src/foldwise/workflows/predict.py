"""Predict a file of any size, a chunk at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from foldwise.arrays import Floats, Ints
from foldwise.audit.watch import Watch
from foldwise.data.cells import TEXT
from foldwise.data.findings import Finding
from foldwise.data.reading import Reading, Table, open_chunks
from foldwise.data.writing import refuse_overwrite, write_chunks
from foldwise.errors import FoldwiseError
from foldwise.model.folder import load, owns
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model

if TYPE_CHECKING:
    from foldwise.explain.reasons import Reasons


def predict_file(
    run: Path,
    table: str,
    out: Path | None,
    keep: Sequence[str],
    level: float | None,
    reading: Reading,
    reasons: int | None = None,
) -> list[Finding]:
    """Write one row for each input row, and say what was skipped, unreadable or far from training."""
    model = load(run)
    refuse_overwrite(out, table)
    if out is not None and out.exists() and owns(run, out):
        raise FoldwiseError(f"{out} is an input of this command. Choose another --out.")
    many = isinstance(model, ManyTargets)
    watch, models = Watch(model.profile), [model[name] for name in model.targets] if many else [model]
    whys: list[Reasons | None] = [None] * len(models)
    if reasons is not None:
        from foldwise.explain import reasons as explaining

        whys = [explaining.Reasons(each, reasons) for each in models]

    def predicted(chunk: Table) -> pa.Table:
        X, columns = watch.encode(chunk), dict[str, pa.Array]()
        answers = model.answers(X) if many else [(model.values(X), None)]
        for each, (values, decisions), why in zip(models, answers, whys, strict=True):
            own = _columns(each, model.schema.select(X, each.schema.names), values, decisions, level, why)
            columns |= {f"{each.target.name}_{name}": cells for name, cells in own.items()} if many else own
        kept = {name: chunk.original(name) for name in map(chunk.find, keep)}
        if clash := kept.keys() & columns.keys():
            raise FoldwiseError(
                f"--keep {min(clash)} would clash with the output column of that name. Rename it first."
            )
        return pa.table(kept | columns)

    write_chunks(map(predicted, open_chunks(table, reading)), out)
    return watch.findings()


def _columns(
    model: Model,
    X: Floats,
    values: Floats,
    decisions: Ints | None,
    level: float | None,
    why: "Reasons | None",
) -> dict[str, pa.Array]:
    columns = {name: pa.array(column) for name, column in model.columns(values, decisions).items()}
    if not len(X) and model.target.classes:
        columns["prediction"] = pa.array(model.target.labels)[:0]
    if level is not None:
        names = [f"in_set_{label}" for label in model.target.classes] or ["lower", "upper"]
        columns |= {
            name: pa.array(column)
            for name, column in zip(names, model.bounds(X, values, level).T, strict=True)
        }
    if why:
        columns |= {name: pa.array(cells, TEXT) for name, cells in why.columns(X, values).items()}
    return columns
