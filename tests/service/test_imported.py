"""The service on an nbgrader assignment with two notebooks, and on an Otter master."""

import io
import json
from zipfile import ZipFile

from grader.release.files import zip_of
from tests.harness import notebook, write
from tests.release import imported
from tests.service.serving import Served

SPY = "def double(x):\n    if x > 1000:\n        raise ValueError(x)\n    return x + x"


def test_hidden_tests_stay_secret_from_download_until_publishing(tmp_path):
    sources = imported.nbgrader_source(tmp_path), imported.otter_master(tmp_path / "otter")
    write(tmp_path, {"roster.csv": "id,name\nada,Ada Example"})
    with Served(tmp_path, *map(str, sources)) as served:
        for name in ("ps1", "hw"):
            with ZipFile(io.BytesIO(served.get("ada", f"/{name}/handout").data)) as handout:
                assert not any(b"7331" in handout.read(n) for n in handout.namelist())
                handout.extractall(tmp_path / "work")
        assert "hw.ipynb, two.ipynb" in served.get("ada", "/ps1").text
        work = imported.work_in(tmp_path / "work/ps1", SPY)
        both = zip_of({path.name: path.read_bytes() for path in work.glob("*.ipynb")})
        assert served.upload("ada", "ps1", both, "ps1.zip").status == 202
        early = served.report("ada", "ps1", 1), served.hand_in("ada", "hw", notebook(SPY))
        assert [(r["score"], r["unseen_points"]) for r in early] == [(3, 2.5), (1, 2)]
        page = served.get("ada", "/ps1/attempts/1").text
        assert 'id="cell-2-4"' in page
        assert "ValueError: 7" not in json.dumps(early) + page

        served.rules("ps1", stage="published")
        assert served.report("ada", "ps1", 1)["score"] == 4
        assert "ValueError: 7331" in served.get("ada", "/ps1/attempts/1").text
