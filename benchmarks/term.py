"""Times `grade serve` with a whole term in its stores: start-up, each page, and the export."""

import argparse
import csv
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import yaml
from msgspec.structs import replace

from grader.assignment.settings import find_assignment
from grader.course.info import Rules
from grader.course.model import MarkKey, Person
from grader.course.results import Results
from grader.course.term import Policy
from grader.report.model import Report
from grader.service.source import find_source
from grader.service.term import Term

CLASS = Path(__file__).resolve().parent.parent / "examples" / "class"
NOTEBOOKS = ("perfect", "transposed", "rounding", "unfinished")
GRADE = [sys.executable, "-P", "-m", "grader"]
NOW = datetime.now(UTC)
OPEN = 2
"""How many assignments are open. The others are published."""
RUNS = 5


def graded_examples(folder: Path) -> list[tuple[bytes, Report]]:
    """Real notebooks with their real reports, of which the stores get copies."""
    paths = [CLASS / f"{name}.ipynb" for name in NOTEBOOKS]
    command = [*GRADE, "run", "projections", *map(str, paths), "--out", "examples"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    results = Results(folder / "examples")
    reports = [results.attempt(name).report for name in NOTEBOOKS]
    return [(path.read_bytes(), r) for path, r in zip(paths, reports, strict=True) if r]


def write_assignment(folder: Path, due: datetime) -> None:
    """A copy of `projections`, with a deadline and a written question."""
    original = find_assignment("projections")
    shutil.copytree(original, folder)
    settings = yaml.safe_load((folder / "assignment.yaml").read_text())
    settings["solution"] = str((original / settings["solution"]).resolve())
    settings["deadline"] = {"due": f"{due:%Y-%m-%d} 23:59", "zone": "UTC", "penalty": "10% per day"}
    (folder / "assignment.yaml").write_text(yaml.safe_dump(settings))
    with (folder / "checks" / "__init__.py").open("a") as file:
        file.write('\nfrom grader import Written\nWritten("essay", points=2)\n')


def fill(folder: Path, students: int, assignments: int, attempts: int) -> list[str]:
    """Write the roster, the assignments and their stores. Returns the assignments' names."""
    examples, rng = graded_examples(folder), random.Random(0)
    people = [Person(f"s{k:04}", f"Student {k}") for k in range(students)]
    (folder / "roster.csv").write_text(
        "\n".join(["id,name", *(f"{p.id},{p.name}" for p in people)])
    )
    dues = {
        f"hw{k + 1:02}": NOW + timedelta(weeks=k + 1 - assignments, days=3)
        for k in range(assignments)
    }
    for name, due in dues.items():
        write_assignment(folder / name, due)
    data = folder / "grade-data"
    term = Term(data, folder / "roster.csv", [], 20)
    term.start([find_source(str(folder / name), data) for name in dues], people)
    term.set_policy(Policy(drop_lowest=2, late_days=3))
    for name, hosted in term.items():
        is_open = name in list(dues)[-OPEN:]
        hosted.set_rules(Rules("open" if is_open else "published"))
        with hosted.store.transaction():
            for person in people:
                last = min(dues[name] + timedelta(days=rng.choice([-1] * 9 + [2])), NOW)
                for hours in range(attempts, 0, -1):
                    notebook, report = rng.choice(examples)
                    received = last - timedelta(hours=hours)
                    attempt = hosted.store.add_upload(person.id, received, "work.ipynb", notebook)
                    report = replace(report, assignment=name, student=person.id)
                    hosted.store.add_result(attempt, report, hosted.info.fingerprint)
                if not is_open or rng.random() < 0.5:
                    hosted.store.add_mark(MarkKey(person.id, "essay", "points"), 2, None)
        (hosted.results.folder / "marks.csv").unlink()
        hosted.results.sync_marks()  # writes the file from the store
    return list(dues)


@contextmanager
def served(folder: Path, names: list[str]) -> Iterator[psutil.Process]:
    command = [*GRADE, "serve", *names, "--roster", "roster.csv", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            if not any(line.startswith(b"Serving") for line in process.stdout or ()):
                sys.exit("The service did not start.")
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def cpu_seconds(server: psutil.Process) -> float:
    """The processor time of the server and its workers, which other load does not stretch."""
    return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children()))


def rest(server: psutil.Process) -> None:
    """Wait until the service has made its handouts and drawn its cases, or for a minute."""
    for _ in range(60):
        before = cpu_seconds(server)
        time.sleep(1)
        if cpu_seconds(server) - before < 0.02:
            return


def seconds_for(url: str) -> float:
    start = time.perf_counter()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        response.read()
    return time.perf_counter() - start


def pages(folder: Path, name: str) -> dict[str, tuple[str, float]]:
    """Each page's address, and its target in seconds."""
    with (folder / "links.csv").open(encoding="utf-8-sig") as file:
        links = {row["student"]: row["link"] for row in csv.DictReader(file)}
    student, staff = links["s0000"], links["instructor"]
    return {
        "a student's home": (student, 0.3),
        "a student's assignment": (f"{student}/{name}", 0.3),
        "a student's feedback": (f"{student}/{name}/attempts/1", 0.3),
        "course": (staff, 0.3),
        "class": (f"{staff}/{name}", 0.3),
        "history": (f"{staff}/{name}/history", 0.3),
        "one student, for the staff": (f"{staff}/{name}/students/s0000", 0.3),
        "marking progress": (f"{staff}/{name}/marking", 0.3),
        "next answer to mark": (f"{staff}/{name}/marking/essay/next", 0.1),
        "term": (f"{staff}/-/term", 0.3),
        "the term's export": (f"{staff}/-/term/export", 5),
    }


def show(what: str, seconds: list[float], cpu: float, target: float) -> bool:
    median = statistics.median(seconds)
    figures = " ".join(f"{1000 * time:7.0f}" for time in (median, max(seconds), cpu, target))
    print(f"{what:28}{figures}{'' if median <= target else '  missed'}", flush=True)
    return median <= target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--assignments", type=int, default=12)
    parser.add_argument("--attempts", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        names = fill(folder, options.students, options.assignments, options.attempts)
        print(f"{'milliseconds':28} median   worst     CPU  target")
        start = time.perf_counter()
        with served(folder, names) as server:
            met = [show("start-up", [time.perf_counter() - start], cpu_seconds(server), 5)]
            rest(server)
            for what, (url, target) in pages(folder, names[-1]).items():
                before = cpu_seconds(server)
                seconds = [seconds_for(url) for _ in range(RUNS)]
                met.append(show(what, seconds, (cpu_seconds(server) - before) / RUNS, target))
    print("All targets are met." if all(met) else "Not all targets are met.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
