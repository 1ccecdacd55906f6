"""Installed outside the checkout, it grades, and its own copy of the course stays private."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.harness import NUMPY, ROOT, notebook, reports, scores, write

pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_copy_grades(tmp_path, source):
    pip = (sys.executable, "-m", "pip")
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs git and a clone")

    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    python = venv / "bin" / "python"
    installed = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    # The dependencies come from this environment. A .pth file does not pass on editable installs.
    (installed / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    run(*pip, "--python", python, "install", *offline, "--ignore-installed", package)

    private = ["reference/projections.py", "exercises/matrices/checks.py"]
    assert all((installed / name).is_file() for name in private)
    cells = [f"open({str(installed / name)!r})" for name in private]
    write(tmp_path, {"ada.ipynb": notebook(NUMPY, *cells, "projector = lambda U: U @ U.T")})
    run(venv / "bin" / "grade", "run", "projections", "ada.ipynb", cwd=tmp_path)
    report = reports(tmp_path / "results")["ada"]
    assert report["score"] == scores(report)["projector"] > 0
    assert ["PermissionError" in note for note in report["notes"]] == [True, True]
