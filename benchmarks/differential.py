"""Grades real nbgrader and Otter assignments with the peer and with grade, and compares points.

For each assignment, the solution, the handout as the peer releases it, and two half-solved mixes
are handed in. Run this with a Python that has the courses' libraries: the peer is installed into
an environment of its own, which sees the same ones. The peer runs other people's code with your
rights, cut off from the network by Linux's `unshare`.
"""

import argparse
import copy
import ctypes
import hashlib
import importlib
import json
import math
import os
import random
import resource
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import yaml
from timing import WORK

Json = dict[str, Any]
Scores = dict[str, dict[str, Sequence[float | None]]]
"""By student and question: the points earned (None if a person decides), and the most points.

For a test that is worth nothing, a peer may add whether it passed.
"""
CORES = os.cpu_count() or 1
CLASS_SIZE = 20
OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
PR_SET_CHILD_SUBREAPER = 36


class Failed(Exception):
    """A grader could not grade an assignment at all."""


class Handout(NamedTuple):
    notebook: Json
    """As the peer released it."""
    answers: dict[int, str]
    """The solution's source for each cell that students fill in, by the cell's index."""


class Peer(Protocol):
    """What a module `differential_NAME.py` provides. `work` is a folder of the assignment's own."""

    REQUIREMENT: str

    def accepts(self, assignment: Path) -> bool: ...

    def release(self, assignment: Path, work: Path, tools: Path) -> dict[str, Handout]:
        """Have the peer release a copy of the assignment. Gives the notebooks by file name."""

    def place(self, assignment: Path, student: str, file: str) -> Path:
        """Where a student's notebook is put, relative to `work`, below a folder for the class."""

    def commands(self, assignment: Path, work: Path, tools: Path, jobs: int) -> list[list[object]]:
        """The commands that grade the class when they run side by side in `work`."""

    def scores(self, work: Path) -> Scores: ...


def run(commands: Sequence[Sequence[object]], cwd: Path, statuses: Sequence[int] = (0,)) -> None:
    """Run commands side by side, with loopback as their only network."""
    log = cwd / "log"
    with log.open("w") as output:
        running = []
        for command in commands:
            path = os.pathsep.join([str(Path(str(command[0])).parent), os.environ["PATH"]])
            env = {**os.environ, "PATH": path, "HOME": str(WORK / "home")}
            arguments = [*OFFLINE, *map(str, command)]
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            running.append(subprocess.Popen(arguments, cwd=cwd, env=env, **streams))
        ended = [process.wait() for process in running]
    if any(status not in statuses for status in ended):
        raise Failed(log.read_text(errors="replace")[-1500:])


def environment(requirement: str) -> Path:
    """The `bin` folder of an environment that has the peer, and sees this one's libraries."""
    libraries = "\n".join(path for path in sys.path if path.endswith("-packages"))
    folder = WORK / f"{requirement.replace('==', '-')}-{digest(libraries.encode())}"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        packages = sysconfig.get_path("purelib", vars={"base": folder})
        Path(packages, "libraries.pth").write_text(libraries)
        install = ["-m", "pip", "install", "--quiet", requirement, "ipykernel"]
        subprocess.run([folder / "bin" / "python", *install], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:8]


def peer_for(assignment: Path) -> Any:
    for file in sorted(Path(__file__).parent.glob("differential_*.py"), reverse=True):
        if (peer := importlib.import_module(file.stem)).accepts(assignment):
            return peer
    raise Failed("It is no nbgrader or Otter assignment.")


