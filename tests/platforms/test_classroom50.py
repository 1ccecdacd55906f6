import io
import json
import random
import re
import sys
from zipfile import ZipFile

import pytest

from tests.harness import SMALL, grade, write
from tests.platforms import cases
from tests.release.installs import offline_index

pytestmark = cases.linux_only
VARIABLES = {
    "CLASSROOM": "algebra",
    "ASSIGNMENT": "small",
    "ASSIGNMENT_TYPE": "individual",
    "OWNER": "ada",
    "SUBMISSION_TAG": "submit/2027-01-02T12-00-00Z-abc1234",
    "COMMIT_URL": "https://example.invalid/commit",
    "RELEASE_URL": "https://example.invalid/release",
    "REVIEW_URL": "https://example.invalid/review",
}
KEYS = "classroom assignment assignment_type owner submission commit release review"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return cases.release_for("classroom50", tmp_path_factory.mktemp("classroom50"))


@pytest.fixture(scope="module")
def index(release):
    return offline_index(release.parent / "index")


def test_nothing_in_it_is_secret(release):
    texts = []
    for path in release.rglob("*.*"):
        if "venv" in path.parts:
            continue
        if path.suffix != ".whl":
            texts.append(path.read_bytes())
            continue
        with ZipFile(io.BytesIO(path.read_bytes())) as wheel:
            assert not [name for name in wheel.namelist() if name.startswith("reference")]
            texts += map(wheel.read, wheel.namelist())
    for secret in (b"np.dot(X.T, X)", b"classified", b"Not for any platform"):
        assert not any(secret in text for text in texts)


@pytest.mark.parametrize(
    ("kind", "score"),
    [
        pytest.param(*case, marks=[pytest.mark.slow] * (k > 0))
        for k, case in enumerate(cases.PUBLIC_SCORES.items())
    ],
)
def test_a_submission(release, index, tmp_path, kind, score):
    output = write(tmp_path, {"output": ""}) / "output"
    files = cases.work(kind, [output, release / "autograder/assignment/checks.py"])
    # The student's copy of the checks has no say.
    checkout = cases.checkout(
        release / "template", tmp_path / "checkout", {**files, "checks.py": cases.FORGED}
    )
    if kind == "right":
        (checkout / "result.json").symlink_to(output)
    env = {**VARIABLES, **index, "GITHUB_OUTPUT": str(output)}
    done = cases.run([sys.executable, release / "autograder/autograder.py"], checkout, env)

    assert done.returncode == 0, done.stdout + done.stderr
    assert (output.read_text(), cases.commands(done.stdout)) == ("", [])
    assert not list(tmp_path.rglob("forged"))
    result = json.loads((checkout / "result.json").read_bytes(), parse_float=pytest.fail)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", result.pop("datetime"))
    assert result == {
        "schema": "classroom50/result/v1",
        **dict(zip(KEYS.split(), VARIABLES.values(), strict=True)),
        "score": score,
        "max-score": 5,
        "tests": [
            {"test-name": name, "passed": right, "score": points * right, "max-score": points}
            for name, points, right in (("double", 2, score == 5), ("gram", 3, score >= 3))
        ],
    }
    body = (checkout / "release-body.md").read_text(encoding="utf-8")
    assert body.startswith(f"## Score: {score}/5" if score else "## Not graded")
    assert len(body) < 125_000
    assert "forged" not in cases.outside_code(body)


def test_a_broken_check_leaves_no_result_not_even_a_forged_one(tmp_path):
    broken = SMALL["checks.py"].replace("2 * v", "undefined")
    write(tmp_path / "a", {**SMALL, "checks.py": broken})
    write(tmp_path / "w", {"hw.ipynb": cases.RIGHT, "result.json": "{}"})
    grade("ci", "../a", "--for", "classroom50", cwd=tmp_path / "w", env=VARIABLES, expect=3)
    assert not (tmp_path / "w/result.json").exists()


def test_outside_the_platform_it_says_what_is_missing(release, tmp_path):
    env = {**VARIABLES, "OWNER": ""}
    done = grade(
        "ci", release / "template", "--for", "classroom50", cwd=tmp_path, env=env, expect=2
    )
    assert "OWNER is not set" in done.stderr


def test_a_bundle_that_is_too_large_is_refused(tmp_path):
    noise = random.Random(0).randbytes(10 << 20)
    write(tmp_path / "a", {**SMALL, "assignment.yaml": "data: noise", "noise": noise})
    done = grade("release", "a", "--out", "b", "--for", "classroom50", cwd=tmp_path, expect=2)
    assert "Classroom 50 takes 10 MiB" in done.stderr
    assert not (tmp_path / "b").exists()
