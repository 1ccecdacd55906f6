"""Times `grade serve projections` on loopback: lone uploads, a rush, and a rush with a kill."""

import argparse
import csv
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psutil

from grader.errors import GraderError, UsageError
from grader.service.client import Client

CLASS = Path(__file__).resolve().parent.parent / "examples" / "class"
NOTEBOOKS = [
    CLASS / f"{name}.ipynb" for name in ("perfect", "transposed", "rounding", "unfinished")
]
LONE_UPLOADS = 5


class Service:
    def __init__(self, folder: Path, students: int) -> None:
        self.folder = folder
        (folder / "roster.csv").write_text("\n".join(["id", *(f"s{k}" for k in range(students))]))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.start()
        with (folder / "links.csv").open(encoding="utf-8-sig") as file:
            self.links = [row["link"] for row in csv.DictReader(file) if row["role"] == "student"]

    def start(self) -> None:
        options = ["projections", "--roster", "roster.csv", "--port", str(self.port)]
        command = [sys.executable, "-P", "-m", "grader", "serve", *options]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE)
        if not any(line.startswith(b"Serving") for line in self.process.stdout or ()):
            sys.exit("The service did not start.")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def rest(self) -> None:
        """Wait until the service has drawn its cases ahead, or for two minutes."""
        for _ in range(240):
            before = self.cpu_seconds()
            time.sleep(0.5)
            if self.cpu_seconds() - before < 0.02:
                return

    def cpu_seconds(self) -> float:
        """The processor time of the server and its workers, without the notebooks."""
        server = psutil.Process(self.process.pid)
        return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children()))

    def attempts(self) -> tuple[int, int]:
        """How many attempts the service holds, and how many of those are not graded."""
        store = self.folder / "grade-data/results/projections/.grade-results/store.sqlite3"
        with closing(sqlite3.connect(store)) as db:
            count, waiting = db.execute(
                "SELECT count(*), total(is_waiting) FROM attempts"
            ).fetchone()
        return count, int(waiting)


class Outcome(NamedTuple):
    acknowledged: float
    """Seconds from the start of the try that succeeded."""
    retries: int
    graded_at: float
    seed: int


def hand_in(link: str, notebook: Path, at: float) -> Outcome:
    """Upload as `grade submit` does, trying again while the service is down."""
    time.sleep(max(at - time.monotonic(), 0))
    client = Client(link)
    for retries in range(120):
        start = time.monotonic()
        try:
            assignment, receipt = client.hand_in(notebook, None)
        except (UsageError, GraderError):
            time.sleep(0.5)
            continue
        acknowledged = time.monotonic() - start
        report, _ = client.wait(assignment, receipt.number)
        if report.status != "graded":
            raise GraderError(f"{notebook.name} was not graded: {report.notes[0]}")
        if notebook.stem == "perfect" and report.score != report.max_score:
            raise GraderError(f"{notebook.name} lost points on seed {report.seed}.")
        return Outcome(acknowledged, retries, time.monotonic(), report.seed)
    raise GraderError("An upload was never acknowledged.")


def lone(service: Service) -> bool:
    seconds = []
    for k in range(LONE_UPLOADS):
        service.rest()
        start = time.monotonic()
        outcome = hand_in(service.links[k], NOTEBOOKS[k % len(NOTEBOOKS)], start)
        seconds.append(outcome.graded_at - start)
    print(f"A lone upload, {LONE_UPLOADS} times")
    print(f"  graded in     {statistics.median(seconds):.2f} s, at worst {max(seconds):.2f} s")
    return max(seconds) < 1


def rush(service: Service, seconds: float, patience: float, *, kill: bool) -> bool:
    service.rest()
    count, (earlier, _) = len(service.links), service.attempts()
    start = time.monotonic()
    with ThreadPoolExecutor(count) as pool:
        futures = [
            pool.submit(hand_in, link, NOTEBOOKS[k % len(NOTEBOOKS)], start + seconds * k / count)
            for k, link in enumerate(service.links)
        ]
        if kill:
            time.sleep(seconds / 2)
            service.close()
            service.start()
        try:
            outcomes = [f.result(start + patience - time.monotonic()) for f in futures]
        except BaseException:
            service.close()  # so that the others give up
            raise
    held, waiting = service.attempts()
    acknowledged = [outcome.acknowledged for outcome in outcomes]
    last = max(outcome.graded_at for outcome in outcomes) - start
    print(f"{count} uploads within {seconds:g} s{', killed midway' if kill else ''}")
    usual, worst = statistics.median(acknowledged), max(acknowledged)
    print(f"  acknowledged  {usual:.3f} s, at worst {worst:.3f} s")
    print(f"  sent again    {sum(outcome.retries > 0 for outcome in outcomes)}, as it was down")
    print(f"  stored        {held - earlier}, of which {waiting} not graded")
    print(
        f"  all graded    {last:.1f} s after the first, on {len({o.seed for o in outcomes})} seeds"
    )
    return worst < 1 and last < 120 and held - earlier >= count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uploads", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=30, help="that a rush lasts")
    parser.add_argument("--patience", type=float, default=360, help="seconds to wait for a rush")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Service(Path(folder), max(options.uploads, LONE_UPLOADS))) as service,
    ):
        met = [lone(service)]
        met += [rush(service, options.seconds, options.patience, kill=k) for k in (False, True)]
    print("Targets: graded alone in 1 s; in a rush, acknowledged in 1 s and all graded in 120 s.")
    print("All are met." if all(met) else "Not all are met.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
