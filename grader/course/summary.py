"""The closing table of a run. It is as short for 5,000 students as for 20."""

import statistics
import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from grader.course.class_faults import class_faults
from grader.course.grades import GRADES_FILE, Standing
from grader.course.marks_file import MARKS_FILE
from grader.course.results import Results
from grader.course.score_changes import MOVED_FILE, ScoreChange
from grader.report.wording import plural, points
from grader.submissions.names import printable, some

_EVERY_ROW_UP_TO = 20
_SHOWN = 8
_FAULTS_SHOWN = 3
_BANDS = 5
_BAR = 30


@dataclass(frozen=True)
class Summary:
    results: Results
    standings: Sequence[Standing]
    """The standings of everyone in the folder."""
    changes: Sequence[ScoreChange]
    named: Collection[str]
    """The students of this run."""
    graded: int
    dropped: Sequence[str]
    """The students whom `--prune` took out."""
    replaced: Sequence[str]
    """The students whose earlier work gave way to other work."""
    superseded: Sequence[str]
    """The students whose named work was passed over, as it had been replaced before."""
    namesakes: Sequence[str]
    """The ids that stand for several students, whom no gradebook will match."""
    notices: Sequence[str]
    """What edits of the marks file removed, or were not allowed to."""

    @property
    def exit_status(self) -> int:
        failed = any(r.status == "grader_error" and r.student in self.named for r in self.standings)
        return 3 if failed else 0

    def __str__(self) -> str:
        scores = (
            self._students() if len(self.standings) <= _EVERY_ROW_UP_TO else self._distribution()
        )
        folder = self.results.folder
        files = f"Grades are in {folder / GRADES_FILE}, and reports in {folder / 'reports'}."
        parts = [*self._class_faults(), self._head(), scores]
        parts += [self._attention(), self._moved(), self._remarks(), [files]]
        blocks = ["\n".join(map(printable, part)) for part in parts]
        return "\n\n".join(filter(None, blocks))

    def _class_faults(self) -> Iterator[Iterable[str]]:
        faults = class_faults(
            (r.student, r.signs) for r in self.standings if r.status != "unreadable"
        )
        for fault in faults[:_FAULTS_SHOWN]:
            sign = fault.example
            line = [f"  Line: {sign.line}"] if sign.line else []
            yield [fault.headline, f"  {sign.what}", *line, f"  {sign.remedy}"]

    def _head(self) -> Iterator[str]:
        info = self.results.info
        counts = {
            "graded now": self.graded,
            "unchanged": len(self.named) - self.graded,
            "from earlier runs": len(self.standings) - len(self.named),
        }
        parts = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        size = plural(len(self.standings), "student")
        yield f"{info.name}: {size} ({parts}), seed {info.seed}"

    def _students(self) -> Iterator[str]:
        table = [["student", "score", "final", ""]]
        for standing in self.standings:
            final = standing.final
            notes = [] if standing.status == "graded" else [standing.status.replace("_", " ")]
            if standing.lateness and standing.lateness.status == "late":
                notes.append(
                    f"late, −{points(final.late_penalty)}" if final.late_penalty else "late"
                )
            if final.unmarked and final.score is not None:
                notes.append(f"{len(final.unmarked)} unmarked")
            scores = [
                f"{points(standing.score)}/{standing.max_score}",
                f"{points(final.score)}/{points(final.max_score)}",
            ]
            table.append([standing.label, *scores, ", ".join(notes)])
        has_final = any(score != final for _, score, final, _ in table[1:])
        wide = [max(len(line[column]) for line in table) for column in range(3)]
        for label, score, last, note in table:
            middle = f"  {last:>{wide[2]}}" if has_final else ""
            yield f"  {label:{wide[0]}}  {score:>{wide[1]}}{middle}  {note}".rstrip()

    def _distribution(self) -> Iterator[str]:
        graded = [
            (standing.score, standing.max_score)
            for standing in self.standings
            if standing.score is not None
        ]
        bands = Counter(min(score * _BANDS // (most or 1), _BANDS - 1) for score, most in graded)
        step = 100 // _BANDS
        counts = {f"{b * step}–{(b + 1) * step}%": bands[b] for b in reversed(range(_BANDS))}
        counts |= Counter(
            standing.status.replace("_", " ")
            for standing in self.standings
            if standing.score is None
        )
        for label, count in counts.items():
            bar = "█" * -(-count * _BAR // max(counts.values()))
            yield f"  {label:>12}  {count:>5,}  {bar}".rstrip()
        if scores := [score for score, _ in graded]:
            mean, median = statistics.fmean(scores), statistics.median(scores)
            full = sum(score == most for score, most in graded)
            yield (
                f"  Automatic scores: mean {mean:.1f}, median {median:g}, {full:,} with full marks."
            )

    def _attention(self) -> Iterator[str]:
        """The students who need a person, a line for each cause, with the grader's faults first."""
        causes = defaultdict(list)
        for standing in sorted(
            self.standings, key=lambda r: (r.status != "grader_error", r.status == "graded")
        ):
            if standing.attention:
                causes[standing.attention[0]].append(standing.label)
        if causes:
            yield f"Needs attention ({sum(map(len, causes.values())):,}):"
        for cause, labels in list(causes.items())[:_SHOWN]:
            yield f"  {some(labels)}: {textwrap.shorten(cause, 200, placeholder=' …')}"
        if rest := sum(map(len, list(causes.values())[_SHOWN:])):
            yield f"  and {rest:,} more, in the `attention` column of {GRADES_FILE}"

    def _moved(self) -> Iterator[str]:
        if self.changes:
            yield f"Scores that moved ({len(self.changes):,}):"
        for change in self.changes[:_SHOWN]:
            automatic = f"{points(change.before.automatic)} → {points(change.after.automatic)}"
            final = f"{points(change.before.final)} → {points(change.after.final)}"
            changes = [automatic] if change.before.automatic != change.after.automatic else []
            changes += [f"final {final}"] if final != automatic else []
            yield f"  {change.standing.label}: {', '.join(changes)}"
        if rest := len(self.changes[_SHOWN:]):
            yield f"  and {rest:,} more, in {MOVED_FILE}"

    def _remarks(self) -> Iterator[str]:
        yield from self.notices
        set_aside = {
            "Dropped": self.dropped,
            "Earlier work was replaced for": self.replaced,
            "The work named now was replaced earlier, and stays so for": self.superseded,
        }
        yield from (f"{what}: {some(ids, _SHOWN)}." for what, ids in set_aside.items() if ids)
        if any(set_aside.values()):
            yield f"Nothing is lost: `grade history {self.results.folder}` lists and restores it."
        if self.namesakes:
            yield (
                f"In several places, and kept apart under marked ids: {some(self.namesakes)}."
                " If each is one student, run again with --same-id latest --prune."
            )
        modules = Counter(name for standing in self.standings for name in standing.missing_modules)
        if modules:
            names = [f"{name[:40]} ({count:,})" for name, count in modules.most_common()]
            yield f"Modules that notebooks failed to import: {some(names, _SHOWN)}."
        if unmarked := sum(bool(standing.final.unmarked) for standing in self.standings):
            marks = self.results.folder / MARKS_FILE
            yield f"Waiting for marks in {marks}: {plural(unmarked, 'student')}."
        yield from doubts(self.results, self.standings)


def doubts(results: Results, standings: Sequence[Standing]) -> Iterator[str]:
    """Warnings about what could make a final grade wrong."""
    notes = defaultdict(list)
    for standing in standings if results.info.deadline else ():
        if standing.lateness and standing.lateness.note:
            notes[standing.lateness.note].append(standing.label)
    for note, labels in notes.items():
        yield f"Lateness of {some(labels)}: {note} `days_late` in {MARKS_FILE} decides it."
    if outdated := [standing.label for standing in standings if standing.outdated]:
        yield (
            f"Graded before the assignment, the seed or the software changed: {some(outdated)}."
            " Name their submissions to `grade run` again."
        )
