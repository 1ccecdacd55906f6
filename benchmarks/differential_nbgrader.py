"""Drives the real nbgrader for differential.py."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from functools import cache
from pathlib import Path

from differential import Failed, Handout, Json, Scores, run

from grader.formats.nbgrader import is_source as accepts

__all__ = ["REQUIREMENT", "accepts", "commands", "place", "release", "scores"]

REQUIREMENT = "nbgrader==0.9.6"
# Appended to the course's own configuration, which names places and kernels on its machine.
OVERRIDES = """
c = get_config()
c.CourseDirectory.root = {root!r}
c.CourseDirectory.db_url = "sqlite:///" + {root!r} + "/gradebook.db"
c.CourseDirectory.course_id = "course"
c.CourseDirectory.source_directory = {source!r}
c.CourseDirectory.release_directory = "released"
c.CourseDirectory.submitted_directory = "submitted"
c.CourseDirectory.autograded_directory = "autograded"
c.GenerateAssignment.no_database = False
c.Execute.kernel_name = "python3"
"""
GRADES = """
select work.student_id, notebook.name, cell.name, grade.auto_score,
    coalesce(graded.max_score, task.max_score)
from grade
join base_cell cell on cell.id = grade.cell_id
join notebook on notebook.id = cell.notebook_id
join submitted_notebook copy on copy.id = grade.notebook_id
join submitted_assignment work on work.id = copy.assignment_id
left join grade_cells graded on graded.id = cell.id
left join task_cells task on task.id = cell.id
"""


def folder_of(assignment: Path) -> Path:
    return assignment if assignment.is_dir() else assignment.parent


def release(assignment: Path, work: Path, tools: Path) -> dict[str, Handout]:
    folder = folder_of(assignment)
    course, copy = folder.parent.parent, work / folder.parent.name / folder.name
    shutil.copytree(folder, copy)
    for other in copy.glob("*.ipynb"):
        if assignment.is_file() and other.name != assignment.name:
            other.unlink()
    settings = [course / "nbgrader_config.py", course / "autotests.yml"]
    for file in filter(Path.is_file, [*settings, *folder.parent.glob("*.ipynb")]):  # a header
        shutil.copy(file, work / file.relative_to(course))
    with (work / "nbgrader_config.py").open("a") as config:
        config.write(OVERRIDES.format(root=str(work), source=folder.parent.name))
    if any(map(is_outdated, copy.parent.glob("**/*.ipynb"))):
        run([[tools / "nbgrader", "update", folder.parent.name]], work)
    run([[tools / "nbgrader", "generate_assignment", folder.name]], work)
    if not (work / "released").is_dir():  # nbgrader goes on without a configuration that raises
        raise Failed(f"nbgrader cannot run the course's configuration here. See {work / 'log'}.")

    handouts = {}
    for file in sorted((work / "released" / folder.name).glob("*.ipynb")):
        notebook = json.loads(file.read_bytes())
        solved = answers_in(json.loads((copy / file.name).read_bytes()))
        sources = {name: "".join(cell["source"]) for name, (_, cell) in solved.items()}
        places = answers_in(notebook)
        answers = {places[name][0]: source for name, source in sources.items()}
        handouts[file.name] = Handout(notebook, answers)
    return handouts


def is_outdated(notebook: Path) -> bool:
    cells = json.loads(notebook.read_bytes()).get("cells", [])
    marked = [cell["metadata"]["nbgrader"] for cell in cells if "nbgrader" in cell["metadata"]]
    return not cells or any(meta.get("schema_version") != 3 for meta in marked)


def answers_in(notebook: Json) -> dict[str, tuple[int, Json]]:
    """The cells that students fill in, with their indices, by grade_id."""
    return {
        cell["metadata"]["nbgrader"]["grade_id"]: (index, cell)
        for index, cell in enumerate(notebook["cells"])
        if cell["metadata"].get("nbgrader", {}).get("solution")
    }


def place(assignment: Path, student: str, file: str) -> Path:
    return Path("submitted", student, folder_of(assignment).name, file)


def commands(assignment: Path, work: Path, tools: Path, jobs: int) -> list[list[object]]:
    """nbgrader grades one notebook at a time, so the students are shared out by last letter."""
    endings = sorted({student.name[-1] for student in (work / "submitted").iterdir()})
    shares = filter(None, ("".join(endings[k::jobs]) for k in range(jobs)))
    autograde = [tools / "nbgrader", "autograde", folder_of(assignment).name]
    return [[*autograde, f"--student=*[{share}]"] for share in shares]


def scores(work: Path) -> Scores:
    with closing(sqlite3.connect(work / "gradebook.db")) as database:
        rows = database.execute(GRADES).fetchall()
    uses = Counter(cell for _, cell in {(row[1], row[2]) for row in rows})
    found: Scores = {}
    for student, notebook, cell, earned, most in rows:
        question = cell if uses[cell] == 1 else f"{notebook}/{cell}"
        verdicts = passed(work, student, notebook) if most == 0 else {}
        verdict = [verdicts[cell]] if cell in verdicts else []
        found.setdefault(student, {})[question] = (earned, most, *verdict)
    return found


@cache
def passed(work: Path, student: str, notebook: str) -> dict[str, bool]:
    """Whether each test cell ran without an error or a word on standard error."""
    (folder,) = (work / "autograded" / student).iterdir()
    verdicts = {}
    for cell in json.loads((folder / f"{notebook}.ipynb").read_bytes())["cells"]:
        meta = cell["metadata"].get("nbgrader", {})
        if meta.get("grade") and not meta["solution"]:
            kinds = {output.get("name", output["output_type"]) for output in cell["outputs"]}
            verdicts[meta["grade_id"]] = not kinds & {"error", "stderr"}
    return verdicts
