"""What an audit found."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Edit:
    """The lines that a mutant changes."""

    place: str
    old: str
    new: str
    effect: str = ""
    """A result that the change makes wrong, where one is known."""


@dataclass(frozen=True)
class Finding:
    """One finding. A weakness fails the audit. `same` and `free` are mutants that are right."""

    kind: Literal["weakness", "warning", "same", "free"]
    subject: str
    text: str = ""
    edit: Edit | None = None
    detail: tuple[str, ...] = ()
    """Lines to show as they are."""


@dataclass
class Stage:
    """One of the audit's questions."""

    tried: int = 0
    findings: list[Finding] = field(default_factory=list)
    skipped: str | None = None
    """The reason why the stage could not be run."""
    left_out: int = 0
    """The number of mutants beyond the budget."""

    @property
    def weaknesses(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "weakness"]


@dataclass
class Audit:
    solution: Stage = field(default_factory=Stage)
    handout: Stage = field(default_factory=Stage)
    trivial: Stage = field(default_factory=Stage)
    mutants: Stage = field(default_factory=Stage)
    cases: Stage = field(default_factory=Stage)

    @property
    def stages(self) -> list[Stage]:
        return [self.solution, self.handout, self.trivial, self.mutants, self.cases]

    @property
    def exit_status(self) -> int:
        return int(any(stage.weaknesses for stage in self.stages))

    def add(self, part: "Audit") -> None:
        for stage, more in zip(self.stages, part.stages, strict=True):
            stage.tried += more.tried
            stage.left_out += more.left_out
            stage.findings += more.findings
            stage.skipped = stage.skipped or more.skipped


def listed(words: list[str], conjunction: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last
