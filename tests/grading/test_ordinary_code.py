"""Code that works in Jupyter works confined, and what cannot be given is flagged."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests.harness import grade, notebook, reports, write
from tests.rights import may_mount

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tests Linux's confinement")

ASSIGNMENT = {
    "hw/assignment.yaml": "",
    "hw/checks.py": '''
        from grader import Exercise
        from grader.strategies import size

        double = Exercise("double(n) -> float", given={"n": size(1, 9)}, cases=2)

        @double.check()
        def twice(double, n):
            """It is twice n."""
            assert double(n) == 2 * n

        @double.check()
        def even(double, n):
            """It is even."""
            assert double(n) % 2 == 0
    ''',
}
DOUBLE = "def double(n):\n    return 2 * n"
NAME = f"grade-test-{os.getpid()}"

STANDARD_LIBRARY = {
    "pools": [
        "import multiprocessing as mp, multiprocessing.pool, concurrent.futures as cf",
        "with mp.pool.ThreadPool(2) as p: assert p.map(abs, [-1, 2]) == [1, 2]",
        "with cf.ProcessPoolExecutor() as p: assert list(p.map(abs, [-1, 2])) == [1, 2]",
        "with mp.get_context('spawn').Pool(1) as p: assert p.apply(abs, [-1]) == 1",
        "with mp.get_context('forkserver').Pool(1) as p: assert p.apply(abs, [-1]) == 1",
        "def double(n):\n    with mp.Pool() as p:\n        return sum(p.map(abs, [n, -n]))",
    ],
    "sharing": [
        "import multiprocessing as mp\nfrom multiprocessing.shared_memory import SharedMemory",
        """
        def work(name, total, table):
            memory = SharedMemory(name)
            memory.buf[0] = 7
            for _ in range(200):
                with total.get_lock():
                    total.value += 1
            table['done'] = True
        memory, total = SharedMemory(create=True, size=8), mp.Value('i', 0)
        with mp.Manager() as manager:
            table = manager.dict()
            args = memory.name, total, table
            workers = [mp.get_context('fork').Process(target=work, args=args) for _ in range(2)]
            [w.start() for w in workers], [w.join() for w in workers]
            assert (memory.buf[0], total.value, dict(table)) == (7, 400, {'done': True})
        memory.close(), memory.unlink()
        """,
        DOUBLE,
    ],
    # Each check calls twice. It finds the counter and the lock as the notebook left them.
    "shared-counter": [
        "import multiprocessing as mp\ncalls = mp.Value('i', 0)",
        "def double(n):\n    calls.value += 1\n    return 2 * n if calls.value <= 2 else 1",
    ],
    "held-lock": [
        "import multiprocessing as mp\nturns = mp.get_context('fork').Semaphore(2)",
        "def double(n):\n    return 2 * n if turns.acquire(False) else 1",
    ],
    "files": [
        "import os, shutil, sqlite3, subprocess, sys, pathlib, numpy as np",
        f"os.mkdir(folder := os.path.join(os.sep, 'tmp', '{NAME}'))",
        f"assert os.listdir('/tmp') == ['{NAME}']",
        "np.savetxt(f'{folder}/a', [2]); shutil.copy2(f'{folder}/a', f'{folder}/b')",
        f"!cp /tmp/{NAME}/b /tmp/{NAME}/c",
        "sqlite3.connect(f'{folder}/db').execute('create table t (x)').connection.close()",
        "pathlib.Path(folder, 'mine.py').write_text('two = 2'); sys.path.append(folder)",
        "import mine",
        "pathlib.Path('touched').touch(); open('touched').close()",
        "child = f'import os; assert os.path.exists(os.sep + {folder[1:]!r})'",
        "subprocess.run([sys.executable, '-c', child], check=True)",
        "def double(n):\n    return n * int(np.loadtxt(f'{folder}/c'))",
    ],
    "machine": [
        "import getpass, mimetypes, os, platform, psutil, subprocess",
        "assert getpass.getuser() and platform.platform() and mimetypes.guess_type('a.png')[0]",
        "assert os.cpu_count() == len(os.sched_getaffinity(0)) == 4",
        "assert psutil.Process().memory_info().rss > 1e6",
        "child = subprocess.Popen(['sleep', '9']); child.kill(); assert child.wait() == -9",
        DOUBLE,
    ],
}
LIBRARIES = {
    "scikit-learn": [
        """
        import numpy as np, threadpoolctl
        from sklearn import cluster, ensemble, linear_model, manifold, mixture, neighbors
        from sklearn.model_selection import cross_val_score
        X = np.random.rand(30, 20); y = X[:, 0] > 0.5
        """,
        "assert {pool['num_threads'] for pool in threadpoolctl.threadpool_info()} == {1}",
        "cluster.DBSCAN().fit(X), mixture.GaussianMixture(2).fit(X)",
        "neighbors.KNeighborsClassifier().fit(X, y).predict(X)",
        "manifold.TSNE(perplexity=5).fit_transform(X[:8])",
        "ensemble.HistGradientBoostingClassifier(max_iter=2).fit(X, y)",
        "ensemble.RandomForestClassifier(3, n_jobs=-1).fit(X, y).predict(X)",
        "cross_val_score(linear_model.Ridge(), X, y, n_jobs=-1)",
        "def double(n):\n    return cluster.KMeans(1).fit([[n], [3 * n]]).cluster_centers_[0, 0]",
    ],
    "joblib": [
        "import os, joblib, numpy as np\nrun = joblib.Parallel(n_jobs=-1)",
        "assert run([joblib.delayed(np.sum)(np.ones(200_000))]) == [200_000]  # memory-mapped",
        "assert os.getpid() not in run([joblib.delayed(os.getpid)()])",
        "try:\n    run([joblib.delayed(int)('x')])\nexcept ValueError:\n    pass",
        "def double(n):\n    return sum(run(joblib.delayed(abs)(k) for k in (n, -n)))",
    ],
    "numba": [
        """
        import numba
        @numba.njit(parallel=True, cache=True)
        def double(n):
            total = 0
            for _ in numba.prange(n):
                total += 2
            return total
        """,
        "assert double(3) == 6",
    ],
    "shared-data": [
        "from datascience import make_array",
        "import nbconvert, nbformat  # as the export cell of an Otter handout does",
        "nbconvert.LatexExporter().from_notebook_node(nbformat.v4.new_notebook())",
        "def double(n):\n    return sum(make_array(n, n))",
    ],
    "colab": [
        "from google.colab import drive, files\ndrive.mount('/content/drive')\nimport numpy as np",
        "try:\n    import google.colab\nexcept ImportError:\n    two = 2",
        "def double(n):\n    return np.multiply(two, n)",
    ],
}
FAILING = {
    "missing-file": "!cat missing.txt",
    "denied-command": "!ls /",
    "drive-file": "open('/content/drive/MyDrive/data.csv')",
    "colab-secret": "from google.colab import userdata\nuserdata.get('key')",
}


def graded(folder, notebooks, env=None):
    files = {f"class/{name}.ipynb": notebook(*cells) for name, cells in notebooks.items()}
    grade("run", "hw", "class", cwd=write(folder, ASSIGNMENT | files), env=env)
    return reports(folder / "results")


def outcome(report):
    return report["score"], report["notes"], report.get("attention", [])


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    failing = {name: [cell, DOUBLE] for name, cell in FAILING.items()}
    with tempfile.NamedTemporaryFile(dir="/tmp") as real:
        failing["machines-tmp"] = [f"open({real.name!r})", DOUBLE]
        return graded(tmp_path_factory.mktemp("default"), STANDARD_LIBRARY | LIBRARIES | failing)


@pytest.mark.parametrize("name", STANDARD_LIBRARY | LIBRARIES)
def test_full_marks_without_a_note(default, name):
    assert outcome(default[name]) == (2, [], [])
    assert not Path("/tmp", NAME).exists()


@pytest.mark.parametrize(
    "env",
    [{"GRADE_LANDLOCK_ABI": "4", "GRADE_START_METHOD": "spawn"}, {"GRADE_LANDLOCK_ABI": "0"}],
    ids=["spawned-on-an-older-kernel", "root-without-landlock"],
)
@pytest.mark.slow
def test_the_same_on_other_machines(tmp_path, env):
    if env["GRADE_LANDLOCK_ABI"] == "0" and not may_mount():
        pytest.skip("needs a root that may mount")
    cells = [cell for name in ("sharing", "files", "machine") for cell in STANDARD_LIBRARY[name]]
    report = graded(tmp_path, {"all": [*cells, *STANDARD_LIBRARY["pools"]]}, env)["all"]
    notes = [note for note in report["notes"] if "`double` is defined" not in note]
    assert (report["score"], notes) == (2, [])


def test_a_failed_command_is_reported_with_its_own_cause(default):
    _, (note,), attention = outcome(default["missing-file"])
    assert note.endswith("missing.txt: No such file or directory.") and attention == []


@pytest.mark.parametrize("name", ["denied-command", "drive-file", "colab-secret", "machines-tmp"])
def test_what_cannot_be_given_is_flagged(default, name):
    assert "Confinement denied" in " ".join(default[name]["attention"])
