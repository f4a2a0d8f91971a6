"""Time every command and public function beside the fastest peer for its job, the worst gap first.

    python benchmarks/interfaces.py [--only WORD,WORD] [--results FILE] [--again] [--stop-after SECONDS]

It needs the extras `test` and `deep`, and woodelf-explainer, lime and onnxmltools. With --results, entries
already in the file are not run again, unless with --again. docs/speed.md explains the table.
"""

import argparse
import compileall
import json
import math
import sys
import time
import warnings
from pathlib import Path

from timed import commands, functions, models
from timed.measuring import measure

import foldwise as fw

ENTRIES = [*functions.ENTRIES, *models.ENTRIES, *commands.ENTRIES]
SIZES = ("small", "long", "wide")
HEADER = """\
| Interface | Fastest peer | Small | Speed | Long: rows | Time | Speed | Wide: speed | Taller | Wider | MB |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"""


def covered() -> set[str]:
    return {name for entry in ENTRIES for name in (entry.name.partition(",")[0], *entry.covers)}


def speed(found: dict | None) -> float:
    """How many times as fast as the peer."""
    return found["peer"]["seconds"] / found["seconds"] if found and found["peer"] else math.inf


def line(name: str, sizes: dict) -> str:
    def ratio(size: str) -> str:
        if (times := speed(sizes.get(size))) == math.inf:
            return ""
        text = (
            "> " * sizes[size]["peer"]["stopped"] + f"{times:.{2 if times < 1 else 1 if times < 10 else 0}f}"
        )
        return f"**{text}**" if times < 1 else text

    def duration(size: str) -> str:
        seconds = sizes[size]["seconds"]
        return f"{seconds:.2f} s" if seconds >= 0.1 else f"{float(f'{1000 * seconds:.2g}'):g} ms"

    closest = min(map(sizes.get, SIZES), key=speed)
    cells = [
        f"`{name}`",
        closest["peer"]["name"] if closest["peer"] else "",
        duration("small"),
        ratio("small"),
    ]
    if "long" in sizes:
        cells += [f"{sizes['long']['rows']:,}", duration("long"), ratio("long"), ratio("wide")]
        cells += [f"{sizes[size]['seconds'] / sizes['base']['seconds']:.1f}" for size in ("long", "wide")]
    cells += [""] * (10 - len(cells)) + [f"{max(each['mb'] for each in sizes.values()):.0f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="entries whose names begin with one of these")
    parser.add_argument("--results", type=Path, help="a JSON file that keeps the figures")
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--stop-after", type=float, default=math.inf, metavar="SECONDS")
    given, started = parser.parse_args(), time.perf_counter()
    if not (chosen := [entry for entry in ENTRIES if entry.name.startswith(tuple(given.only.split(",")))]):
        parser.error(f"no entry's name begins with {given.only}")
    warnings.simplefilter("ignore")
    compileall.compile_dir(Path(fw.__file__).parent, quiet=2)  # as installing it does
    known = json.loads(given.results.read_text()) if given.results and given.results.exists() else {}
    for entry in chosen:
        if (entry.name in known and not given.again) or time.perf_counter() - started > given.stop_after:
            continue
        known[entry.name] = measure(entry)
        print(f"{time.perf_counter() - started:5.0f} s  {entry.name}", file=sys.stderr)
        if given.results:
            given.results.write_text(json.dumps(known))
    names = [entry.name for entry in chosen if entry.name in known]
    names.sort(key=lambda name: min(speed(known[name].get(size)) for size in SIZES))
    print(HEADER, *(line(name, known[name]) for name in names), sep="\n")
    if len(names) < len(chosen):
        sys.exit(f"{len(chosen) - len(names)} entries are yet to be timed. Repeat the command.")


if __name__ == "__main__":
    main()
