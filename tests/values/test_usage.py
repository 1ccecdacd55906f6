"""What a rule finds in a notebook's source."""

import numpy as np
import pytest
import scipy.linalg

from grader.assignment.rules import stands_for, targets_of
from grader.errors import UsageError
from grader.notebook.usage import usage_of


def usage(source, given=()):
    return usage_of("f", list(enumerate(source.split("\n\n"), start=1)), given)


def uses(source, function=np.linalg.qr):
    (target,) = targets_of("avoids", [function])
    return any(stands_for(used, target) for used in usage(f"import numpy as np\n\n{source}").names)


@pytest.mark.parametrize(
    "source",
    [
        "def f(A): return np.linalg.qr(A)",
        "from numpy.linalg import qr as g\ndef f(A): return g(A)",
        "from numpy.linalg import qr as f",
        "from numpy.linalg import *\ndef f(A): return qr(A)",
        "from numpy import linalg\nla = linalg\ndef f(A): return la.qr(A)",
        "f = np.linalg.qr",
        "f = lambda A: np.linalg.qr(A)",
        "def f(A): return g(A)\n\ndef g(A): return h(A)\n\nh = np.linalg.qr",
        "def f(A):\n    import numpy.linalg as la\n    return la.qr(A)",
        "def f(A, g=np.linalg.qr): return g(A)",
        "from functools import partial\ng = partial(np.linalg.qr, mode='r')\ndef f(A): return g(A)",
        "ways = {}\nways['a'] = np.linalg.qr\ndef f(A): return ways['a'](A)",
        "class G:\n    def go(self, A): return np.linalg.qr(A)\ng = G()\ndef f(A): return g.go(A)",
        "both = np.linalg.qr(np.eye(2))\n\nf = both[0]",
        "try:\n    from numpy.linalg import qr\nexcept: pass\ndef f(A): return qr(A)",
        "%matplotlib inline\ndef f(A): return list(map(np.linalg.qr, [A]))",
    ],
)
def test_a_function_is_found_through_aliases_and_helpers(source):
    assert uses(source)


@pytest.mark.parametrize(
    "source",
    [
        "def f(A): return A\n\nassert np.allclose(f(1), np.linalg.qr(1))",
        "def f(A):\n    'Not np.linalg.qr.'\n    return A  # np.linalg.qr(A)",
        "def f(A): return np.linalg.qr(A)\n\ndef f(A): return A",
        "from numpy.linalg import qr\n\ndef qr(A): return A\ndef f(A): return qr(A)",
        "from numpy.linalg import qr, norm\ndef f(A): return norm(A)",
        "from numpy.linalg import qr\ndef f(A):\n    qr = A @ A\n    return qr",
        "A = np.linalg.qr(np.eye(2))[0]\ndef f(A): return A",
        "Q = np.linalg.qr(np.eye(2))[0]\ndef f(A): return Q @ A",
        "np.seterr(all='ignore'); np.linalg.qr(1)\nnp.allclose(np.linalg.qr(1), 1)\nf = np.eye(2)",
        "A = np.eye(2)\nf = 2 * A\nA = np.linalg.qr(A)",
    ],
)
def test_other_code_breaks_no_rule(source):
    assert not uses(source)


def test_targets_may_be_modules_builtins_methods_and_plain_names():
    assert uses("def f(A): return np.linalg.inv(A)", np.linalg)
    assert not uses("def f(A): return np.dot(A, A)", np.linalg)
    assert uses("def f(v): return sum(v)", sum) and not uses("def f(v): return v.sum()", sum)
    assert uses("def f(v): v.sort()", list.sort) and uses("def f(v): return np.sort(v)", "sort")
    assert uses("def f(n): return f(n - 1)", "f") and not uses("def f(n): return n", "f")
    assert targets_of("avoids", [scipy.linalg.qr, np.exp]) == ["scipy.linalg.qr", "numpy.exp"]


@pytest.mark.parametrize("functions", [[], ["np.linalg.qr"], ["numpy.linalg.qrr"], [3]])
def test_a_rule_that_could_never_fail_is_refused(functions):
    with pytest.raises(UsageError):
        targets_of("avoids", functions)


def test_loops():
    for body in ("[x for x in v]", "sum(x for x in v)", "g(v)"):
        assert usage(f"def g(v):\n    while v: v.pop()\n\ndef f(v): return {body}").loops
    assert usage("f = 0\nfor k in range(3):\n    f += k").loops
    assert not usage("T = [k for k in range(3)]\ndef f(v): return v + T\nfor k in T: f(k)").loops
    load = "rows = [int(line) for line in open('data')]"
    assert not usage(f"{load}\n\nf = sum(rows)", given=[load]).loops
