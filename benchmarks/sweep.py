"""Runs notebooks confined and in a real Jupyter kernel, and compares how each cell ends.

    python benchmarks/sweep.py                 a notebook for each installed library
    python benchmarks/sweep.py A.ipynb ...     these notebooks, each with its folder's files

The real kernel is not confined. It runs on a copy of the folder, in a network namespace with
loopback alone, so that downloads fail on both sides. Linux only; needs `unshare`.
"""

import argparse
import fcntl
import importlib.util
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
from library_notebooks import NOTEBOOKS
from nbclient import NotebookClient

from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import MIB, Limits
from grader.sandbox.program import Program
from grader.sandbox.runner import Runner
from grader.sandbox.threads import ONE_THREAD
from grader.submissions import read_cells

LIMITS = Limits(cell_seconds=60)
SIOCSIFFLAGS, IFF_UP = 0x8914, 1

Endings = dict[int, tuple[str, str]]
"""For each cell's number, "ok" or the name of its exception, and the message."""


def folder_files(notebook: Path) -> dict[str, bytes]:
    """The files beside and below `notebook`, without hidden and very large ones."""
    paths = [path for path in notebook.parent.rglob("*") if path.is_file()]
    names = {path.relative_to(notebook.parent).as_posix(): path for path in paths}
    return {
        name: path.read_bytes()
        for name, path in names.items()
        if "/." not in f"/{name}" and path.stat().st_size < 20 * MIB
    }


def run_confined(runner: Runner, notebook: Path) -> Endings:
    program = Program(read_cells(notebook.name, notebook.read_bytes()), folder_files(notebook))
    endings = {}
    with runner.open(program, LIMITS) as session:
        for number, outcome in session.outcomes.items():
            if outcome.fault:
                endings[number] = outcome.fault.kind, outcome.fault.what
            elif outcome.done and (error := outcome.done.error):
                endings[number] = error.kinds[0], error.message
            else:
                endings[number] = "ok", ""
    return endings


def run_in_jupyter(notebook: Path) -> Endings:
    with tempfile.TemporaryDirectory() as temporary:
        folder, result = Path(temporary, "work"), Path(temporary, "endings.json")
        for name, data in folder_files(notebook).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        inner = [sys.executable, Path(__file__).resolve(), "--kernel-into", result, notebook.name]
        path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
        # No index, so that a notebook's `pip install` cannot change the environment.
        env = {**ONE_THREAD, "PATH": path, "HOME": temporary, "PIP_NO_INDEX": "1"}
        command = ["unshare", "--net", *as_root, *inner]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode:
            return {0: ("no kernel", done.stderr[-300:])}
        return {int(number): tuple(end) for number, end in json.loads(result.read_text()).items()}


def be_jupyter(notebook: Path, result: Path) -> None:
    """Inside the namespace: bring loopback up, run the notebook and write how its cells ended."""
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    document = nbformat.read(notebook, 4)
    NotebookClient(
        document,
        kernel_name="python3",
        allow_errors=True,
        timeout=int(LIMITS.cell_seconds),
        interrupt_on_timeout=True,
        skip_cells_with_tag="\0",
        on_cell_executed=(replies := Replies()).note,
    ).execute()
    result.write_text(json.dumps(replies.endings))


class Replies:
    def __init__(self) -> None:
        self.endings: Endings = {}

    def note(self, cell: object, cell_index: int, execute_reply: dict) -> None:
        reply = execute_reply["content"]
        self.endings[cell_index + 1] = reply.get("ename", "ok"), reply.get("evalue", "")


def library_notebooks(folder: Path) -> Iterator[Path]:
    for library, sources in NOTEBOOKS.items():
        if importlib.util.find_spec(library) is None:
            print(f"{library}: not installed, left out")
            continue
        (path := folder / library / f"{library}.ipynb").parent.mkdir()
        cells = [nbformat.v4.new_code_cell(source.strip()) for source in sources]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
        yield path


def compare(runner: Runner, notebook: Path) -> tuple[int, int]:
    """Print the cells that end differently. Returns how many cells ran, and how many differ."""
    real, confined = run_in_jupyter(notebook), run_confined(runner, notebook)
    numbers = sorted(real.keys() | confined.keys())
    pairs = [(n, real.get(n, ("not run", "")), confined.get(n, ("not run", ""))) for n in numbers]
    different = [(n, theirs, ours) for n, theirs, ours in pairs if theirs[0] != ours[0]]
    failing = sum(kind != "ok" for kind, _ in real.values())
    print(
        f"{notebook.name}: {len(pairs)} cells, {failing} fail in Jupyter, {len(different)} differ"
    )
    for number, theirs, ours in different:
        print(f"  cell {number}, Jupyter:  {theirs[0]} {theirs[1][:150]!r}")
        print(f"  cell {number}, confined: {ours[0]} {ours[1][:150]!r}")
    sys.stdout.flush()
    return len(pairs), len(different)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("notebooks", nargs="*", type=Path)
    parser.add_argument("--kernel-into", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.kernel_into:
        be_jupyter(arguments.notebooks[0], arguments.kernel_into)
        return 0
    with tempfile.TemporaryDirectory() as folder, Launcher() as launcher:
        runner = Runner.confined(launcher, [])
        notebooks = arguments.notebooks or list(library_notebooks(Path(folder)))
        counts = [compare(runner, notebook) for notebook in notebooks]
    cells, different = map(sum, zip(*counts, strict=True))
    print(f"{len(notebooks)} notebooks, {cells} cells, {different} differ")
    return int(different > 0)


if __name__ == "__main__":
    sys.exit(main())
