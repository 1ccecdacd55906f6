"""What a kill leaves behind."""

import json
import re
import subprocess
import sys

import psutil
import pytest

from tests.harness import DOUBLE, GRAM, NUMPY, ROOT, notebook, write
from tests.service.serving import Served, course

pytestmark = pytest.mark.slow

STUDENTS = [f"s{k}" for k in range(8)]
SLOW = notebook(NUMPY, DOUBLE, GRAM, "import time\ntime.sleep(0.4)")


def test_every_acknowledged_attempt_is_graded_once_after_a_kill(tmp_path):
    with Served(course(tmp_path, {"hw": ""}, [*STUDENTS, "gone", "shared"]), "hw") as served:
        early = served.hand_in("shared", "hw", SLOW)
        served.rules("hw", max_attempts=1)
        receipts = {who: json.loads(served.upload(who, "hw", SLOW).data) for who in STUDENTS}
        children = psutil.Process(served.process.pid).children(recursive=True)
        served.kill()
        _, alive = psutil.wait_procs(children, timeout=5)
        assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []

        old = served.paths
        write(tmp_path, {"roster.csv": "\n".join(["id", *STUDENTS, "shared", "new"])})
        served.start("--revoke", "shared")
        seeds = set()
        for who, receipt in receipts.items():
            report = served.report(who, "hw", 1)
            seeds.add(report["seed"])
            assert (report["score"], report["lateness"]["submitted"]) == (5, receipt["received"])
            assert served.get(who, "/hw/attempts/2").status == 404
        assert len(seeds) <= 4, "those who waited together share the cases of each process"
        assert served.report("shared", "hw", 1)["seed"] == early["seed"] not in seeds
        assert served.upload("s0", "hw", SLOW).status == 403
        assert [served.request("GET", old[who]).status for who in ("gone", "shared")] == [404, 404]

        # The grading processes are replaced as well.
        for child in psutil.Process(served.process.pid).children():
            if "spawn_main" in " ".join(child.cmdline()):
                child.kill()
        assert served.hand_in("new", "hw", SLOW)["score"] == 5

        manual = (ROOT / "docs/serve.md").read_text("utf-8")
        backup = re.search(r"(?s)## Backup.*?```sh\n(.*?)```", manual)[1]
        assert served.post("/hw/students/s1/questions/why", points="1.5").status == 303
        subprocess.run(
            ["sh", "-ec", backup.replace("python", sys.executable)], cwd=tmp_path, check=True
        )
        served.kill()
        served.start("--data", "backup")
        assert "9.5 / 10" in served.get("instructor", "/hw/students/s1").text
