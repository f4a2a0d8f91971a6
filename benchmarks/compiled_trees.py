"""Times lleaves and TL2cgen on one LightGBM model. kernels.py runs this in an environment that has them.

python benchmarks/compiled_trees.py MODEL.txt ROWS.npy

It prints JSON. What they compile is kept beside the model, with the seconds that it took.
"""

import json
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lleaves
import numpy as np
import tl2cgen
import treelite


def compiled_once(file: Path, build: Callable[[], object]) -> float:
    if not (note := file.with_suffix(".seconds")).exists():
        started = time.perf_counter()
        build()
        note.write_text(str(time.perf_counter() - started))
    return float(note.read_text())


def main() -> None:
    model, X = Path(sys.argv[1]), np.load(sys.argv[2])
    cache, library = (model.with_name(f"{model.stem}-{name}") for name in ("lleaves.o", "tl2cgen.so"))
    trees, leaves = treelite.frontend.load_lightgbm_model(model), lleaves.Model(str(model))
    found = {
        "lleaves compiles, s": compiled_once(cache, partial(leaves.compile, cache=str(cache))),
        "TL2cgen compiles, s": compiled_once(
            library, partial(tl2cgen.export_lib, trees, "gcc", library, {"quantize": 1}, nthread=1)
        ),
    }
    leaves = lleaves.Model(str(model))
    leaves.compile(cache=str(cache))
    matrix = tl2cgen.DMatrix(X)
    for threads in (1, 2):
        calls = {
            "lleaves": partial(leaves.predict, X, n_jobs=threads),
            "TL2cgen": partial(tl2cgen.Predictor(library, nthread=threads).predict, matrix),
        }
        np.testing.assert_allclose(
            calls["lleaves"]().ravel(), calls["TL2cgen"]().ravel(), rtol=1e-4, atol=1e-6
        )
        for name, call in calls.items():
            found[f"{name} {threads}"] = 1e3 * min(timeit.repeat(call, number=1, repeat=2))
    print(json.dumps(found))


if __name__ == "__main__":
    main()