Choice = Callable[[list[int]], Sequence[int]]
"""Picks the answers that a student got right."""
MIXES: dict[str, Choice] = {
    "solution": lambda cells: cells,
    "blank": lambda cells: [],
    "first-half": lambda cells: cells[: (len(cells) + 1) // 2],
    "random-half": lambda cells: random.Random(0).sample(cells, len(cells) // 2),
}


def most_of(student: int) -> Choice:
    return lambda cells: random.Random(student).sample(cells, len(cells) - len(cells) // 5)


def hand_in(peer: Peer, assignment: Path, work: Path, students: dict[str, Choice]) -> None:
    """Start `work` afresh, with the peer's release and each student's notebooks."""
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    for file, handout in peer.release(assignment, work, environment(peer.REQUIREMENT)).items():
        for student, choose in students.items():
            notebook = copy.deepcopy(handout.notebook)
            for index in choose(sorted(handout.answers)):
                # The comment keeps two students' work from being the same.
                cell = notebook["cells"][index]
                comment = f"\n# {student}" if cell["cell_type"] == "code" else ""
                cell["source"] = handout.answers[index] + comment
            path = work / peer.place(assignment, student, file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(notebook))


def with_peer(peer: Peer, assignment: Path, work: Path, jobs: int) -> None:
    run(peer.commands(assignment, work, environment(peer.REQUIREMENT), jobs), work)


def with_grade(peer: Peer, assignment: Path, work: Path, jobs: int) -> None:
    shutil.rmtree(work / "results", ignore_errors=True)
    handed_in = peer.place(assignment, "student", "file").parts[0]
    command = [sys.executable, "-P", "-m", "grader", "run", assignment, handed_in, "--jobs", jobs]
    run([command], work, statuses=(0, 1))


def our_scores(work: Path) -> Scores:
    scores: Scores = {}
    for file in (work / "results" / "reports").glob("*.yaml"):
        report = yaml.safe_load(file.read_bytes())
        written = [mark for mark in report["final"].get("marks", []) if mark.get("written")]
        own = scores[report["student"]] = {q["id"]: (q["score"], q["max_score"]) for q in written}
        for question in report["exercises"]:
            passed = all(check["status"] == "passed" for check in question["checks"])
            own[question["id"]] = (question["score"], question["max_score"], passed)
    return scores


def differences(theirs: Scores, ours: Scores) -> Iterator[str]:
    def same(a: float | None, b: float | None) -> bool:
        return a is b if a is None or b is None else math.isclose(a, b, abs_tol=1e-6)

    for student in sorted(theirs.keys() | ours.keys()):
        expected, got = theirs.get(student, {}), ours.get(student, {})
        for question in sorted(expected.keys() | got.keys()):
            a, b = expected.get(question), got.get(question)
            if a is None or b is None or not all(map(same, a, b)):
                yield f"{student}, {question}: the peer gives {a and tuple(a)}, grade {b}"


def work_folder(peer: Peer, assignment: Path) -> Path:
    """A folder that changes with the assignment's notebooks and with the peer's environment."""
    files = sorted(assignment.glob("*.ipynb")) if assignment.is_dir() else [assignment]
    places = [os.fsencode(path) for path in (assignment, environment(peer.REQUIREMENT))]
    return WORK / "differential" / digest(*places, *(file.read_bytes() for file in files))


def compare(assignment: Path, options: argparse.Namespace) -> tuple[int, list[str]]:
    """The number of scores compared, and the differences."""
    peer = peer_for(assignment)
    work = work_folder(peer, assignment)
    if options.fresh or not (work / "peer.json").exists():
        hand_in(peer, assignment, work, MIXES)
        with_peer(peer, assignment, work, options.jobs)
        (work / "peer.json").write_text(json.dumps(peer.scores(work)))
    theirs: Scores = json.loads((work / "peer.json").read_text())
    totals = {name: sum(q[0] or 0 for q in theirs.get(name, {}).values()) for name in MIXES}
    print(f"  {work.name}: the peer gives", ", ".join(f"{k} {v:g}" for k, v in totals.items()))
    if options.peer_only:
        return 0, []
    with_grade(peer, assignment, work, options.jobs)
    return sum(map(len, theirs.values())), list(differences(theirs, our_scores(work)))


@contextmanager
def stopwatch(label: str) -> Iterator[None]:
    """Print the wall time, and the CPU time of all processes that were started, orphans too."""

    def cpu() -> float:
        with suppress(ChildProcessError):
            while True:
                os.wait()
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    used, start = cpu(), time.perf_counter()
    yield
    wall = time.perf_counter() - start
    print(f"  {label}: {wall:.1f} s wall, {cpu() - used:.1f} s CPU")


def time_class(assignment: Path, options: argparse.Namespace) -> tuple[int, list[str]]:
    """Time a class, each of whom got four fifths right, and compare as `compare` does."""
    peer = peer_for(assignment)
    work = work_folder(peer, assignment).with_suffix(".class")
    hand_in(peer, assignment, work, {f"s{k:02}": most_of(k) for k in range(CLASS_SIZE)})
    with stopwatch("grade"):
        with_grade(peer, assignment, work, options.jobs)
    with stopwatch(peer.REQUIREMENT):
        with_peer(peer, assignment, work, options.jobs)
    theirs = peer.scores(work)
    return sum(map(len, theirs.values())), list(differences(theirs, our_scores(work)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", type=Path, nargs="+")
    parser.add_argument("--time", action="store_true", help=f"time a class of {CLASS_SIZE}")
    parser.add_argument("--jobs", type=int, default=CORES, help="notebooks to grade at once")
    parser.add_argument("--fresh", action="store_true", help="ignore the peer's saved results")
    parser.add_argument("--peer-only", action="store_true", help="only save the peer's results")
    options = parser.parse_args()
    (WORK / "home").mkdir(parents=True, exist_ok=True)

    compared = different = failed = 0
    for assignment in options.assignments:
        print(assignment, flush=True)
        try:
            count, found = (time_class if options.time else compare)(assignment.resolve(), options)
        except Failed as error:
            failed += 1
            print(f"  not compared: {error}")
            continue
        compared, different = compared + count, different + len(found)
        print("".join(f"  {line}\n" for line in found), end="")
    print(f"{compared} scores compared, {different} differ, {failed} assignments not compared")
    sys.exit(1 if different or failed else 0)


if __name__ == "__main__":
    import differential  # the peers' modules import it by this name, and must share its `Failed`

    differential.main()
