"""Write a model as a file that runs without Python."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.errors import FoldwiseError
from foldwise.extras import needs_extra
from foldwise.model.folder import load
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model

if TYPE_CHECKING:
    from foldwise.export.exported import Exported


def export_onnx(
    model: Model | ManyTargets | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    with_rows: bool = False,
) -> "Exported":
    """Write a model, or the one in a run folder, as one ONNX graph from raw columns to predictions.

    A model that keeps training rows, as `svm` and `knn` do, is written only `with_rows`. The result says what
    each input must hold, and its `feed` turns a table into those inputs.
    """
    if lacking := needs_extra("onnx", "onnx"):
        raise FoldwiseError(lacking)
    from foldwise.export.exported import write

    out = Path(path).expanduser()
    if out.is_dir():
        raise FoldwiseError(f"{out} is a folder. Name a file, such as {out / 'model.onnx'}.")
    if out.exists() and out.suffix.lower() != ".onnx":
        raise FoldwiseError(f"{out} is another file, and would be overwritten. Name one that ends in .onnx.")
    loaded = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(loaded, Model | ManyTargets):
        raise FoldwiseError(
            f"cannot export a {type(model).__name__}. Give a run folder, or a model that foldwise.fit made."
        )
    return write(loaded, out, with_rows)
