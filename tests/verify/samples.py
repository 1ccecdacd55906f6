"""Two assignments that use every kind of exercise: one sound, and one with a flaw in each."""

from tests.harness import Markdown, notebook

SOUND = {
    "assignment.yaml": "name: sound\ndata: heights.csv",
    "heights.csv": "height\n1.5\n1.75\n2.25\n",
    "tools.py": """
        def centred(v):
            return v - v.mean()
    """,
    "solution.ipynb": notebook(
        Markdown("# Sound"),
        "%matplotlib inline\nimport numpy as np\n!echo hello\nimport tools",
        """
        %%time
        def spread(v):
            d = tools.centred(v)
            return d @ d
        """,
        """
        def countdown(n):
            steps = []
            while n > 0:
                steps.append(n)
                n -= 1
            return steps
        """,
        """
        def normal(v):  # verify: free sign, scale
            return np.array([-v[1], v[0]])
        """,
        """
        def unequal_pair(n):
            # verify: free anything
            A = np.triu(np.ones((n, n)))
            return A, A.T
        """,
        """
        class Shift:
            def fit(self, v):
                self.centre = v.mean()
                return self

            def apply(self, v):
                return v - self.centre
        """,
        "def twice(f, x):\n    return f(f(x))",
        "def root(x):\n    if x < 0:\n        raise ValueError(x)\n    return x**0.5",
        "heights = np.loadtxt('heights.csv', skiprows=1)\n%time tallest = heights.max()",
        "is_tall = bool(tallest > 2)\nzero = heights[0] - heights.min()",
    ),
    "sound.ipynb": notebook("def spread(v):\n    raise NotImplementedError", "tallest = ..."),
    "checks.py": '''
        import numpy as np

        from grader import Exercise, assert_close
        from grader.strategies import size, vectors

        n = size(2, 5)
        spread = Exercise("spread(v[n]) -> float", given={"v": vectors(n)}, cases=10)
        spread.matches_solution().keeps_input()
        spread.example(given={"v": np.array([1.0, 3.0])}, returns=2)
        Exercise("countdown(n)", given={"n": size(0, 5)}, cases=6).matches_solution()
        normal = Exercise("normal(v[2]) -> w[2]", given={"v": vectors(2)}, cases=10)
        unequal_pair = Exercise("unequal_pair(n) -> A[n, n], B[n, n]", given={"n": n}, cases=4)
        shift = Exercise("Shift()", given={"v": vectors(n), "w": vectors(n)}, cases=10)
        Exercise("twice(f, x)", given={"f": np.cos, "x": vectors(2)}, cases=5).matches_solution()
        root = Exercise("root(x) -> float", given={"x": size(0, 9)}, cases=10)
        root.matches_solution().raises(ValueError, given={"x": -1})
        for variable in ("tallest -> float", "is_tall -> bool", "zero -> float"):
            Exercise(variable).matches_solution()

        @normal.check(essential=True)
        def orthogonal(normal, v):
            """It is orthogonal to v, and not zero."""
            w = normal(v)
            assert np.linalg.norm(w) > 0
            assert_close(w @ v / np.linalg.norm(w), 0)

        @unequal_pair.check()
        def do_not_commute(unequal_pair, n):
            """AB is not BA."""
            A, B = unequal_pair(n)
            assert not np.allclose(A @ B, B @ A)

        @shift.check(essential=True)
        def centres(Shift, v):
            """It centres what it was fitted to."""
            assert_close(Shift().fit(v).apply(v), v - v.mean())
    ''',
    "hidden.py": '''
        from grader import assert_close

        from .checks import shift

        @shift.check()
        def remembers(Shift, v, w):
            """It shifts other data by as much."""
            assert_close(Shift().fit(v).apply(w), w - v.mean())
    ''',
}

