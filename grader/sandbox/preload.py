"""Guesses which heavy libraries to import before the fork. A wrong guess costs only time."""

import re
from collections.abc import Sequence

from grader.notebook.model import Cell
from grader.sandbox.launcher import Launcher

_SCIPY = "optimize integrate interpolate ndimage signal"
_SKLEARN = "linear_model model_selection datasets neighbors svm cluster ensemble"
# In the order in which fork servers build on each other, each with the words that call for it.
_HEAVY = {
    "matplotlib.pyplot": r"matplotlib|seaborn",
    "pandas": r"pandas|seaborn|statsmodels",
    "scipy.linalg": r"scipy|sklearn|statsmodels",
    "scipy.stats": r"scipy.*stats|sklearn|statsmodels|seaborn",
    **{f"scipy.{part}": rf"scipy.*\b{part}\b" for part in _SCIPY.split()},
    "sklearn": r"sklearn",
    **{f"sklearn.{part}": rf"sklearn.*\b{part}\b" for part in _SKLEARN.split()},
    "seaborn": r"seaborn",
    "statsmodels.api": r"statsmodels.*api",
    "sympy": r"sympy",
    "ipywidgets": r"ipywidgets",
}
_IMPORT = re.compile(r"^[ \t]*(?:import|from) .{0,200}", re.MULTILINE)


def heavy_libraries(cells: Sequence[Cell]) -> list[str]:
    code = [cell.source for cell in cells if cell.kind == "code"]
    imports = "\n".join(line for source in code for line in _IMPORT.findall(source))
    return [library for library, words in _HEAVY.items() if re.search(words, imports)]


def warm_up(launcher: Launcher, cells: Sequence[Cell]) -> None:
    """Have what `cells` need imported while the caller does something else."""
    if launcher.forks and (libraries := heavy_libraries(cells)):
        launcher.fork(libraries).close()
