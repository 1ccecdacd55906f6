"""The `assignment.yaml` of a copy of an assignment."""

import glob
import re

import msgspec
import yaml

from grader.assignment.load import Assignment
from grader.assignment.settings import Settings
from grader.sandbox.limits import Limits


def settings_file(assignment: Assignment, limits: Limits, solution: str | None = None) -> bytes:
    """Only what grading one notebook needs. It names no handout, which a student may rename."""
    settings = Settings(
        name=re.sub(r"^\W|[^\w .-]", "_", assignment.name),
        title=assignment.settings.title,
        solution=solution,
        data=[glob.escape(name) for name in assignment.data_files],
        libraries=assignment.settings.libraries,
        limits=limits,
    )
    text = yaml.safe_dump(msgspec.to_builtins(settings), sort_keys=False, allow_unicode=True)
    return text.encode()
