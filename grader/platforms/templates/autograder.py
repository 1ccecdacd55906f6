"""Classroom 50 runs this in the student's checkout. It installs the grader beside itself."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYTHON = HERE / "venv" / "bin" / "python"


def install(*arguments: str | Path) -> None:
    """Run a module with -I and in this folder, so that it reads none of the student's files."""
    subprocess.run([sys.executable, "-I", "-m", *arguments], cwd=HERE, check=True)


if __name__ == "__main__":
    (wheel,) = HERE.glob("grade-*.whl")
    install("venv", "--without-pip", "venv")
    # The wheel asks for neither Matplotlib nor SciPy, but a notebook may import them.
    packages = (wheel, "-r", "requirements.txt", "matplotlib", "scipy")
    install("pip", "--python", PYTHON, "install", "--quiet", *packages)
    grade = ("-I", "-m", "grader", "ci", "--for", "classroom50")
    sys.exit(subprocess.run([PYTHON, *grade, HERE / "assignment"]).returncode)
