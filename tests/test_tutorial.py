"""Follows the docs that teach by steps, as their reader would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from grader.release.files import zip_of
from tests.formats.otter_builders import ok_file, write_zip
from tests.harness import ROOT, notebook, reports, write
from tests.release import imported

STEP = re.compile(r"(?:(Write|Add to) `([^`]+)`:\n\n)?```(sh|python|yaml)\n(.*?)```", re.DOTALL)


def follow(page, folder):
    """Write the files that a page of the docs shows, and run its commands, in `folder`."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for verb, file, language, code in STEP.findall((ROOT / "docs" / page).read_text("utf-8")):
        if language != "sh":
            with (folder / file).open("w" if verb == "Write" else "a", encoding="utf-8") as out:
                out.write(code)
        else:
            subprocess.run(
                ["sh", "-ec", code], cwd=folder, env={**os.environ, "PATH": path}, check=True
            )


def test_tutorial(tmp_path):
    follow("tutorial.md", tmp_path)
    graded = reports(tmp_path / "results")
    assert [(r["score"], r["max_score"]) for _, r in sorted(graded.items())] == [(9, 9), (0, 9)]
    assert (tmp_path / "results/feedback/solution.html").is_file()
    assert (tmp_path / "grades.csv").is_file()


def test_coming_from_nbgrader_or_otter(tmp_path):
    source, master = imported.nbgrader_source(tmp_path), imported.otter_master(tmp_path)
    own = {name: (source / name).read_bytes() for name in ("hw.ipynb", "two.ipynb")}
    write(tmp_path / "submitted/ada/ps1", own)
    work = notebook("def double(x):\n    return 2 * x")
    write(master.parent, {"submissions.zip": zip_of({"ada.ipynb": json.dumps(work).encode()})})
    write_zip(tmp_path, {"tests/q1.py": ok_file("q1", {"code": ">>> double(2)\n4"})})
    follow("nbgrader-and-otter.md", tmp_path)

    found = [reports(tmp_path / f"{name}results")["ada"]["score"] for name in ("", "hw-", "zip-")]
    assert found == [6.5, 3, 1]
    assert ",5.5," in (tmp_path / "grades.csv").read_text()
    assert (tmp_path / "hw-template/.github/workflows/grade.yml").is_file()
    page = (tmp_path / "results/feedback/ada.html").read_text("utf-8")
    assert re.findall(r'id="((?:cell|mark)-[\w-]+)"', page) == [
        *("cell-1", "cell-2", "cell-3", "mark-public", "cell-4", "mark-both", "cell-5", "mark-why"),
        *(
            "cell-2-1",
            "cell-2-2",
            "mark-shadow",
            "cell-2-3",
            "mark-auto",
            "cell-2-4",
            "mark-secret",
        ),
    ]
    assert "1.5 / 1.5" in page and "ran in the notebook's own process" in page
