"""Grades the same classes with grade, nbgrader and Otter, and checks that the scores agree."""

import argparse
import compileall
import csv
import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import workload
from timing import GRADE, WORK, Timing, median, timed
from workload import TASKS, cell, write_notebook

import grader

CORES = os.cpu_count() or 1
Scores = dict[str, float]
HEAVY = "total = sum(k * k for k in range(30_000_000))"
OTTER_POOL = """
import json, sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from otter.api import grade_submission

def score(path):
    return path.stem, grade_submission(str(path), "autograder.zip", quiet=True).total

paths = sorted(Path("class").glob("*.ipynb"))
with ProcessPoolExecutor(int(sys.argv[1])) as pool:
    scores = dict(pool.map(score, paths) if len(paths) > 1 else map(score, paths))
Path("scores.json").write_text(json.dumps(scores))
"""


def environment(requirement: str) -> Path:
    """A virtual environment for one peer alone: nbgrader's dependencies slow Otter down."""
    folder = WORK / requirement.replace("==", "-")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        install = ["-m", "pip", "install", "--quiet", requirement, "numpy", "ipykernel"]
        subprocess.run([folder / "bin" / "python", *install], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def read_scores(path: Path, student: str) -> Scores:
    with path.open(encoding="utf-8-sig") as file:
        return {row[student]: float(row["score"]) for row in csv.DictReader(file)}


def with_grade(folder: Path, size: int, preamble: str) -> tuple[Timing, Scores]:
    workload.write_assignment(folder / "hw")
    notebooks = sorted(workload.write_class(folder / "class", size, preamble).iterdir())
    timing = timed([[GRADE, "run", "hw", *notebooks]], folder)
    return timing, read_scores(folder / "results" / "grades.csv", "student")


def with_nbgrader(folder: Path, size: int, preamble: str) -> tuple[Timing, Scores]:
    nbgrader = environment("nbgrader==0.9.6") / "nbgrader"
    cells = [cell(f"import numpy as np\n{preamble}")]
    for name, task in TASKS.items():
        common = {"schema_version": 3, "task": False}
        answer = {**common, "grade_id": name, "solution": True, "grade": False, "locked": False}
        test = {**common, "grade_id": f"test_{name}", "solution": False, "grade": True}
        cells += [
            cell(workload.definition(name, task.right[0]), nbgrader=answer),
            cell(workload.peer_test(name), nbgrader={**test, "locked": True, "points": 1}),
        ]
    write_notebook(folder / "source" / "hw" / "hw.ipynb", cells)
    timed([[nbgrader, "generate_assignment", "hw"]], folder)
    released = json.loads((folder / "release" / "hw" / "hw.ipynb").read_text())["cells"]
    for student in range(size):
        for place, source in zip(
            released[1::2], workload.answers(student)[0].values(), strict=True
        ):
            place["source"] = source
        write_notebook(folder / "submitted" / f"s{student:04}" / "hw" / "hw.ipynb", released)

    shares = ["0123456789"[k :: min(CORES, size)] for k in range(min(CORES, size, 10))]
    timing = timed([[nbgrader, "autograde", "hw", f"--student=*[{s}]"] for s in shares], folder)
    timed([[nbgrader, "export"]], folder)
    return timing, read_scores(folder / "grades.csv", "student_id")


def with_otter(folder: Path, size: int, preamble: str) -> tuple[Timing, Scores]:
    tools = environment("otter-grader==7.0.0")
    (folder / "tests").mkdir()
    for name in TASKS:
        (folder / "tests" / f"{name}.py").write_text(
            f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {name!r}\n"
            f"@test_case(points=1)\ndef test_agrees(np, {name}):\n"
            + textwrap.indent(workload.peer_test(name), "    ")
        )
    timed([[tools / "otter", "generate"]], folder)
    workload.write_class(folder / "class", size, preamble)
    timing = timed([[tools / "python", "-c", OTTER_POOL, CORES]], folder)
    return timing, json.loads((folder / "scores.json").read_text())


GRADERS = {"grade": with_grade, "nbgrader": with_nbgrader, "otter": with_otter}


def measure(name: str, size: int, preamble: str) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        timing, scores = GRADERS[name](Path(folder), size, preamble)
    deserved = {f"s{student:04}": workload.answers(student)[1] for student in range(size)}
    if scores != deserved:
        sys.exit(f"{name} gave {scores}, and not {deserved}")
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 20, 200])
    parser.add_argument("--graders", nargs="+", choices=GRADERS, default=list(GRADERS))
    parser.add_argument("--heavy", action="store_true", help="make each notebook compute first")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    compileall.compile_dir(Path(grader.__file__).parent, quiet=1)

    print("| notebooks | grader | wall s | CPU s | peak MB | times as long as grade |")
    print("| ---: | --- | ---: | ---: | ---: | ---: |")
    for size in options.sizes:
        first = None
        for name in options.graders:
            runs = 1 if size > 100 and name != "grade" else options.runs
            timing = median(
                measure(name, size, HEAVY if options.heavy else "") for _ in range(runs)
            )
            first = first or timing
            print(f"| {size} | {name} | {timing} | {timing.wall / first.wall:.1f} |", flush=True)


if __name__ == "__main__":
    main()