WEAK = {
    "assignment.yaml": "name: weak",
    "tools.py": """
        def gap(a, b):
            return a - b
    """,
    "solution.py": """
        import numpy as np
        from tools import gap

        FACTOR = 3


        def unit(v):
            return v / np.linalg.norm(v)


        def direction(v):  # verify: free scale
            return 3 * v[::-1]


        def gram(X):
            return X.T @ X


        def difference(a, b):
            return gap(a, b)


        def tripled(v):
            return FACTOR * v


        def root(x):
            if x < 0:
                raise ValueError(x)
            return x**0.5


        def is_small(n):
            return n < 100


        def split(y):
            return y - y.mean(), np.full(len(y), y.mean())


        def total(v):
            return v.sum()


        def unlucky(n):
            return n


        def given_away(v):
            return -v


        def wasteful(n):
            return n + 1


        def column_means(frame):
            return frame.mean()
    """,
    "weak.ipynb": notebook("def given_away(v):\n    return -v", "def root(x):\n    return -1.0"),
    "checks.py": '''
        import numpy as np
        import pandas as pd
        from hypothesis import assume

        from grader import Exercise, assert_close
        from grader.strategies import matrices, size, vectors

        n = size(2, 4)
        some = {"given": {"v": vectors(n)}, "cases": 10}
        unit = Exercise("unit(v[n]) -> u[n]", **some)
        direction = Exercise("direction(v[n]) -> u[n]", **some)
        gram = Exercise("gram(X[n, p]) -> G[p, p]", given={"X": matrices(n, n)}, cases=10)
        difference = Exercise("difference(a, b)", given={"a": vectors(n), "b": vectors(n)}, cases=9)
        tripled = Exercise("tripled(v[n]) -> w[n]", **some)
        root = Exercise("root(x) -> float", given={"x": size(2, 9)}, cases=8)
        root.keeps_input().raises(ValueError, given={"x": -1})
        Exercise("is_small(n) -> bool", given={"n": size(1, 5)}).matches_solution()
        split = Exercise("split(y[n]) -> a[n], b[n]", given={"y": vectors(n)}, cases=10)
        total = Exercise("total(v[n]) -> float", **some)
        unlucky = Exercise("unlucky(n)", given={"n": size(1, 10**6)}, cases=3)
        Exercise("given_away(v)", **some).matches_solution()
        rare = size(0, 999).filter(lambda n: n % 10 == 3)
        wasteful = Exercise("wasteful(n)", given={"n": rare}, cases=20).matches_solution()
        frames = matrices(3, 2).map(pd.DataFrame)
        column_means = Exercise("column_means(frame)", given={"frame": frames}, cases=3)

        @unit.check()
        def parallel(unit, v):
            """It has length 1 and lies on v's line."""
            assert_close(np.outer(unit(v), unit(v)), np.outer(v, v) / (v @ v))

        @direction.check()
        def reverses(direction, v):
            """It is a positive multiple of v reversed."""
            u = direction(v)
            assert_close(abs(u @ v[::-1]) / np.linalg.norm(u), np.linalg.norm(v))

        @gram.check()
        def symmetric(gram, X):
            """It is symmetric."""
            assert_close(gram(X), gram(X).T)

        @gram.check()
        def trace(gram, X):
            """Its trace is the sum of X's squares."""
            assert_close(np.trace(gram(X)), (X**2).sum())

        @difference.check()
        def magnitude(difference, a, b):
            """Its entries are as large as those of a - b."""
            assert_close(np.abs(difference(a, b)), np.abs(a - b))

        @tripled.check()
        def longer(tripled, v):
            """It points the way of v, and is longer."""
            ratio = tripled(v) / v
            assert ratio.min() > 1.5 and np.ptp(ratio) < 1e-6

        @root.check()
        def squares_back(root, x):
            """It is the positive number whose square is x."""
            assert_close(root(x) * abs(root(x)), x)

        @split.check()
        def adds_up(split, y):
            """The parts add up to y."""
            assert_close(sum(split(y)), y)

        @total.check()
        def adds(total, v):
            """It is the sum."""
            assert_close(total(v), v.sum())

        @total.check()
        def worked_example(total):
            """1 + 2 + 4 is 7."""
            assert_close(total(np.array([1.0, 2.0, 4.0])), 7)

        @unlucky.check()
        def is_not_a_multiple(unlucky, n):
            """It is no multiple of 7."""
            assert unlucky(n) % 7, "It is a multiple of 7."

        @wasteful.check()
        def on_large_numbers(wasteful, n):
            """It follows n."""
            assume(n > 750)
            assert wasteful(n) == n + 1

        @column_means.check()
        def labels(column_means, frame):
            """It has a value for each column."""
            assert list(column_means(frame).index) == list(frame.columns)
    ''',
}
