"""Each refusal is tried in a process whose memory and processor time are capped."""

import gzip
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")

CAPPED = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
for path in sys.argv[1:]:
    started = time.perf_counter()
    try:
        outcome = repr(Task(path, "y"))
    except FoldwiseError as error:
        outcome = str(error)
    print(json.dumps(f"{time.perf_counter() - started:.2f} s: {outcome}"), flush=True)
"""
MESSAGES = {
    "wide.csv": "20,001 columns, and the limit is 20,000",
    "wider.csv": "400,001 columns, and the limit is 20,000",
    "classes.csv": "1,001 classes, and the limit is 1,000",
    "cell.csv": "1,000,001 bytes at line 3",
    "row.csv": "row longer than the limit of 4 MiB",
    "late-row.csv": "row longer than the limit of 4 MiB",
    "row.jsonl": "row longer than the limit of 4 MiB",
    "packed.csv.gz": "more than 200 times its size",
    "packed.xlsx": "more than 200 times its size",
    "corner.xlsx": "reaches cell XFD1048576",
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    texts = {
        "wide.csv": "y," + ",".join(f"x{n}" for n in range(20_000)) + "\n" + "1," * 20_000 + "1\n",
        "wider.csv": "y," + ",".join(f"x{n}" for n in range(400_000)) + "\n" + ("1," * 400_000 + "1\n") * 20,
        "classes.csv": "x,y\n" + "".join(f"1,class {n % 1001}\n" for n in range(3003)),
        "cell.csv": "x,y\na,0\n" + "b" * 1_000_001 + ",1\n",
        "row.csv": "x,y\n" + "b" * 5 * 2**20,
        "late-row.csv": "x,y\n" + "a,0\n" * 20_000 + "b" * 13 * 2**20 + ",1\n",
        "row.jsonl": '{"y": "' + "b" * 5 * 2**20 + '"}',
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    mebibyte = b"1,0\n" * 2**18
    (folder / "packed.csv.gz").write_bytes(gzip.compress(mebibyte) * 8000)
    with (
        zipfile.ZipFile(folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle,
        bundle.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(130):
            sheet.write(bytes(2**20))
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(folder / "corner.xlsx")
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *MESSAGES], cwd=folder, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return dict(zip(MESSAGES, map(json.loads, run.stdout.splitlines()), strict=True))


@pytest.mark.parametrize("name", MESSAGES)
def test_past_a_limit_the_refusal_states_it(refusals, name):
    print(refusals[name])
    assert MESSAGES[name] in refusals[name]
