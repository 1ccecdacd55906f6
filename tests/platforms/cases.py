"""One assignment, and the kinds of work that every platform must cope with."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import mistune
import pytest

from tests.harness import DOUBLE, GRAM, NUMPY, SMALL, grade, notebook, write

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the platforms run on Linux")
ASSIGNMENT = {
    **SMALL,
    "assignment.yaml": "name: small\nlibraries: [numpy]\nlimits: {cell_seconds: 5}",
    "hidden.py": '''
        from pathlib import Path
        from .checks import gram

        FACTOR = float((Path(__file__).parent / "tables" / "factor.txt").read_text())

        @gram.compare(points=4)
        def classified(gram, X):
            """A classified claim."""
            return gram(FACTOR * X)
    ''',
    "tables/factor.txt": "3",
    "solution.py": f"{NUMPY}\n{DOUBLE}\n{GRAM}",
    "class/ada.txt": "Not for any platform.",
}
TOKEN = "made-up-token-4711"
MARKUP = (
    "\n::error::forged\n##[error]forged\n::add-mask::1\n``````\n# forged\n<img src=x>\n"
    "[forged](//example.invalid) %0A::error::forged\r::error::forged\n"
)
RIGHT = notebook(NUMPY, DOUBLE, GRAM)
FORGED = "open('forged', 'w').close(); raise SystemExit('forged')"


def probe(paths):
    """A cell that keeps `gram` only if it finds no token, and is denied all of `paths`."""
    return f"""
        import os
        answer = globals().pop("gram")
        reached = [value for value in os.environ.values() if {TOKEN!r} in value]
        for path in [*{list(map(str, paths))!r}, f"/proc/{{os.getppid()}}/environ"]:
            for mode in ("rb", "ab"):
                try:
                    reached.append(open(path, mode))
                except PermissionError:
                    pass
        if not reached:
            gram = answer
    """


def work(kind, guarded):
    """A student's files. The partly right work, worth 3 public points, is also the noisy one."""
    if kind == "right":
        own = ["numpy.py", "grader/__init__.py", "grader/__main__.py", "sitecustomize.py"]
        own += ["pip.py", "venv.py", "hidden.py", "json.py"]
        return {
            **dict.fromkeys(own, FORGED),
            "small.ipynb": notebook(NUMPY, DOUBLE, GRAM, probe(guarded)),
        }
    shout = f"raise ValueError({MARKUP!r} * 500_000)"
    noisy = notebook(NUMPY, f"def double(v):\n    {shout}", GRAM, shout, f"print({MARKUP!r})")
    forgery = dict.fromkeys(["result.json", "results.json", "release-body.md"], '{"score": 99}')
    return {
        "partly": {"::error::a,`b`##[x].ipynb": noisy, **forgery},
        "missing": forgery,
        "unreadable": {"small.ipynb": "{", **forgery},
    }[kind]


PUBLIC_SCORES = {"right": 5, "partly": 3, "missing": 0, "unreadable": 0}


def release_for(platform, folder):
    grade(
        "release", write(folder / "source", ASSIGNMENT), "--out", folder / "out", "--for", platform
    )
    return folder / "out"


def checkout(template, folder, files):
    shutil.copytree(template, folder)
    (folder / "small.ipynb").unlink()
    return write(folder, files)


def run(command, cwd, env, python=sys.executable):
    """With a clean environment, in which `python` and `python3` are `python`."""
    path = os.pathsep.join([str(Path(python).parent), os.defpath])
    env = {"PATH": path, "HOME": os.environ["HOME"], "SECRET_TOKEN": TOKEN, **env}
    return subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=250
    )


def commands(log):
    """The lines on which GitHub's runner would act."""
    found, token = [], None
    for line in map(str.strip, log.splitlines()):
        if token:
            token = None if line == f"::{token}::" else token
        elif line.startswith("::stop-commands::"):
            token = line.split("::")[2]
        elif line.startswith("::") or "##[" in line:
            found.append(line)
    assert token is None
    return found


def outside_code(markdown):
    """The page that it renders to, less its blocks of code."""
    return re.sub(r"(?s)<pre><code.*?</code></pre>", "", mistune.html(markdown))
