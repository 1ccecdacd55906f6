"""Times everything else that users call, on small and large inputs."""

import argparse
import ast
import compileall
import json
import random
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import workload
from timing import GRADE, median, timed
from workload import cell, write_notebook

ROOT = Path(__file__).resolve().parent.parent
LIBRARIES = (
    "import pandas as pd\nimport scipy.stats\nimport matplotlib.pyplot as plt\nplt.plot([1])"
)


class Job(NamedTuple):
    label: str
    arguments: list[object]
    status: int = 0
    runs: int = 5
    fresh: bool = True
    """Whether each run starts without a results folder."""


def handout_cells(assignment: str) -> list[dict]:
    return json.loads((ROOT / "exercises" / assignment / f"{assignment}.ipynb").read_bytes())[
        "cells"
    ]


def corpus(assignment: str) -> dict[tuple[str, str], list[str]]:
    """The tests' answers, by exercise and by "right" or "wrong"."""
    found = defaultdict(list)
    for path in sorted((ROOT / "tests" / "exercises" / "corpus").glob(f"{assignment}*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef) and "__" in node.name:
                node.name, _, how = node.name.partition("__")
                found[node.name, how.partition("_")[0]].append(ast.unparse(node))
    return found


def filled_in(assignment: str, answer: Callable[[str], str]) -> list[dict]:
    """The whole handout, plots included, with `answer(name)` in place of each stub."""
    cells = handout_cells(assignment)
    for content in cells:
        source = "".join(content["source"])
        if content["cell_type"] == "code" and source.endswith("raise NotImplementedError"):
            content["source"] = answer(ast.parse(source).body[0].name)
    return [cell("import scipy.linalg"), *cells]


def small(folder: Path) -> Iterator[Job]:
    yield Job("`--help`", ["--help"])
    yield Job("`list`", ["list"])
    for name in ("projections", "regression", "matrices"):
        reference = (ROOT / "reference" / f"{name}.py").read_text(encoding="utf-8")
        stubs = [node.name for node in ast.parse(reference).body if hasattr(node, "args")]
        wrong = "".join(f"def {stub}(*args):\n    return -1.5 * args[0]\n" for stub in stubs)
        for label, code in (("right", reference), ("blank", ""), ("all wrong", wrong)):
            path = write_notebook(folder / f"{label}.ipynb", [*handout_cells(name), cell(code)])
            status = int(label != "right")
            yield Job(f"`check`, `{name}`, {label}", ["check", path, "--assignment", name], status)


def verify(folder: Path) -> Iterator[Job]:
    for name in ("projections", "regression", "matrices"):
        yield Job(f"`verify {name}`", ["verify", name], runs=1)


def course(folder: Path) -> Iterator[Job]:
    answers, rng = corpus("projections"), random.Random(0)

    def answer(name: str) -> str:
        return rng.choice(answers[name, rng.choice(["right", "right", "wrong"])])

    for student in range(200):
        write_notebook(folder / "class" / f"s{student}.ipynb", filled_in("projections", answer))
    run = ["run", "projections", "class"]
    yield Job("`run projections`, 200 handouts, a third of the answers wrong", run, runs=1)
    yield Job("the same again, with nothing changed", run, fresh=False)
    yield Job("`feedback` for those 200", ["feedback", "results"], runs=1, fresh=False)
    yield Job("`export` for those 200", ["export", "results", "--to", "out.csv"], fresh=False)


def heavy(folder: Path) -> Iterator[Job]:
    workload.write_assignment(folder / "hw")
    (path,) = workload.small().write_class(folder / "one", 1).iterdir()
    cells = json.loads(path.read_text())["cells"]
    picture = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 10**6}}
    write_notebook(path, [*cells, {**cell("pass"), "outputs": [picture] * 50}])
    yield Job("`run`, one notebook of 50 MB", ["run", "hw", path])

    for size in (1, 20):
        name = workload.small(LIBRARIES).write_class(folder / f"libraries{size}", size)
        yield Job(f"`run`, {size} with pandas, SciPy and Matplotlib", ["run", "hw", name])

    large = folder / "large"
    write_notebook(large / "work.ipynb", [cell(workload.definition("gram", "X.T @ X"))])
    (large / "assignment.yaml").touch()
    (large / "solution.py").write_text(workload.definition("gram", "X.T @ X"))
    (large / "checks.py").write_text(
        "from grader import Exercise\nfrom grader.strategies import matrices\n"
        "Exercise('gram(X)', given={'X': matrices(1000, 1000)}, cases=10).matches_solution()"
    )
    yield Job("`check`, ten 1000×1000 arrays each way", ["check", large / "work.ipynb"])


def scale(folder: Path) -> Iterator[Job]:
    workload.write_assignment(folder / "hw")
    for size in (500, 5000):
        workload.small().write_class(folder / "class", size)
        yield Job(f"`run`, {size:,} small notebooks", ["run", "hw", "class"], runs=1)


GROUPS = {group.__name__: group for group in (small, verify, course, heavy, scale)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    compileall.compile_dir(ROOT / "grader", quiet=1)
    print("| command | wall s | CPU s | peak MB |\n| --- | ---: | ---: | ---: |")
    for name in parser.parse_args().groups:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            for job in GROUPS[name](folder):
                timings = []
                for _ in range(job.runs):
                    if job.fresh:
                        shutil.rmtree(folder / "results", ignore_errors=True)
                    timings.append(timed([[GRADE, *job.arguments]], folder, job.status))
                print(f"| {job.label} | {median(timings)} |", flush=True)


if __name__ == "__main__":
    main()
