"""Expand nbgrader's AUTOTEST lines into assertions of the values that the solution gives."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.errors import UsageError
from grader.formats.model import Imported, Master, TestedQuestion
from grader.formats.nbgrader_cells import grade_id, released, without_secrets
from grader.formats.nbgrader_config import Config, read_config
from grader.notebook.model import Cell

if TYPE_CHECKING:
    from jinja2 import Template

Run = Callable[[str], str | None]
"""Runs code as a cell, and gives the plain text of its result."""
_DIRECTIVE = "AUTOTEST"


class _Test(Struct):
    test: str
    fail: str


class _Templates(Struct):
    """One kernel's section of `autotests.yml`."""

    templates: dict[str, list[_Test]]
    dispatch: str
    normalize: str
    check: str
    setup: str | None = None
    hash: str | None = None
    success: str | None = None


def is_directive(line: str) -> bool:
    return _DIRECTIVE in line and line.lstrip().startswith("#")


def has_directives(imported: Imported) -> bool:
    return any(map(_needs_expanding, imported.masters))


def instantiate(
    imported: Imported, folder: Path, start: Callable[[Master], AbstractContextManager[Run]]
) -> Imported:
    """The assignment in `folder` with every directive expanded. `start` gives a fresh process."""
    folder = folder.resolve() if folder.is_dir() else folder.parent.resolve()
    config = read_config(folder.parent.parent)
    masters = []
    for master in imported.masters:
        if _needs_expanding(master):
            templates = _read_templates(folder, config, master)
            with start(master) as run:
                master = _expanded(master, _Expander(templates, config, run), config)
        masters.append(master)
    return replace(imported, masters=masters)


def _needs_expanding(master: Master) -> bool:
    sources = (test.source for question in master.questions for test in question.tests)
    return master.format == "nbgrader" and any(map(_has_directive, sources))


def _has_directive(source: str) -> bool:
    return any(map(is_directive, source.split("\n")))


def _read_templates(folder: Path, config: Config, master: Master) -> _Templates:
    import yaml

    files = [place / config.autotest_filename for place in (folder, folder.parent.parent)]
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        raise UsageError(f"{master.file} has AUTOTEST lines, which need {files[0]} or {files[1]}.")
    match master.solution and master.solution.metadata:
        case {"kernelspec": {"name": str(kernel)}}:
            pass
        case _:
            kernel = "python3"
    try:
        sections = msgspec.convert(yaml.safe_load(file.read_bytes()), dict[str, object])
        if kernel not in sections:
            raise UsageError(f"{file} has no section for {kernel}, the kernel of {master.file}.")
        templates = msgspec.convert(sections[kernel], _Templates)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise UsageError(f"{file} is malformed: {error}") from None
    if "default" not in templates.templates:
        raise UsageError(f"{file} needs a `default` entry among its `templates`.")
    return templates


def _expanded(master: Master, expander: "_Expander", config: Config) -> Master:
    """Run the solution down to its last directive, and expand each test cell where it stands."""
    assert master.handout is not None and master.solution is not None
    handout, solution = list(master.handout.cells), list(master.solution.cells)
    questions: dict[str | None, TestedQuestion] = {q.tests[0].name: q for q in master.questions}
    waiting = {name for name, q in questions.items() if _has_directive(q.tests[0].source)}
    last = max(index for index, cell in enumerate(solution) if grade_id(cell) in waiting)
    for index, cell in enumerate(solution[: last + 1]):
        if cell.kind != "code":
            continue
        where = f"{master.file}, cell {index + 1}"
        question = questions.get(grade_id(cell))
        try:
            source = expander.expand(question.tests[0].source if question else cell.source, index)
        except UsageError as error:
            raise UsageError(f"{where}: AUTOTEST lines cannot be expanded. {error}") from None
        if question:
            whole = Cell("code", source, cell.id, cell.metadata)
            given = released(without_secrets(whole, config, where), config)
            handout[index] = solution[index] = given
            (test,) = question.tests
            test = replace(test, source=source, public_source=test.public_source and given.source)
            questions[test.name] = replace(question, tests=[test])
    return replace(
        master,
        handout=dataclasses.replace(master.handout, cells=handout),
        solution=dataclasses.replace(master.solution, cells=solution),
        questions=list(questions.values()),
    )


@dataclasses.dataclass(frozen=True)
class _Expander:
    templates: _Templates
    config: Config
    run: Run

    def expand(self, source: str, index: int) -> str:
        """Run a cell, and give its source with assertions in place of its directives."""
        if not _has_directive(source):
            self.run(source)
            return source
        # nbgrader's own salts, so that the cell equals the one that students already have.
        digest = hashlib.sha256(f"{source}{index}".encode()).hexdigest()
        salts = (f"{number:x}" for number in count(int(digest, 16) % 10**6 + 1))
        setup = self.templates.setup
        lines: list[str] = []
        pending: list[str] = []
        for line in source.split("\n"):
            if not is_directive(line):
                lines.append(line)
                pending.append(line)
                continue
            self.run("\n".join(pending))
            pending = []
            if setup is not None:
                self.run(setup)
                lines.append(setup)
                setup = None
            before, _, snippets = line.partition(_DIRECTIVE)
            for snippet in filter(None, map(str.strip, snippets.split(";"))):
                salt = next(salts) if self.config.hashed_delimiter in before else None
                lines += [*self._assertions(snippet, salt), ""]
        success = [] if self.templates.success is None else [self.templates.success]
        self.run("\n".join(pending + success))
        return "\n".join(lines + success)

    def _assertions(self, snippet: str, salt: str | None) -> Iterator[str]:
        templates = self.templates
        kind = self._value(_render(templates.dispatch, snippet=snippet))
        for test in templates.templates.get(kind, templates.templates["default"]):
            code = _render(templates.normalize, snippet=test.test)
            if salt is not None:
                if templates.hash is None:
                    raise UsageError(f"{self.config.autotest_filename} has no `hash` template.")
                code = _render(templates.hash, snippet=code, salt=salt)
            code = _render(code, snippet=snippet)
            message = _render(test.fail, snippet=snippet).replace('"', '\\"')
            yield _render(templates.check, snippet=code, value=self._value(code), message=message)

    def _value(self, code: str) -> str:
        return str(self.run(code)).strip('"').strip("'")


def _render(template: str, **values: str) -> str:
    from jinja2 import TemplateError

    try:
        return _compiled(template).render(values)
    except TemplateError as error:
        raise UsageError(f"The template {template!r} is malformed: {error}.") from None


@cache
def _compiled(template: str) -> "Template":
    from jinja2.sandbox import SandboxedEnvironment  # slow to import

    return SandboxedEnvironment().from_string(template)
