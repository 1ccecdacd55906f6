"""Our runner and a real kernel define the same values."""

import json

import nbformat
import pytest
from nbconvert.preprocessors import ExecutePreprocessor

from grader.protocol.messages import NOTEBOOK, Get
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import Limits
from grader.sandbox.program import Program
from grader.sandbox.runner import Runner
from grader.submissions import read_cells
from grader.values.codec import unpack
from tests.harness import notebook, write

NOTEBOOKS = {
    "magics": [
        "%matplotlib inline\nimport numpy as np",
        "%%time\na = np.arange(3) @ np.arange(3)",
        "%time b = a + 1\n%timeit -n 2 -r 1 hidden = 1",
        "%%capture printed\nc = 3\nprint('caught')",
        "caught = printed.stdout\ndel printed",
        "%%writefile helper.py\nvalue = 42",
        "import helper\nd = helper.value\nlines = !echo one; echo {d}",
        "%run helper.py\n%env COURSE=algebra\nimport os\ncourse = os.environ['COURSE']",
        "!mkdir sub\n%cd sub\nhere = os.path.basename(os.getcwd())",
        "np.dot?",
        "6 * 7",
        "last = _",
        ">>> prompted = 1",
        "    indented = 2",
    ],
    "plots": [
        "import matplotlib.pyplot as plt\nplt.plot([1, 2, 3])\ndrawn = len(plt.gca().lines)",
        "plt.plot([4, 5])\nfresh = len(plt.gca().lines)\nplt.show()",
        "counts = plt.hist([1, 1, 2], bins=2)[0].tolist()\nplt.title('$x^2$')\nplt.savefig('h')",
        "from IPython.display import Math\ndisplay(Math('x'))\nshown = True",
    ],
    "failures": [
        "before = 1\n1 / 0\nafter = 2",
        "never = 1\ndef broken(:",
        "import sys\nexiting = 1\nsys.exit(3)\nexited = 2",
        "for k in range(5):\n    assert k < 3",
        "import not_installed\nimported = 1",
        "name = input()",
        "from __future__ import annotations",
        "def f(x: Undefined): return x\nlazy = f(1)",
        "import asyncio\nawaited = await asyncio.sleep(0, 'done')",
        "import pickle\nclass P: pass\nkind = type(pickle.loads(pickle.dumps(P()))).__name__",
        "main = __name__",
    ],
}
SUMMARY = """
import json, numpy
summary = json.dumps({
    name: value for name, value in globals().items()
    if name[0] != "_" and name not in ("In", "Out")
    and isinstance(value, (int, float, str, list, numpy.number))
}, default=int)
print(summary)
"""


@pytest.fixture(scope="module")
def runner():
    with Launcher() as launcher:
        yield Runner.confined(launcher, [])


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_same_values(name, runner, tmp_path):
    path = write(tmp_path, {"n.ipynb": notebook(*NOTEBOOKS[name], SUMMARY)}) / "n.ipynb"
    real = nbformat.read(path, 4)
    ExecutePreprocessor(allow_errors=True).preprocess(real, {"metadata": {"path": tmp_path}})
    theirs = json.loads(real.cells[-1].outputs[0].text)

    cells = read_cells(path.name, path.read_bytes())
    with runner.open(Program(cells), Limits()) as session, session.fresh() as line:
        ours = json.loads(unpack(line.ask(Get(NOTEBOOK, "summary")).value))
    assert ours == theirs
    assert len(ours) >= 4
