"""The manifest: which files make up an assignment, and who may read each of them."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from grader.assignment.hidden_data import hidden_only
from grader.assignment.imports import module_and_imports, needed, source_of
from grader.assignment.named_files import named_files
from grader.assignment.patterns import Finder
from grader.assignment.settings import SETTINGS_FILE, Settings, did_you_mean
from grader.assignment.starters import is_unfinished
from grader.errors import UsageError
from grader.formats.model import Imported
from grader.notebook.model import Unreadable
from grader.notebook.read import read_cells
from grader.submissions.names import is_clutter, is_notebook

CHECKS, HIDDEN, SOLUTION = "checks", "hidden", "solution"


class Manifest:
    """An assignment's files by role. Results and submissions in its folder have none.

    Public: `handout`, `setup`, `data`, `starters` (with their solutions cut out) and `checks`.
    Private: `solution` and `private`. Only the handout, the setup and the solution may lie
    outside the folder. What takes a search is found on first use.
    """

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        exercises: Sequence[str],
        is_release: bool,
        imported: Imported | None = None,
    ) -> None:
        self.folder = folder
        self._imported = imported
        self._masters = {folder / name for name in settings.notebooks}
        self.solution = None
        if imported:  # its notebooks are masters, which are neither solution nor handout
            self.solution = self._named("solution", settings.solution)
        elif not is_release:
            self.solution = self._named("solution", settings.solution) or self._default_solution()
        self.handout = self._named("handout", settings.handout)
        self.setup = self._named("setup", settings.setup)
        self._finder = Finder(folder, exercises, [*filter(None, (self.solution, self.handout))])

        private = self._finder.expand("private", settings.private)
        starters = self._listed("starter", settings.starter or []) - private
        data = self._listed("data", settings.data) - private - starters
        self.private_data = sorted(private)
        """The files that the solution finds beside it, and a student's notebook does not."""
        self.notebooks = [] if imported else self._notebooks_beside({*private, *starters, *data})
        """The notebooks that could be the handout."""
        if self.handout is None and len(self.notebooks) == 1:
            self.handout = self.notebooks[0]

        if self.setup:
            self._refuse_secrets("setup", [self.setup])
            data |= (
                self._refuse_secrets("setup", needed(folder, [source_of(self.setup)])) - starters
            )
        self.hidden_data = set() if is_release else self._hidden_data(data, starters, settings)
        """The files that would be data, but that only the hidden checks read."""
        data -= self.hidden_data
        if settings.starter is None:
            starters = {path for path in data if is_unfinished(path, exercises)}
        self.starters = sorted(starters)
        """The files that students finish. Their own version counts."""
        self.data = sorted(data - starters)
        """The files that every notebook finds beside it, in place of its own copies."""

    @cached_property
    def checks(self) -> list[Path]:
        """The modules of the public checks."""
        return module_and_imports(self.folder, CHECKS)

    @cached_property
    def hidden(self) -> list[Path]:
        """The modules that only the hidden checks import."""
        return [path for path in module_and_imports(self.folder, HIDDEN) if path not in self.checks]

    @cached_property
    def private(self) -> list[Path]:
        """The files in the folder that grading is known to need, and students do not get."""
        named = (path for path in self._read_by_checks if path.is_relative_to(self.folder))
        files = {
            *self.private_data,
            *self.hidden_data,
            *self.hidden,
            *self.solution_modules,
            *named,
        }
        return sorted(
            files - {*self.data, *self.starters, *self.checks, self.folder / SETTINGS_FILE}
        )

    @cached_property
    def solution_modules(self) -> list[Path]:
        """The modules of the folder that the solution imports."""
        solutions = [self.solution, *sorted(self._masters)]
        return needed(
            self.folder, [s for path in solutions for s in _cell_sources(path, ("code",))]
        )

    @cached_property
    def checks_know_secrets(self) -> bool:
        """Whether the public checks use the solution, or a file that students do not get."""
        used = {*self.checks, *named_files(self.checks, self._finder)}
        public = {*self.checks, *self.data, *self.starters}
        return bool(self.private_data or self.solution in used or used - public)

    @property
    def external(self) -> list[Path]:
        """The files outside the folder that the checks name. No copy of the assignment has them."""
        return sorted(p for p in self._read_by_checks if not p.is_relative_to(self.folder))

    def listed(self) -> list[Path]:
        """The public and private files, less the handout, the setup and the solution."""
        return sorted({*self.data, *self.starters, *self.checks, *self.private})

    def everything(self, ignore: Collection[Path] = ()) -> list[Path]:
        """The listed files, and the rest of the folder, which a check may read by a computed name.

        `ignore` names submissions, and other files that the caller keeps in the folder.
        """
        if self._imported:  # a master may lie in any folder, and names its own files
            return self.listed()
        rest = (
            path
            for path in self._finder.files_in(self.folder)
            if not (is_notebook(path.name) or any(map(is_clutter, self.name(path).split("/"))))
            and not any(map(path.is_relative_to, ignore))
        )
        return sorted({*self.listed(), *rest} - {self.folder / SETTINGS_FILE})

    def name(self, path: Path) -> str:
        """A file's relative POSIX path. One that lies outside the folder goes by its base name."""
        inside = path.is_relative_to(self.folder)
        return path.relative_to(self.folder).as_posix() if inside else path.name

    def read(self, paths: Iterable[Path]) -> dict[str, bytes]:
        return {self.name(path): path.read_bytes() for path in paths}

    @cached_property
    def _read_by_checks(self) -> set[Path]:
        return named_files([*self.checks, *self.hidden], self._finder)

    def _hidden_data(self, data: set[Path], starters: set[Path], settings: Settings) -> set[Path]:
        """Those of the files that nobody listed by name which only the hidden checks need."""
        masters = self._imported.masters if self._imported else []
        if not (self.hidden and (self.solution or any(master.solution for master in masters))):
            return set()
        swept = set[Path]()
        if self._imported and masters[0].format == "nbgrader":  # it takes all of the folder
            swept = {self.folder / name for name in self._imported.data}
        editable = self._imported.starters.values() if self._imported else ()
        by_name = {self.folder / name for name in settings.data}
        candidates = (data | swept) - by_name

        modules = {*self.checks, *self.solution_modules, *starters, *filter(None, [self.setup])}
        modules |= {path for path in (data - {*self.hidden}) | swept if path.suffix == ".py"}
        texts = [*map(source_of, modules), *_cell_sources(self.solution, ("code",))]
        texts += _cell_sources(self.handout, ("code", "markdown"))
        for master in masters:
            texts += [c.source for n in (master.solution, master.handout) if n for c in n.cells]
            texts += [test.source for question in master.questions for test in question.tests]
        texts += [content.decode(errors="replace") for content in editable]
        # The hidden checks' own modules count as named by them.
        hidden = "\n".join(f"{path.name}\n{source_of(path)}" for path in self.hidden)
        found = hidden_only(candidates - modules, self.folder, hidden, "\n".join(texts))
        # A `data` that would be left with nothing was meant as it stands.
        return set() if found == candidates and not swept else found

    def _listed(self, setting: str, patterns: Sequence[str]) -> set[Path]:
        return self._refuse_secrets(setting, self._finder.expand(setting, patterns))

    def _refuse_secrets(self, setting: str, files: Collection[Path]) -> set[Path]:
        for file in sorted(files):
            top = self.name(file).partition("/")[0]
            is_check = file.suffix == ".py" and top.removesuffix(".py") in (CHECKS, HIDDEN)
            if is_check or file.resolve() == self.solution or file in self._masters:
                raise UsageError(
                    f"{self.folder / SETTINGS_FILE}: `{setting}` would give students {file.name}."
                    " Narrow it."
                )
        return set(files)

    def _notebooks_beside(self, listed: set[Path]) -> list[Path]:
        found = sorted(self.folder.glob("[!.]*.ipynb"))
        return [path for path in found if path not in listed and path.resolve() != self.solution]

    def _named(self, setting: str, name: str | None) -> Path | None:
        if name is None:
            return None
        if not (self.folder / name).is_file():
            advice = did_you_mean(name, [path.name for path in self.folder.iterdir()])
            raise UsageError(
                f"{self.folder / SETTINGS_FILE}: the {setting} {name!r} is not a file. Give its"
                f" path from that folder.{advice}"
            )
        return (self.folder / name).resolve()

    def _default_solution(self) -> Path | None:
        found = [
            path for path in self.folder.glob("solution.*") if path.suffix in (".py", ".ipynb")
        ]
        if len(found) > 1:
            raise UsageError(
                f"{self.folder} has two solutions. Name one in {SETTINGS_FILE}: `solution:`."
            )
        return found[0].resolve() if found else None


def _cell_sources(notebook: Path | None, kinds: Collection[str]) -> list[str]:
    """The sources of a notebook's cells. An unreadable one has none, and is reported when run."""
    try:
        cells = read_cells(notebook.name, notebook.read_bytes()) if notebook else []
    except Unreadable:
        return []
    return [cell.source for cell in cells if cell.kind in kinds]
