"""`assignment.yaml`, and finding an assignment by name. Nothing here loads the checks."""

import difflib
import re
import unicodedata
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any

import msgspec
import yaml
from msgspec import Meta, Struct

import grader
from grader.assignment.deadline import Deadline
from grader.errors import UsageError
from grader.sandbox.limits import Limits

SETTINGS_FILE = "assignment.yaml"
BUNDLED = Path(grader.__file__).resolve().parent.parent / "exercises"
_SECTIONS: dict[str, type[Struct]] = {"limits": Limits, "deadline": Deadline}


class Settings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: Annotated[str, Meta(pattern=r"^\w[\w .-]*\Z")] | None = None
    """The assignment's name in reports. By default the folder's name."""
    title: str = ""
    handout: str | None = None
    solution: str | None = None
    notebooks: list[str] = []
    """The solution notebooks of an assignment that has several. Students get each one, cut."""
    data: list[str] = []
    """Files, folders or patterns that every notebook finds beside it."""
    starter: list[str] | None = None
    """Files that students finish. By default, the modules among the data that have blanks."""
    private: list[str] = []
    """Files that only the checks and the solution read, even where `data` matches them."""
    setup: str | None = None
    """A Python file that runs before the first cell of every notebook."""
    seeding: str = ""
    """Statements, one on a line, that run before each cell of every notebook."""
    libraries: list[str] = []
    """Modules that students may import. Grading does not start without them."""
    limits: Limits = Limits()
    deadline: Deadline | None = None
    groups: bool = False
    """In the service, one upload counts for all members of a group on the roster."""

    @property
    def zone(self) -> tzinfo | None:
        """The course's time zone, if the deadline gives one."""
        return self.deadline.tzinfo() if self.deadline else None


def bundled() -> list[Path]:
    return sorted(path.parent for path in BUNDLED.glob(f"*/{SETTINGS_FILE}"))


def find_assignment(name: str) -> Path:
    """The folder, master notebook or zip that `name` means. The user's wins over a bundled name."""
    path = Path(name)
    if path.name == SETTINGS_FILE:
        path = path.parent
    if (path / SETTINGS_FILE).is_file():
        return path.resolve()
    by_name = {folder.name: folder for folder in bundled()}
    if name in by_name:
        return by_name[name]
    if path.exists():
        from grader.formats.readers import FORMATS

        if any(module.is_source(path) for module in FORMATS.values()):
            return path.resolve()
    if path.is_file():
        raise UsageError(
            f"{name} is no assignment: it has no nbgrader cells, and no Otter questions or tests."
        )
    if path.is_dir():
        raise UsageError(f"{name} has no {SETTINGS_FILE}. `grade new FOLDER` starts an assignment.")
    raise UsageError(
        f"There is no assignment or folder named {name!r}.{did_you_mean(name, list(by_name))}"
        " `grade list` shows the bundled assignments."
    )


def did_you_mean(word: str, choices: list[str]) -> str:
    nearest = difflib.get_close_matches(word, choices, n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""


class _Loader(yaml.BaseLoader):
    """A YAML loader that leaves values as text. To YAML, `no` is false and `2:30` is 150."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        found: dict[str, Any] = {}
        for key, value in node.value:
            name = str(key.value).strip().lower()
            if name in found:
                raise yaml.MarkedYAMLError(
                    problem=f"`{name}` is set twice", problem_mark=key.start_mark
                )
            found[name] = self.construct_object(value, deep=True)
        return {name: value for name, value in found.items() if value != ""}


def read_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_FILE
    try:
        with path.open("rb") as file:
            raw = yaml.load(file, _Loader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"{path} cannot be read: {error}") from None
    for key in ("notebooks", "data", "starter", "private", "libraries"):
        if isinstance(raw, dict) and isinstance(raw.get(key), str):
            raw[key] = [item.strip() for item in raw[key].split(",")]
    if isinstance(raw, dict) and isinstance(raw.get("name"), str):
        raw["name"] = unicodedata.normalize("NFC", raw["name"])  # macOS writes accents apart
    if isinstance(raw, dict) and isinstance(word := raw.get("groups"), str):
        raw["groups"] = yaml.SafeLoader.bool_values.get(word.lower(), word)
    try:
        return msgspec.convert(raw, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {_explain(str(error), raw)}") from None


def _explain(error: str, raw: Any) -> str:
    problem, _, place = error.partition(" - at `$.")
    keys = re.findall(r"[a-z_]+", place)
    if unknown := re.search(r"unknown field `(.*)`", problem):
        known = list(_SECTIONS.get(".".join(keys), Settings).__struct_fields__)
        advice = did_you_mean(unknown[1], known) or f" The settings are {', '.join(known)}."
        return f"`{unknown[1]}` is not a setting.{advice}"
    if keys == ["deadline"]:
        if isinstance(raw["deadline"], dict):
            return f"`deadline`: {problem}"
        return "`deadline` takes indented lines: `due:`, `zone:` and `penalty:`."
    if keys == ["groups"]:
        return "`groups` is `true` or `false`. The roster's `group` column says who is in which."
    if not keys:
        return "it should be lines of the form `setting: value`."
    for key in keys:
        raw = raw[key]
    return f"`{'.'.join(keys)}` cannot be {raw!r}. {problem}."
