"""Runs a notebook's cells, recovering from those that hang or crash, and hands out copies."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Self, TypeVar

from grader.errors import GraderError
from grader.protocol import messages as m
from grader.sandbox.connection import Connection, expect
from grader.sandbox.limits import Limits
from grader.sandbox.monitor import Fault
from grader.sandbox.process import Process
from grader.sandbox.program import SETUP_CELL, Program
from grader.sandbox.scratch import Listing, free_bytes, listing

T = TypeVar("T")
_DEADLOCK_SECONDS = 1.0
"""The sleep after which a fork is taken to wait for a thread that it lacks."""


@dataclass
class CellOutcome:
    done: m.CellDone | None = None
    """None if the cell had to be left out."""
    fault: Fault | None = None


@dataclass(frozen=True)
class _Copy:
    connection: Connection
    bystanders: set[int] | None = None
    """The processes from before a fork, which outlive it. None for the notebook's own process."""


class Session:
    """A notebook that has been run. Each copy of it has the state that the last cell left.

    A copy is a fork where that is possible. Otherwise it is the notebook's own process, and the
    cells are replayed for the next copy.
    """

    def __init__(
        self,
        start: Callable[[], Process],
        program: Program,
        limits: Limits,
        forks: bool,
    ) -> None:
        self.outcomes: dict[int, CellOutcome] = {}
        self.clock_faults: set[str] = set()
        """The kinds of fault so far that the wall clock or the grader's overhead decided."""
        self.least_free_bytes = float("inf")
        """The room on the scratch folder's disk, at its lowest after a failure or a check."""
        self.draws: set[tuple[int, str]] = set()
        """Each cell that has drawn from a global generator, if the program is cut short."""
        self.spent = 0.0
        """The seconds that count against the limit for the submission."""
        self._start = start
        self._cells = program.requests()
        self._is_cut = bool(program.lines)
        self._limits = limits
        self._forks = forks
        self._overhead = 0.0
        self._process: Process | None = None
        self._original: tuple[m.Threads, Listing] | None = None
        self._shared: _Copy | None = None
        self._change: Callable[[Connection], None] | None = None
        self._seconds = limits.exercise_seconds

    def __enter__(self) -> Self:
        try:
            self._replay(charge=True)
        except BaseException:
            self._discard()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._discard()

    def vary(self, change: Callable[[Connection], None] | None, seconds: float) -> None:
        """From now on, apply `change` to each copy, and give each task `seconds`."""
        self._drop_shared()
        self._change, self._seconds = change, seconds

    def run(self, task: Callable[[Connection], T], is_pass: Callable[[T], bool]) -> T:
        """The result of `task` on a fresh copy. Raises Fault if the copy has to be given up.

        A fork lacks the notebook's other threads, and some libraries abort in one. A failure that
        this could explain is tried again in the notebook's own process.
        """
        if not self._forks:
            return self._run_unforked(task)
        threads = self._prepare_to_fork()
        if threads.shared:
            return self._run_unforked(task)
        patience = _DEADLOCK_SECONDS if threads.python or threads.native else None
        spent = self.spent
        try:
            with self._fresh(fork=True, patience=patience) as connection:
                result = task(connection)
            if is_pass(result) or not threads.python:
                return result
        except Fault as fault:
            is_deadlock = fault.kind == "asleep" and patience
            if not (threads.python or is_deadlock or fault.kind == "crash"):
                self._note(fault)
                raise
        self.spent = spent
        return self._run_unforked(task)

    def fresh(self) -> AbstractContextManager[Connection]:
        """A fresh copy with all its threads, for work that cannot be tried again."""
        threads = self._prepare_to_fork() if self._forks else None
        return self._fresh(fork=threads is not None and not (threads.python or threads.shared))

    @contextmanager
    def shared(self, share: float) -> Iterator[Connection]:
        """The copy kept for requests that change nothing, good for a `share` of a task's time.

        It is the notebook's own process, which saves a fork, unless `vary` has set a change.
        """
        process = self._live_process()
        overhead = self._overhead_left if share == 1 else self._seconds * share
        process.monitor.begin(self._seconds * share, overhead=overhead)
        try:
            if self._shared is None:
                self._shared = self._copy(process, self._forks and self._change is not None)
                if self._change:
                    self._change(self._shared.connection)
            yield self._shared.connection
        except BaseException as error:
            self._drop_shared(error)
            raise
        self._charge(process)

    def _run_unforked(self, task: Callable[[Connection], T]) -> T:
        try:
            with self._fresh(fork=False) as connection:
                return task(connection)
        except Fault as fault:
            self._note(fault)
            raise

    @contextmanager
    def _fresh(self, *, fork: bool, patience: float | None = None) -> Iterator[Connection]:
        if not fork:
            self._drop_shared()
        process = self._live_process()
        process.monitor.begin(self._seconds, patience=patience, overhead=self._overhead_left)
        copy, cause = self._copy(process, fork), None
        try:
            if self._change:
                self._change(copy.connection)
            yield copy.connection
            self._note_draws(copy.connection, m.CHECKS)
        except BaseException as error:
            cause = error
            raise
        finally:
            self._charge(process)
            self._measure_disk(process)
            self._end(process, copy, cause)
            self._restore_files()

    def _charge(self, process: Process) -> None:
        self.spent += process.monitor.spent
        self._overhead += process.monitor.overhead

    @property
    def _overhead_left(self) -> float:
        """Round trips are not charged to a student, but even they must end."""
        return max(self._limits.submission_seconds, Limits().submission_seconds) - self._overhead

    def _live_process(self) -> Process:
        if self.spent > self._limits.submission_seconds:
            raise self._out_of_time()
        return self._process or self._replay(charge=False)

    def _copy(self, process: Process, fork: bool) -> _Copy:
        if not fork:
            return _Copy(process.connection)
        bystanders = process.monitor.pids()
        return _Copy(process.fork(), bystanders)

    def _end(self, process: Process, copy: _Copy, cause: BaseException | None) -> None:
        """End a copy and all that it started. A fault of resources may have spoilt the original."""
        copy.connection.channel.close()
        is_spoilt = isinstance(cause, Fault) and not cause.is_timeout
        if (
            is_spoilt
            or copy.bystanders is None
            or not process.monitor.kill_all_but(copy.bystanders)
        ):
            self._discard()

    def _drop_shared(self, cause: BaseException | None = None) -> None:
        copy, self._shared = self._shared, None
        if copy and self._process and (copy.bystanders is not None or cause or self._change):
            self._end(self._process, copy, cause)

    def _prepare_to_fork(self) -> m.Threads:
        """Have the process stop its idle threads, and note what its copies must find."""
        process = self._live_process()
        if self._original is None:
            process.monitor.begin(self._limits.cell_seconds)
            threads = m.Threads(python=True)  # a process that does not answer is replayed
            with suppress(Fault):
                threads = expect(m.Threads, process.connection.ask(m.PrepareToFork()))
            threads.native = process.monitor.has_threads()
            self._original = threads, listing(process.scratch)
        return self._original[0]

    def _restore_files(self) -> None:
        """Copies share the folder. New files are deleted, and a changed one takes a replay."""
        if self._process is None or self._original is None:
            return
        process, (_, original) = self._process, self._original
        now = listing(process.scratch)
        if now != original and now.items() >= original.items():
            # The confined process deletes them, so that no link can lead outside its folder.
            process.monitor.begin(self._limits.cell_seconds)
            with suppress(Fault):
                process.connection.ask(m.Remove([path for path in now if path not in original]))
                now = listing(process.scratch)
        if now != original:
            self._discard()

    def _replay(self, charge: bool) -> Process:
        """Run the cells in a clean folder, again without each one that brings the process down."""
        while True:
            self._process = process = self._start()
            if all(self._run_cell(process, cell, charge) for cell in self._cells):
                return process
            self._discard()
            charge = True

    def _run_cell(
        self, process: Process, cell: m.RunCell | m.ExpectTests | m.Keep, charge: bool
    ) -> bool:
        """Run one cell, and say whether the process outlived it."""
        if not isinstance(cell, m.RunCell):
            process.connection.channel.send(cell)
            return True
        earlier = self.outcomes.get(cell.number)
        if earlier is not None and earlier.done is None:
            return True
        is_setup = cell.number == SETUP_CELL
        if earlier is None and not is_setup and self.spent > self._limits.submission_seconds:
            self.outcomes[cell.number] = CellOutcome(fault=self._out_of_time())
            return True
        process.monitor.begin(self._limits.cell_seconds, interrupt=True)
        try:
            done = expect(m.CellDone, process.connection.ask(cell))
            self._note_draws(process.connection, cell.number)
            outcome = CellOutcome(done, process.monitor.overrun)
        except Fault as fault:
            outcome = CellOutcome(fault=process.monitor.overrun or fault)
        if is_setup:
            _require_success(outcome)
            return True
        self.outcomes[cell.number] = outcome
        if outcome.fault:
            self._note(outcome.fault)
        if outcome.done is None or outcome.done.error:
            self._measure_disk(process)
        if charge:
            # A crash is charged a second, or endless quick crashes would replay for free.
            overran = process.monitor.overrun is not None
            self.spent += self._limits.cell_seconds if overran else process.monitor.spent
            self.spent += outcome.done is None
        return outcome.done is not None

    def _note_draws(self, connection: Connection, cell: int) -> None:
        if self._is_cut:
            moved = expect(m.Drawn, connection.ask(m.Draws())).generators
            self.draws |= {(cell, generator) for generator in moved}

    def _measure_disk(self, process: Process) -> None:
        self.least_free_bytes = min(self.least_free_bytes, free_bytes(process.scratch.parent))

    def _note(self, fault: Fault) -> None:
        if fault.kind in ("asleep", "starved", "round trips"):
            self.clock_faults.add(fault.kind)

    def _out_of_time(self) -> Fault:
        seconds = self._limits.submission_seconds
        what = f"was not run, as the notebook had used up its {seconds:g} s"
        return Fault("time", what, sudden=False)

    def _discard(self) -> None:
        if self._process is not None:
            self._process.close()
        if self._shared is not None:
            self._shared.connection.channel.close()
        self._process = self._shared = self._original = None


def _require_success(setup: CellOutcome) -> None:
    if setup.fault:
        raise GraderError(f"The assignment's setup code {setup.fault.what}.")
    if setup.done and (error := setup.done.error):
        cause = f"{error.kinds[0]}: {error.message}"
        raise GraderError(f"The assignment's setup code stopped at line {error.line}. {cause}")
