"""Grades the same classes with grade, nbgrader and Otter, and checks that the scores agree."""

import argparse
import compileall
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tutorials
import workload
from timing import GRADE, WORK, Stalled, Timing, median, timed
from workload import Workload, cell, write_notebook

import grader

CORES = os.cpu_count() or 1
Scores = dict[str, float]
LIBRARIES = ["ipykernel", "ipywidgets", "matplotlib", "numpy", "pandas", "scikit-learn", "scipy"]
WORKLOADS = {
    "small": workload.small(),
    "heavy": workload.small("total = sum(k * k for k in range(30_000_000))"),
    **{name: tutorials.tutorial(name) for name in tutorials.TUTORIALS},
}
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
KERNEL_POOL = """
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
import nbclient, nbformat

def run(path):
    nbclient.execute(nbformat.read(path, 4))

with ProcessPoolExecutor(int(sys.argv[1])) as pool:
    list(pool.map(run, Path("class").glob("*.ipynb")))
"""


def environment(requirement: str) -> Path:
    """A virtual environment for one peer alone: nbgrader's dependencies slow Otter down."""
    folder = WORK / requirement.replace("==", "-")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        install = ["-m", "pip", "install", "--quiet", requirement, *LIBRARIES]
        subprocess.run([folder / "bin" / "python", *install], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def read_scores(path: Path, student: str) -> Scores:
    with path.open(encoding="utf-8-sig") as file:
        return {row[student]: float(row["score"]) for row in csv.DictReader(file)}


def with_grade(folder: Path, work: Workload, size: int) -> tuple[Timing, Scores | None]:
    work.write_assignment(folder / "hw")
    notebooks = sorted(work.write_class(folder / "class", size).iterdir())
    timing = timed([[GRADE, "run", "hw", *notebooks]], folder)
    return timing, read_scores(folder / "results" / "grades.csv", "student")


def with_nbgrader(folder: Path, work: Workload, size: int) -> tuple[Timing, Scores | None]:
    nbgrader = environment("nbgrader==0.9.6") / "nbgrader"
    common, cells = {"schema_version": 3, "task": False}, []
    for part in work.parts:
        if isinstance(part, str):
            cells.append(cell(part))
            continue
        answer = {"grade_id": part.name, "solution": True, "grade": False, "locked": False}
        test = {"grade_id": f"test_{part.name}", "solution": False, "grade": True, "locked": True}
        cells += [
            cell(part.model, nbgrader={**common, **answer}),
            cell(part.test, nbgrader={**common, **test, "points": 1}),
        ]
    write_notebook(folder / "source" / "hw" / "hw.ipynb", cells)
    timed([[nbgrader, "generate_assignment", "hw"]], folder)
    released = json.loads((folder / "release" / "hw" / "hw.ipynb").read_text())["cells"]
    by_id = {c["metadata"].get("nbgrader", {}).get("grade_id"): c for c in released}
    for student in range(size):
        for name, source in work.answers(student)[0].items():
            by_id[name]["source"] = source
        write_notebook(folder / "submitted" / f"s{student:04}" / "hw" / "hw.ipynb", released)

    shares = ["0123456789"[k :: min(CORES, size)] for k in range(min(CORES, size, 10))]
    timing = timed([[nbgrader, "autograde", "hw", f"--student=*[{s}]"] for s in shares], folder)
    timed([[nbgrader, "export"]], folder)
    return timing, read_scores(folder / "grades.csv", "student_id")


def with_otter(folder: Path, work: Workload, size: int) -> tuple[Timing, Scores | None]:
    tools = environment("otter-grader==7.0.0")
    (folder / "tests").mkdir()
    for part in work.parts:
        if not isinstance(part, str):
            (folder / "tests" / f"{part.name}.py").write_text(
                f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {part.name!r}\n"
                f"@test_case(points=1)\ndef test_agrees(env):\n    exec({part.test!r}, dict(env))"
            )
    timed([[tools / "otter", "generate"]], folder)
    work.write_class(folder / "class", size)
    timing = timed([[tools / "python", "-c", OTTER_POOL, CORES]], folder)
    return timing, json.loads((folder / "scores.json").read_text())


def with_kernels(folder: Path, work: Workload, size: int) -> tuple[Timing, Scores | None]:
    """Merely runs each notebook in a Jupyter kernel, and grades nothing."""
    python = environment("nbclient") / "python"
    work.write_class(folder / "class", size)
    return timed([[python, "-c", KERNEL_POOL, CORES]], folder), None


GRADERS = {
    "grade": with_grade,
    "nbgrader": with_nbgrader,
    "otter": with_otter,
    "kernels": with_kernels,
}


def measure(name: str, work: Workload, size: int) -> Timing:
    try:
        with tempfile.TemporaryDirectory() as folder:
            timing, scores = GRADERS[name](Path(folder), work, size)
    except Stalled:
        if name == "grade":
            raise
        print(f"{name} stalled, and is timed again.", file=sys.stderr)
        return measure(name, work, size)
    deserved = {f"s{student:04}": work.answers(student)[1] for student in range(size)}
    if scores not in (None, deserved):
        sys.exit(f"{name} gave {scores}, and not {deserved}")
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, default="small")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 20, 200])
    parser.add_argument(
        "--graders", nargs="+", choices=GRADERS, default=["grade", "nbgrader", "otter"]
    )
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    compileall.compile_dir(Path(grader.__file__).parent, quiet=1)

    print(f"| `{options.workload}` notebooks | grader | wall s | CPU s | peak MB | times as long |")
    print("| ---: | --- | ---: | ---: | ---: | ---: |")
    for size in options.sizes:
        first = None
        for name in options.graders:
            runs = 1 if size > 1 and name != "grade" else options.runs
            timing = median(measure(name, WORKLOADS[options.workload], size) for _ in range(runs))
            first = first or timing
            print(f"| {size} | {name} | {timing} | {timing.wall / first.wall:.1f} |", flush=True)


if __name__ == "__main__":
    main()
