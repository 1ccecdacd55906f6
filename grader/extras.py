"""Libraries that only some commands need, and that the students' wheel does not ask for."""

import sys
from collections.abc import Mapping
from importlib.util import find_spec

from grader.errors import UsageError

# Each maps a module to the name under which pip knows it.
PAGES = {
    "ipython_pygments_lexers": "ipython-pygments-lexers",
    "jinja2": "jinja2",
    "markdown_it": "markdown-it-py",
    "markupsafe": "markupsafe",
    "math_core": "math-core",
    "nbconvert": "nbconvert",
    "nh3": "nh3",
    "pygments": "pygments",
}
SERVE = {
    "fastapi": "fastapi",
    "uvicorn": "uvicorn",
    "python_multipart": "python-multipart",
    **PAGES,
}
SCIENCE = {"matplotlib": "matplotlib", "scipy": "scipy"}
"""The grader imports neither. A full install has them because so many notebooks do."""


def require(command: str, libraries: Mapping[str, str]) -> None:
    """Raise UsageError, with the line that installs them, if any of `libraries` is missing."""
    if missing := [name for module, name in libraries.items() if not find_spec(module)]:
        raise UsageError(
            f"`grade {command}` needs libraries that are not installed. Install them with:\n"
            f"  {sys.executable} -m pip install {' '.join(missing)}"
        )
