"""The stand-ins for the clients of Otter and OkPy."""

import os
import subprocess
import sys
from textwrap import dedent

from tests.harness import write

INSTALL = "from grader.kernel import otter_stub\notter_stub.install()\n"


def run(folder, code):
    env = {**os.environ, "PYTHONPATH": str(folder / "installed")}
    command = [sys.executable, "-B", "-c", INSTALL + dedent(code)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_clients_do_nothing_even_if_they_are_installed(tmp_path):
    real = "raise SystemExit('the real client ran')"
    names = ("otter/__init__.py", "client/__init__.py", "client/api/notebook.py")
    write(tmp_path / "installed", dict.fromkeys(names, real))
    code = """
        import inspect, otter.check.notebook
        from otter.test_files import test_case
        from client.api.notebook import Notebook
        grader = otter.Notebook("hw.ipynb", tests_dir="gone")
        grader.check("q1"), grader.check_all(), grader.to_pdf(), grader.run_plugin("a.B", 1)
        grader.export(run_tests=True, files=["gone.py"])
        @test_case(points=1)
        def test_x(x): assert False
        test_x(1)
        ok = Notebook("hw.ok")
        _ = ok.auth(inline=True), ok.grade("q1"), ok.submit()
        inspect.stack()
        print("done")
    """
    assert run(tmp_path, code) == "done\n"
    assert [path.name for path in tmp_path.iterdir()] == ["installed"]


def test_a_courses_own_modules_of_those_names_are_imported(tmp_path):
    write(tmp_path, {"otter.py": "x = 1", "client/__init__.py": "", "client/api.py": "x = 2"})
    assert run(tmp_path, "import otter, client.api\nprint(otter.x, client.api.x)") == "1 2\n"
