"""Follows the tutorial as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.harness import ROOT, reports

STEP = re.compile(r"(?:(Write|Add to) `([^`]+)`:\n\n)?```(sh|python)\n(.*?)```", re.DOTALL)


def test_tutorial(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for verb, file, language, code in STEP.findall((ROOT / "docs/tutorial.md").read_text("utf-8")):
        if language == "python":
            with (tmp_path / file).open("w" if verb == "Write" else "a", encoding="utf-8") as out:
                out.write(code)
        else:
            subprocess.run(
                ["sh", "-ec", code], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True
            )

    graded = reports(tmp_path / "results")
    assert [(r["score"], r["max_score"]) for _, r in sorted(graded.items())] == [(9, 9), (0, 9)]
    assert (tmp_path / "results/feedback/solution.html").is_file()
    assert (tmp_path / "grades.csv").is_file()
