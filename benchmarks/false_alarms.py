"""Count what the audit says about tables with nothing planted, and how often it finds what is planted.

    python benchmarks/false_alarms.py FOLDER [--verbose]

FOLDER holds tables.csv (name, target, task), and NAME.train.parquet and NAME.test.parquet for each table.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.audit.drift import Profile
from foldwise.audit.run import audit
from foldwise.data.task import Task


def planted(frame: pd.DataFrame, target: str) -> Iterator[tuple[str, pd.DataFrame]]:
    random = np.random.default_rng(0)
    yield "identifier", frame.sort_values(target).assign(planted=np.arange(len(frame)))
    yield "duplicates", pd.concat([frame, frame.sample(frac=0.1, random_state=0)])
    codes = pd.factorize(frame[target], sort=True)[0]
    yield "leak", frame.assign(planted=codes + random.uniform(0, 0.5, len(frame)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print every finding")
    options = parser.parse_args()
    tables = list(csv.DictReader((options.folder / "tables.csv").read_text().splitlines()))
    raised, missed = defaultdict(list), defaultdict(list)
    batches = alarms = 0
    for entry in tables:
        name, target = entry["name"], entry["target"]
        kind = "regression" if entry["task"] == "regression" else "classification"
        train, test = (
            pd.read_parquet(options.folder / f"{name}.{part}.parquet") for part in ("train", "test")
        )
        result = audit(Task(train, target, task=kind))
        profile, new = Profile.of(result.task.schema, result.task.X), result.task.schema.encode(test)
        findings = (*result.findings, *profile.drift(new))
        for code in dict.fromkeys(finding.code for finding in findings):
            raised[code].append(name)
        for finding in findings if options.verbose else ():
            print(f"{name}: {finding.code}: {finding.message}")
        random = np.random.default_rng(0)
        for size in (1, 10, 100) * 10:
            batches += 1
            alarms += bool(profile.drift(new[random.choice(len(new), size)]))
        for code, frame in planted(train, target):
            if code not in {finding.code for finding in audit(Task(frame, target, task=kind)).findings}:
                missed[code].append(name)
    print(f"Raised, of {len(tables)} tables:")
    for code, names in sorted(raised.items()):
        print(f"  {code:20}{len(names):3}  {' '.join(names)}")
    print(f"Drift in batches of 1, 10 and 100 test rows: {alarms} of {batches}")
    print("Planted and missed:")
    for code in "identifier", "duplicates", "leak":
        print(f"  {code:20}{len(missed[code]):3}  {' '.join(missed[code])}")


if __name__ == "__main__":
    main()
