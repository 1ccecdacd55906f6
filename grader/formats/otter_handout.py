"""Make the two notebooks that `otter assign` makes of a master: the solution and the handout."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from urllib.parse import unquote

from grader.formats import otter_lines
from grader.formats.otter_config import AssignmentConfig, ExportCell, Seed, merged
from grader.formats.otter_outline import Outline, Part, Question, Role
from grader.notebook.model import Cell, Json, Kind

ANSWER_TAG = "otter_answer_cell"
_LOCKED = {"editable": False, "deletable": False}
_RESPONSE = "_Type your answer here, replacing this text._"


def solution_parts(
    name: str,
    outline: Outline,
    config: AssignmentConfig,
    points: Mapping[str, float],
    public: set[str],
) -> list[Part]:
    """The solution's cells. `public` holds the questions that have a public test."""
    parts: list[Part] = []
    comments: list[str] = []  # these mark what Otter puts in its PDF, from the next cell on

    def add(part: Part) -> None:
        if comments and part.cell.kind != "markdown":
            add(_made("markdown", ""))
        if comments:
            source = "\n\n".join([*comments, part.cell.source])
            part = _with_metadata(_with_source(part, source), _LOCKED)
            comments.clear()
        parts.append(part)

    for item in outline.items:
        if isinstance(item, Part):
            if item.role is Role.SOLUTION:
                add(_response())
            add(item)
            continue
        question = item.config
        if question.manual or question.export:
            comments.append("<!-- BEGIN QUESTION -->")
        shown = points[question.name] if config.show_question_points else None
        for part in _question_parts(item, shown, is_old=outline.is_old):
            if part.cell.source == _RESPONSE and not part.where:
                parts.append(part)
            else:
                add(part)
        if item.having(Role.TEST):
            has_prompt = item.having(Role.SOLUTION if outline.is_old else Role.PROMPT)
            if question.check_cell and (has_prompt or question.name in public):
                parts.append(_made("code", f'grader.check("{question.name}")'))
            elif parts:
                parts[-1] = _with_metadata(parts[-1], {"otter": {"tests": [question.name]}})
        if question.manual or question.export:
            comments.append("<!-- END QUESTION -->")
    if comments:
        add(_made("markdown", ""))
    return [*_opening(name, config), *map(_cleaned, parts), *_closing(config)]


def handout_cells(parts: list[Part], config: AssignmentConfig, *, is_old: bool) -> Iterator[Cell]:
    for part in parts:
        cell, source = part.cell, part.cell.source
        is_solution = part.role is Role.SOLUTION
        if is_solution and cell.kind == "markdown" and "otter_include" not in tags(cell):
            continue
        is_stripped = is_solution or config.strip_solutions_from_all_cells
        if is_old or (cell.kind == "code" and is_stripped):
            source = otter_lines.without_solutions(source, part.where)
        if isinstance(config.seed, Seed) and config.seed.variable:
            source = otter_lines.with_seed(source, config.seed.variable, config.seed.student_value)
        # A cell that was split keeps all of its pictures, and one may show an answer.
        text = unquote(source)
        shown = {key: data for key, data in cell.attachments.items() if f"attachment:{key}" in text}
        yield replace(cell, source=source, outputs=(), attachments=shown)


def tags(cell: Cell) -> list[object]:
    found = cell.metadata.get("tags")
    return found if isinstance(found, list) else []


def _question_parts(question: Question, points: float | None, *, is_old: bool) -> list[Part]:
    """A question's cells without its tests. Each names the question, and answers are tagged."""
    parts = [part for part in question.parts if part.role is not Role.TEST]
    texts = [k for k, p in enumerate(parts) if p.role is Role.TEXT and p.cell.kind == "markdown"]
    if points is not None and texts:
        last = parts[texts[-1]]
        parts[texts[-1]] = _with_source(last, f"{last.cell.source}\n\n_Points:_ {points:.10g}")
    solutions = question.having(Role.SOLUTION)
    is_written = any(part.cell.kind == "markdown" for part in solutions)
    if is_written and (question.config.manual or is_old) and not question.having(Role.PROMPT):
        parts.insert(parts.index(solutions[0]), _response())
    for k, part in enumerate(parts):
        metadata: Json = {"otter": {"question": question.config.name}}
        if part.role is not Role.TEXT and ANSWER_TAG not in tags(part.cell):
            metadata = {**metadata, "tags": [*tags(part.cell), ANSWER_TAG]}
        parts[k] = _with_metadata(part, metadata)
    return parts


def _opening(name: str, config: AssignmentConfig) -> Iterator[Part]:
    if not config.init_cell:
        return
    on_colab = config.colab or config.runs_on == "colab"
    arguments = [f'"{name}"'] if config.runs_on == "default" and not on_colab else []
    if config.tests.url_prefix:
        arguments.append(f'tests_url_prefix="{config.tests.url_prefix}"')
    if on_colab:
        yield _made("code", "%pip install -q otter-grader")
    call = f"otter.Notebook({', '.join(arguments)})"
    yield _made("code", f"# Initialize Otter\nimport otter\ngrader = {call}")


def _closing(config: AssignmentConfig) -> Iterator[Part]:
    if config.check_all_cell:
        yield _made("markdown", "---\n\nThe next cell runs all of the public tests again.")
        yield _made("code", "grader.check_all()")
    if export := ExportCell() if config.export_cell is True else config.export_cell:
        options = {
            "filtering=False": not export.filtering,
            "pdf=False": not export.pdf,
            "force_save=True": export.force_save,
            "run_tests=True": export.run_tests,
            "ignore_log=True": export.ignore_log,
            f"files={export.files + config.student_files}": export.files + config.student_files,
        }
        text = "## Submission\n\nRun every cell in order and save the notebook before you go on."
        yield _made("markdown", f"{text}\n\n{export.instructions or ''}".strip())
        yield _made("code", f"grader.export({', '.join(k for k in options if options[k])})")


def _cleaned(part: Part) -> Part:
    source = otter_lines.with_plugin_calls(part.cell.source, part.where)
    return _with_source(part, otter_lines.without_ignored(source, part.where))


def _made(kind: Kind, source: str) -> Part:
    return Part(Cell(kind, source, metadata=_LOCKED), "")


def _response() -> Part:
    return Part(Cell("markdown", _RESPONSE, metadata={"tags": [ANSWER_TAG]}), "", Role.PROMPT)


def _with_source(part: Part, source: str) -> Part:
    return replace(part, cell=replace(part.cell, source=source))


def _with_metadata(part: Part, metadata: Json) -> Part:
    return replace(part, cell=replace(part.cell, metadata=merged(part.cell.metadata, metadata)))
