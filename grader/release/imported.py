"""The public files of an nbgrader or Otter assignment."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import click
from msgspec.structs import replace

from grader.assignment.copy import public_copy
from grader.assignment.handout import master_handout
from grader.assignment.imported import defined_names, public_part, stored_files
from grader.assignment.imports import source_of
from grader.assignment.load import Assignment
from grader.assignment.settings import SETTINGS_FILE
from grader.errors import UsageError
from grader.formats.model import Imported, Master
from grader.grading.imported_run import instantiated
from grader.grading.trusted_names import Tools
from grader.notebook.model import Cell, Notebook
from grader.notebook.write import notebook_file
from grader.release.contents import texts
from grader.release.leaks import marked_line, require_public_imports
from grader.release.secrets import Secret, hidden_secrets, master_secrets, squeezed
from grader.sandbox.runner import Runner

_OTTER_CLIENT = Path(__file__).parent / "templates" / "otter.py.txt"
_MARKER = re.compile(rb"(?m)^#+BEGIN(?:SOLUTION|HIDDENTESTS|MARKSCHEME|TESTS)\b|#SOLUTION$")
_SEED_VARIABLE = re.compile(r"(?m)^\w+ = .*")


def has_handout(assignment: Assignment) -> bool:
    """Whether there is anything to give students. An Otter zip holds only tests."""
    return all(master.handout for master in assignment.masters)


def imported_files(assignment: Assignment, runner: Runner) -> dict[str, bytes]:
    """The handouts, the files that go with them, and the public tests and checks."""
    if not has_handout(assignment):
        raise UsageError(
            f"{assignment.path.name} is an autograder zip, which has no handout, and does not say"
            " which of its files are secret. Release the master notebook instead."
        )
    require_public_imports(assignment)
    whole = instantiated(assignment, runner)
    _require_private(assignment, whole)
    public = public_part(whole)
    masters = [
        _released(assignment, *pair) for pair in zip(whole.masters, public.masters, strict=True)
    ]
    files = public_copy(assignment)
    for name, reason in _withheld(assignment, whole, masters, {**files}):
        click.echo(f"{name} is left out of the release, as {reason}.", err=True)
        del files[name]
    public = replace(
        public,
        masters=masters,
        data={name: files[name] for name in assignment.data_files if name in files},
        starters={name: files[name] for name in assignment.starter_files},
    )
    for master in masters:
        _require_unmarked(master)
        files[master.file] = master_handout(master)
        if master.format == "otter":
            files.setdefault("otter.py", _otter_client(master))
    return {**files, **stored_files(public)}


def _released(assignment: Assignment, whole: Master, public: Master) -> Master:
    """A public master, with what its tests need to know of the solution: the answers' names."""
    read = {word for source in _tests(public) for word in re.findall(r"\w+", source)}
    read |= {name for exercise in assignment.exercises for name in exercise.names}
    shadowed = Tools(public).trusted.keys() - Tools(whole).trusted.keys()
    return replace(
        public,
        answer_names=sorted(read & (defined_names(whole) | shadowed)),
        # Otter keeps that value from students, whose handout assigns another.
        seeding=_SEED_VARIABLE.sub("", public.seeding),
    )


def _withheld(
    assignment: Assignment, whole: Imported, public: Sequence[Master], files: Mapping[str, bytes]
) -> Iterator[tuple[str, str]]:
    """The files that would give something away, each with the reason.

    nbgrader releases all that lies beside a master, be it an export of that master. Raises
    UsageError for such a file that students need. One that `data` names is meant for them.
    """
    manifest = assignment.manifest
    given = [source for master in public for source in _sources(master.handout) + _tests(master)]
    secrets = [s for master in whole.masters for s in master_secrets(master, given)]
    secrets += hidden_secrets(assignment)
    solved = [source for master in whole.masters for source in _sources(master.solution)]
    hidden = [source for master in whole.masters for source in _tests(master)]
    hidden += map(source_of, manifest.hidden)
    modules = {n: data.decode(errors="replace") for n, data in files.items() if n.endswith(".py")}
    optional = whole.data.keys() & assignment.data_files.keys()
    for name in sorted(files.keys() - {SETTINGS_FILE, *assignment.settings.data}):
        users = [*given, *solved, *(code for other, code in modules.items() if other != name)]
        can_go = name in optional and not _is_named(name, users)
        if (what := _secret_in(name, files[name], secrets)) and not can_go:
            raise UsageError(
                f"The release would give away {what}, in {name}. In an {SETTINGS_FILE} beside the"
                " notebook, list that file under `private` to keep it back, under `starter` to cut"
                " out what is marked, or under `data` if students are meant to have it."
            )
        if what:
            yield name, f"it holds {what}"
        elif can_go and whole.masters[0].format == "nbgrader" and _is_named(name, hidden):
            yield name, "only hidden tests name it"


def _secret_in(name: str, data: bytes, secrets: Sequence[Secret]) -> str | None:
    for text in texts(name, data):
        content = squeezed(text.data)
        if found := next((s.what for s in secrets if s.passage.is_in(content)), None):
            return found
        if _MARKER.search(content):
            return "text that is marked as a solution or a hidden test"
    return None


def _is_named(name: str, sources: Sequence[str]) -> bool:
    """Whether some source mentions the file `name`, or imports it."""
    path = PurePosixPath(name)
    pattern = rf"(?<![\w-]){re.escape(path.name)}(?!\w)"
    if path.suffix == ".py":
        module = path.parent.name if path.stem == "__init__" else path.stem
        pattern += rf"|\b(?:import|from) [\w., ]*\b{re.escape(module)}\b"
    return any(re.search(pattern, source) for source in sources)


def _require_unmarked(master: Master) -> None:
    """Refuse a marked answer that lies where the peer does not look for one, and so would keep."""
    assert master.handout is not None
    code = [Cell("code", cell.source) for cell in master.handout.cells if cell.kind == "code"]
    if line := marked_line(master.file, notebook_file(code)):
        raise UsageError(
            f"The handout of {master.file} would keep a line that is marked as a solution or a"
            f" hidden test:\n  {line}\nMove it into an answer or a test, or remove its marker."
        )


def _otter_client(master: Master) -> bytes:
    ids = [question.id for question in master.questions if question.tests]
    return _OTTER_CLIENT.read_text("utf-8").replace("[QUESTIONS]", repr(ids)).encode()


def _sources(notebook: Notebook | None) -> list[str]:
    return [cell.source for cell in notebook.cells] if notebook else []


def _tests(master: Master) -> list[str]:
    return [test.source for question in master.questions for test in question.tests]


def _require_private(assignment: Assignment, whole: Imported) -> None:
    """Refuse settings that take in a master, or a file that it keeps from students."""
    private = {*whole.grading_data, *(master.file for master in whole.masters)}
    listed = private & assignment.starter_files.keys()
    listed |= {*private, *whole.solution_files} & assignment.data_files.keys()
    if listed:
        raise UsageError(
            f"{SETTINGS_FILE} would give students {min(listed)}. Narrow its `data` or `starter`."
        )
