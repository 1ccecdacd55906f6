"""Otter's settings for an assignment, a question and a test, and its rules for points."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from grader.errors import UsageError
from grader.formats.model import NotebookTest, TestedQuestion
from grader.notebook.model import Json

T = TypeVar("T")
Points = Annotated[float, Meta(ge=0, le=1e9)]
Variable = Annotated[str, Meta(pattern=r"^(?!\d)\w+$")]

# Settings for PDFs, logs and Gradescope's image, in any version of Otter. None changes a score.
IGNORED_SETTINGS = frozenset(
    {
        *("channel_priority_strict", "environment", "overwrite_requirements", "python_version"),
        *("requirements", "run_tests", "solutions_pdf", "suppress_no_tests_warning"),
        *("ignore_modules", "save_environment", "service", "template_pdf", "test_files"),
        *("config_file", "name", "variables"),
    }
)


class CaseConfig(Struct, kw_only=True):
    name: str | None = None
    points: Points | None = None
    hidden: bool = False
    failure_message: Any = None


class Case(Struct):
    """One test, before its share of the question's points is known."""

    config: CaseConfig
    source: str
    function: str = ""
    """The function to call, in an exception-based test. A doctest has none."""


class Each(Struct, forbid_unknown_fields=True):
    each: Points = 1


class QuestionConfig(Struct, kw_only=True):
    name: Annotated[str, Meta(min_length=1)]
    points: Points | list[Points | None] | Each | None = None
    all_or_nothing: bool = False
    manual: bool = False
    check_cell: bool = True
    export: bool = False


class AutograderConfig(Struct, kw_only=True):
    """What bears on a score in `otter_config.json`, which is a master's `generate`."""

    seed: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    seed_variable: Variable | None = None
    assignment_name: str | None = None
    lang: str = "python"
    points_possible: float | None = None
    score_threshold: float | None = None
    grade_from_log: bool = False
    plugins: list[Any] | None = None
    # Early versions of Otter had these three.
    points: float | None = None
    threshold: float | None = None
    public_multiplier: float | None = None

    def require_supported(self, questions: Iterable[TestedQuestion], where: str) -> None:
        if self.lang.lower() != "python":
            raise UsageError(f"{where} is for {self.lang.upper()}. Only Python can be graded.")
        for key in ("plugins", "grade_from_log", "public_multiplier"):
            if getattr(self, key):
                raise unsupported(key, where)
        for key in ("score_threshold", "threshold"):
            if getattr(self, key) is not None:
                raise unsupported(key, where)
        total = sum(test.points for question in questions for test in question.tests)
        for key in ("points_possible", "points"):
            if (scaled := getattr(self, key)) is not None and not math.isclose(scaled, total):
                raise UsageError(
                    f"{where}: `{key}: {scaled:g}` is not supported, as the tests add up to"
                    f" {total:g}. Remove it, and scale the scores in your gradebook."
                )

    def seeding(self) -> str:
        if self.seed is None:
            return ""
        if self.seed_variable:
            return f"{self.seed_variable} = {self.seed}"
        return (
            f"__import__('numpy').random.seed({self.seed})\n__import__('random').seed({self.seed})"
        )


class ExportCell(Struct):
    instructions: str | None = None
    pdf: bool = True
    filtering: bool = True
    force_save: bool = False
    run_tests: bool = True
    ignore_log: bool = False
    files: list[str] = []


class Seed(Struct, forbid_unknown_fields=True):
    variable: Variable | None = None
    autograder_value: int | None = None
    student_value: int | None = None


class Tests(Struct, forbid_unknown_fields=True):
    ok_format: bool = True
    files: bool = False
    url_prefix: str | None = None


class AssignmentConfig(Struct, kw_only=True, forbid_unknown_fields=True):
    init_cell: bool = True
    check_all_cell: bool = False
    export_cell: ExportCell | bool = True
    show_question_points: bool = False
    strip_solutions_from_all_cells: bool = False
    runs_on: str = "default"
    colab: bool = False
    seed: Seed | int | None = None
    generate: AutograderConfig | bool = True
    tests: Tests = msgspec.field(default_factory=Tests)
    plugins: list[Any] = []
    files: list[str] = []
    autograder_files: list[str] = []
    student_files: list[str] = []

    def autograder(self) -> AutograderConfig:
        """The settings that `otter assign` would put in the zip."""
        config = AutograderConfig() if isinstance(self.generate, bool) else self.generate
        changes: dict[str, Any] = {"plugins": self.plugins or config.plugins}
        match self.seed:
            case Seed(variable=str(variable), autograder_value=seed):
                changes |= {"seed": seed, "seed_variable": variable}
            case int(seed) if config.seed is None:
                changes |= {"seed": seed}
        return msgspec.structs.replace(config, **changes)


def unsupported(key: str, where: str) -> UsageError:
    return UsageError(f"{where}: Otter's `{key}` is not supported. Remove it to grade without it.")


def parse_yaml(text: str, where: str) -> Json:
    import yaml  # a zip holds no YAML

    try:
        settings = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{where}: the settings are not valid YAML. {error}") from None
    if not isinstance(settings, dict | None):
        raise UsageError(f"{where}: the settings must be lines of `key: value`.")
    return settings or {}


def merged(base: Json, update: Json) -> Json:
    """`base` with `update` laid over it, at every depth."""
    result = dict(base)
    for key, value in update.items():
        is_nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if is_nested else value
    return result


def validate(settings: object, kind: type[T], where: str) -> T:
    """`settings` as a `kind`. A key with no value has its default."""
    if isinstance(settings, dict):
        settings = {key: value for key, value in settings.items() if value is not None}
    try:
        return msgspec.convert(settings, kind, strict=False)
    except msgspec.ValidationError as error:
        reason = str(error).replace("`$.", "`")
        raise UsageError(f"{where}: a setting is wrong or not supported. {reason}.") from None


def tested_question(config: QuestionConfig, cases: Sequence[Case], where: str) -> TestedQuestion:
    names = [case.config.name for case in cases]
    shares = _shares(config, [case.config.points for case in cases], where)
    tests = [
        NotebookTest(
            name=name if name and names.count(name) == 1 else f"{config.name} - {number}",
            style="function" if case.function else "doctest",
            source=case.source,
            points=points,
            function=case.function,
            hidden=case.config.hidden,
            hint=str(case.config.failure_message or "").strip() or None,
        )
        for number, (case, name, points) in enumerate(zip(cases, names, shares, strict=True), 1)
    ]
    return TestedQuestion(id=config.name, tests=tests, all_or_nothing=config.all_or_nothing)


def _shares(config: QuestionConfig, stated: Sequence[float | None], where: str) -> list[float]:
    """Each test's points. Those that state none share what the others leave of the total."""
    total = config.points
    if isinstance(total, Each):
        total = total.each * len(stated)
    elif isinstance(total, list):
        if len(total) != len(stated):
            raise UsageError(
                f"{where}: {config.name} lists {len(total)} points for {len(stated)} tests."
            )
        stated, total = total, None
    taken = sum(points or 0 for points in stated)
    if total is None:
        total = taken or 1
    if taken > total and not math.isclose(taken, total):
        raise UsageError(
            f"{where}: the tests of {config.name} add up to {taken:g} points, but the question"
            f" is worth {total:g}."
        )
    left = max(total - taken, 0)
    return [left / stated.count(None) if points is None else points for points in stated]
