"""Runs a notebook's cells, recovering from those that hang or crash, and hands out its state."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from grader.protocol import messages as m
from grader.sandbox.limits import Limits
from grader.sandbox.monitor import Fault
from grader.sandbox.process import Connection, Process, expect

_QUICK = 0.5
"""Seconds of work, beside which a fork or a replay costs little."""


@dataclass
class CellOutcome:
    done: m.CellDone | None = None
    """None if the cell had to be left out."""
    fault: Fault | None = None


class Session:
    """A notebook that has been run. Each visit finds the state that its last cell left."""

    def __init__(
        self, start: Callable[[], Process], cells: Sequence[m.RunCell], limits: Limits, forks: bool
    ) -> None:
        self.outcomes: dict[int, CellOutcome] = {}
        self.clock_faults: set[str] = set()
        """The kinds of fault so far that the wall clock decided."""
        self._start = start
        self._cells = cells
        self._limits = limits
        self._may_fork = forks
        self._forkable = False
        self._spent = 0.0
        self._process: Process | None = None
        self._spare: Connection | None = None
        self._listing: object = None

    def __enter__(self) -> Self:
        try:
            self._replay(charge=True)
        except BaseException:
            self._discard()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._discard()

    @contextmanager
    def visit(self, share: float = 1.0, *, used: bool = False) -> Iterator[Connection]:
        """A line to the notebook's state, good for a `share` of an exercise's time.

        With `used`, which `spare_suits` must have allowed, it is the line of the last visit.
        """
        if self._spent > self._limits.submission_seconds:
            raise self._out_of_time()
        if not used:
            self._drop_spare()
        process = self._process or self._replay(charge=False)
        process.monitor.begin(self._limits.exercise_seconds * share)
        if self._spare is None:
            self._spare = process.fork() if self._may_fork and self._forkable else process.line
        try:
            yield self._spare
        except BaseException as error:
            self._drop_spare()
            if isinstance(error, Fault) and share == 1:  # else a full visit will decide
                self._note(error)
            if not (
                isinstance(error, Fault) and error.is_timeout and process.monitor.kill_others()
            ):
                self._discard()
            raise
        finally:
            self._spent += process.monitor.spent
            if self._process is not None and process.listing() != self._listing:
                self._discard()  # copies share the folder, so only a replay restores it

    def spare_suits(self, name: str) -> bool:
        """Whether the last visit was quick, and left nothing that the answer `name` could meet."""
        if self._spare is None or self._process is None or self._process.monitor.spent > _QUICK:
            return False
        with suppress(Fault), self.visit(_QUICK / self._limits.exercise_seconds, used=True) as line:
            return expect(m.Suited, line.ask(m.Suits(name))).is_so
        return False

    def _drop_spare(self) -> None:
        if self._spare is not None and self._process is not None:
            if self._spare is self._process.line:
                self._discard()
            else:
                self._spare.channel.close()
        self._spare = None

    def _replay(self, charge: bool) -> Process:
        """Run the cells in a clean folder, again without each one that brings the process down."""
        while True:
            self._process = process = self._start()
            self._forkable = True
            if all(self._run(process, cell, charge) for cell in self._cells):
                self._listing = process.listing()
                return process
            self._discard()
            charge = True

    def _run(self, process: Process, cell: m.RunCell, charge: bool) -> bool:
        """Whether the process outlived the cell."""
        earlier = self.outcomes.get(cell.number)
        if earlier is not None and earlier.done is None:
            return True
        if earlier is None and self._spent > self._limits.submission_seconds:
            self.outcomes[cell.number] = CellOutcome(fault=self._out_of_time())
            return True
        process.monitor.begin(self._limits.cell_seconds, interrupt=True)
        try:
            done = expect(m.CellDone, process.line.ask(cell))
            outcome = CellOutcome(done, process.monitor.overrun)
            self._forkable = done.forkable
        except Fault as fault:
            outcome = CellOutcome(fault=process.monitor.overrun or fault)
        self.outcomes[cell.number] = outcome
        if outcome.fault:
            self._note(outcome.fault)
        if charge:
            # A crash is charged a second, or endless quick crashes would replay for free.
            overran = process.monitor.overrun is not None
            self._spent += self._limits.cell_seconds if overran else process.monitor.spent
            self._spent += outcome.done is None
        return outcome.done is not None

    def _note(self, fault: Fault) -> None:
        if fault.kind in ("asleep", "starved"):
            self.clock_faults.add(fault.kind)

    def _out_of_time(self) -> Fault:
        seconds = self._limits.submission_seconds
        what = f"was not run, as the notebook had used up its {seconds:g} s"
        return Fault("time", what, sudden=False)

    def _discard(self) -> None:
        if self._process is not None:
            self._process.close()
        if self._spare is not None:
            self._spare.channel.close()
        self._process = self._spare = None


@dataclass(frozen=True)
class Spare:
    """The process that the last exercise used. Using it again saves a fork or a replay.

    Something that `suits` cannot see may have changed in it, so a failure there proves nothing.
    """

    session: Session

    def suits(self, name: str) -> bool:
        return self.session.spare_suits(name)

    def visit(self, share: float = 1.0) -> AbstractContextManager[Connection]:
        return self.session.visit(share, used=True)
