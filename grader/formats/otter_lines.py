"""Otter's markers within a cell, with the meaning that `otter assign` gives them.

`grader.notebook.markers` is stricter and leaves other placeholders. The handout here has to be the
one that students already hold, or their cells would not be recognised.
"""

import re

from grader.errors import UsageError
from grader.formats.otter_config import parse_yaml

_BEGIN_IGNORE = re.compile(r"(?i)\s*#\s*BEGIN\s*IGNORE")
_BEGIN_SOLUTION = re.compile(r"(?P<indent>\s*)# BEGIN SOLUTION(?P<silent> NO PROMPT)?")
_SOLUTION = re.compile(r"# ?SOLUTION")
_KEPT = re.compile(r"\s*(?P<target>(?:[\w.]++(?:\[.*\])?(?:,\s*)?)+\s*=)?")
_DROPPED = ("# SOLUTION NO PROMPT", "# BEGIN PROMPT", "# END PROMPT", "# SEED")
_PLUGIN = re.compile(r"(?ms)^[^\n]*# BEGIN PLUGIN( EXPORT)?[ \t]*\n(.*?)^[^\n]*# END PLUGIN[ \t]*$")


def without_ignored(source: str, where: str) -> str:
    lines = [line for line in source.split("\n") if not line.rstrip().endswith("# IGNORE")]
    return "\n".join(_cut(lines, _BEGIN_IGNORE, "IGNORE", where))


def without_solutions(source: str, where: str) -> str:
    lines = [line for line in source.split("\n") if not line.rstrip().endswith(_DROPPED)]
    return "\n".join(map(_blanked, _cut(lines, _BEGIN_SOLUTION, "SOLUTION", where)))


def with_plugin_calls(source: str, where: str) -> str:
    """`source` with each plugin block as the call that students run. Grading ignores the call."""

    def call(block: re.Match[str]) -> str:
        config = parse_yaml(block[2], where)
        keywords = [f"{key}={value}" for key, value in (config.get("kwargs") or {}).items()]
        arguments = [f'"{config.get("plugin")}"', *map(str, config.get("args") or []), *keywords]
        method = "add_plugin_files" if block[1] else "run_plugin"
        return f"grader.{method}({', '.join(arguments)})"

    return _PLUGIN.sub(call, source)


def with_seed(source: str, variable: str, seed: int | None) -> str:
    return re.sub(rf"(?m)^([ \t]*{variable})[ \t]*=(?!=).*", rf"\1 = {seed}", source)


def has_seed_line(source: str) -> bool:
    return any(line.rstrip().endswith("# SEED") for line in source.split("\n"))


def _blanked(line: str) -> str:
    if not _SOLUTION.search(line) or not (kept := _KEPT.match(line)):
        return line
    return f"{kept[0]} ..." if kept["target"] else f"{kept[0]}..."


def _cut(lines: list[str], begin: re.Pattern[str], kind: str, where: str) -> list[str]:
    """`lines` without the regions of one kind. A solution leaves `...`, unless it is silent."""
    kept = []
    is_inside = False
    for line in lines:
        if line.rstrip().endswith(f"# END {kind}"):
            if not is_inside:
                raise UsageError(f"{where}: END {kind} has no BEGIN {kind} before it. Add one.")
            is_inside = False
        elif not is_inside and (marker := begin.match(line)):
            is_inside = True
            if kind == "SOLUTION" and not marker["silent"]:
                kept.append(f"{marker['indent']}...")
        elif not is_inside:
            kept.append(line)
    if is_inside:
        raise UsageError(f"{where}: BEGIN {kind} has no END {kind} to match it. Add one.")
    return kept
