"""Finds the modules of an assignment that a piece of code imports."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.notebook.syntax import parse_cell


def parse(source: str) -> ast.Module:
    """The syntax tree of `source`. Code that does not parse would not run, so it is empty."""
    return parse_cell(source) or ast.Module([], [])


def source_of(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def needed(folder: Path, sources: Iterable[str]) -> list[Path]:
    """The files of `folder` that `sources` import, directly or not, as if they lay in it."""
    found: set[Path] = set()
    waiting = [(folder, source) for source in sources]
    while waiting:
        for path in set(imported_files(folder, *waiting.pop())) - found:
            found.add(path)
            waiting.append((path.parent, source_of(path)))
    return sorted(found)


def module_and_imports(folder: Path, name: str) -> list[Path]:
    return needed(folder, [f"from . import {name}"])


def import_statements(source: str) -> Iterator[ast.Import | ast.ImportFrom]:
    """The imports in `source`. `import_module("name")` is given as the statement that it equals."""
    for node in ast.walk(parse(source)):
        match node:
            case ast.Import() | ast.ImportFrom():
                yield node
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ) if (module := name.lstrip(".")).replace(".", "_").isidentifier():
                level, aliases = len(name) - len(module), [ast.alias(module)]
                yield ast.ImportFrom(None, aliases, level) if level else ast.Import(aliases)


def imported_files(folder: Path, package: Path, source: str) -> Iterator[Path]:
    """The files of `folder` that `source` itself imports, if it lies in the folder `package`."""
    for node in import_statements(source):
        match node:
            case ast.Import(aliases):
                base, names = folder, [alias.name for alias in aliases]
            case ast.ImportFrom(module, aliases, level):
                base = [folder, package, *package.parents][level]
                names = [f"{module or ''}.{alias.name}" for alias in aliases]
        for name in names:
            path = base
            for part in filter(None, name.split(".")):
                path /= part
                for file in (path / "__init__.py", path.with_suffix(".py")):
                    if file.is_relative_to(folder) and file.is_file():
                        yield file
