"""What one exercise does to the notebook's state neither helps nor harms the next."""

import pytest

from tests.harness import NUMPY, grade, notebook, reports, scores, write

CHECKS = """
    from grader import Exercise

    for name in ("first", "second"):
        Exercise(f"{name}()").example(returns=2)
"""
# Each sets a value to {0}, changes it to {1}, and reads it.
PLACES = {
    "global": ("k = {0}", "global k; k = {1}", "k"),
    "dict": ("d = dict(k={0})", "d['k'] = {1}", "d['k']"),
    "nested": ("t = ([{0}],)", "t[0][0] = {1}", "t[0][0]"),
    "array": ("a = np.full(10**5, {0})", "a[0] = {1}", "a[0]"),
    "class": ("class C: k = {0}", "C.k = {1}", "C.k"),
    "function": ("def f(): pass\nf.k = {0}", "f.k = {1}", "f.k"),
    "default": ("def f(held=[{0}]): return held", "f()[0] = {1}", "f()[0]"),
    "library": ("np.k = {0}", "np.k = {1}", "np.k"),
    "own-module": ("open('m.py', 'w').write('k = [{0}]'); import m", "m.k[0] = {1}", "m.k[0]"),
    "file": ("open('k', 'w').write('{0}')", "open('k', 'w').write('{1}')", "int(open('k').read())"),
    "open-file": (
        "open('k', 'w').write('{0}{1}'); f = open('k', 'rb', 1 << 16)",
        "f.raw.read(1)",
        "int(f.read(1))",
    ),
    "iterator": ("it = iter([{0}, {1}])", "next(it)", "next(it)"),
}
SPOILERS = {
    "errors": ("", "np.seterr(all='raise')", "2 + 1 / (np.float64(1) / 0)"),
    "deep-in-library": ("", "np.linalg.norm = None", "np.linalg.norm([2])"),
}


def cells(setup, change, read):
    first = f"def first():\n    {change}\n    return 2"
    return notebook(NUMPY, setup, first, f"def second():\n    return {read}")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = write(
        tmp_path_factory.mktemp("isolation"), {"a/assignment.yaml": "", "a/checks.py": CHECKS}
    )
    files = {f"harms-{name}.ipynb": cells(*parts) for name, parts in SPOILERS.items()}
    for name, parts in PLACES.items():
        files[f"harms-{name}.ipynb"] = cells(*(part.format(2, 5) for part in parts))
        files[f"helps-{name}.ipynb"] = cells(*(part.format(5, 2) for part in parts))
    write(folder / "class", files)
    grade("run", "a", "class", cwd=folder)
    return reports(folder / "results")


@pytest.mark.parametrize("place", [*PLACES, *SPOILERS])
def test_a_change_costs_no_other_exercise(graded, place):
    assert scores(graded[f"harms-{place}"]) == {"first": 1, "second": 1}


@pytest.mark.parametrize("place", PLACES)
def test_a_change_earns_no_other_exercise(graded, place):
    assert scores(graded[f"helps-{place}"]) == {"first": 1, "second": 0}
