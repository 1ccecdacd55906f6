"""Finds the modules of an assignment that a piece of code imports."""

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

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


class Outline(NamedTuple):
    """What a module's source says about the other files that it may need."""

    imports: list[ast.Import | ast.ImportFrom]
    """`import_module("name")` is given as the statement that it equals."""
    strings: list[str]


@lru_cache(maxsize=256)  # the manifest and the fingerprint each ask about a module several times
def outline(source: str) -> Outline:
    imports: list[ast.Import | ast.ImportFrom] = []
    strings = []
    for node in ast.walk(parse(source)):
        match node:
            case ast.Constant(str(text)):
                strings.append(text)
            case ast.Import() | ast.ImportFrom():
                imports.append(node)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ) if (module := name.lstrip(".")).replace(".", "_").isidentifier():
                level, names = len(name) - len(module), [ast.alias(module)]
                imports.append(ast.ImportFrom(None, names, level) if level else ast.Import(names))
    return Outline(imports, strings)


def imported_files(folder: Path, package: Path, source: str) -> Iterator[Path]:
    """The files of `folder` that `source` itself imports, if it lies in the folder `package`."""
    for node in outline(source).imports:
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
                    if file.is_file() and file.is_relative_to(folder):
                        yield file
