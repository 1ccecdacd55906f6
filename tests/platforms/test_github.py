import base64
import json
import random
import re
import shutil
import subprocess

import pytest
import yaml
from msgspec.structs import replace

from grader.platforms import github
from grader.platforms.base import template
from grader.platforms.markdown import markdown
from grader.report.files import from_yaml
from grader.report.model import CheckResult, ExerciseResult, Report
from tests.harness import ROOT, grade, write
from tests.platforms import cases
from tests.release.installs import offline_index

pytestmark = cases.linux_only
ACTION = ".github/actions/grade/action.yml"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return cases.release_for("github", tmp_path_factory.mktemp("github"))


class Job:
    """Runs the generated workflow's shell steps as a runner does. Later jobs find the cache."""

    def __init__(self, temporary):
        self.temporary = temporary
        self.env = {"RUNNER_TEMP": str(temporary), **offline_index(temporary / "index")}
        self.files = {name: temporary / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}

    def run(self, checkout):
        workflow = yaml.safe_load((checkout / ".github/workflows/grade.yml").read_text())
        call = workflow["jobs"]["grade"]["steps"][-1]
        action = yaml.safe_load((checkout / call["uses"] / "action.yml").read_text())
        inputs = {name: about["default"] for name, about in action["inputs"].items()} | call["with"]

        def filled(text):
            return re.sub(r"\$\{\{ inputs\.(\S+) }}", lambda match: inputs[match[1]], text)

        for step in action["runs"]["steps"]:
            is_cached = "cache-hit" in step.get("if", "") and any(self.temporary.glob("*-venv"))
            if "run" in step and not is_cached:
                write(self.temporary, dict.fromkeys(self.files, ""))
                env = {name: filled(value) for name, value in step["env"].items()}
                env |= {**self.env, **{name: str(path) for name, path in self.files.items()}}
                shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
                done = cases.run(shell, checkout / filled(step.get("working-directory", ".")), env)
                if done.returncode:
                    break
        outputs, summary = (path.read_text(encoding="utf-8") for path in self.files.values())
        return done, dict(line.split("=", 1) for line in outputs.splitlines()), summary


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return Job(tmp_path_factory.mktemp("runner"))


@pytest.mark.parametrize(("kind", "score"), cases.PUBLIC_SCORES.items())
def test_a_push(repository, job, tmp_path, kind, score):
    checkout = tmp_path / "checkout"
    files = cases.work(kind, [*job.files.values(), checkout / ".git/config"])
    cases.checkout(repository, checkout, {**files, ".git/config": cases.TOKEN})
    done, outputs, summary = job.run(checkout)

    assert done.returncode == (0 if kind == "right" else 1), done.stdout + done.stderr
    assert not list(tmp_path.rglob("forged"))
    assert (outputs["score"], outputs["max-score"], outputs["unseen-points"]) == (
        str(score),
        "5",
        "4",
    )
    assert outputs["status"] == ("graded" if score else "unreadable")
    with open(outputs["report"], "rb") as file:  # noqa: PTH123
        report = from_yaml(file.read())
    assert (report.score, report.sandbox != "none") == (score, True)

    result = json.loads(base64.b64decode(outputs["result"]))
    assert (result["status"], result["max_score"]) == ("pass" if score == 5 else "fail", 5)
    assert [test["score"] for test in result["tests"]] == [0] * (5 - score) + [1] * score
    assert "forged" not in json.dumps(result)

    assert summary.startswith(f"## Score: {score}/5" if score else "## Not graded")
    assert "forged" not in cases.outside_code(summary)
    assert ("<img src=x>" in summary) == (kind == "partly")
    levels = [re.match(r"::(\w+) title=[^:]*::", line)[1] for line in cases.commands(done.stdout)]
    expected = {"right": ["notice"], "partly": ["notice", "warning", "error"]}
    assert levels == expected.get(kind, ["error"])
    assert "##[" not in done.stdout


def test_a_deleted_wheel_is_named(repository, tmp_path):
    checkout = cases.checkout(repository, tmp_path / "checkout", {})
    next(checkout.glob("*.whl")).unlink()
    done, _, _ = Job(tmp_path).run(checkout)
    assert (done.returncode, "wheel (grade-*.whl) is missing" in done.stdout) == (2, True)


def test_a_whole_assignment_in_the_checkout_stays_secret(tmp_path):
    write(tmp_path / "assignment", cases.ASSIGNMENT)
    env = {"GITHUB_STEP_SUMMARY": str(tmp_path / ".summary")}
    assert "No notebook" in grade("ci", "assignment", cwd=tmp_path, env=env, expect=1).stdout
    write(tmp_path, {"hw.ipynb": cases.notebook("def gram(X): return 0 * X.T @ X")})
    log = grade("ci", "assignment", cwd=tmp_path, env=env, expect=1).stdout
    assert "Score: 0/5" in log
    assert "classified" not in log + (tmp_path / ".summary").read_text(encoding="utf-8")
    assert "assignment itself" in grade("ci", ".", cwd=tmp_path / "assignment", expect=2).stderr


def failing(messages, points=1):
    exercises = [
        ExerciseResult(
            id=f"f{k}",
            score=0,
            max_score=points,
            checks=[
                CheckResult(
                    name="é" * 300,
                    claim="c",
                    status="error",
                    score=0,
                    max_score=points,
                    message=text,
                )
            ],
        )
        for k, text in enumerate(messages)
    ]
    return Report(
        format=1,
        assignment="hw",
        student="ada",
        seed=1,
        status="graded",
        score=0,
        max_score=points * len(messages),
        sandbox="none",
        notes=messages[:20],
        exercises=exercises,
    )


def test_any_text_stays_in_its_block_however_little_room_there_is():
    rng = random.Random(0)
    pieces = [
        "`",
        "```",
        "`" * 300,
        "~~~",
        "\n",
        "   ",
        "<b>",
        "</code></pre>",
        "# ",
        "forged",
        "|",
    ]
    for _ in range(100):
        messages = ["".join(rng.choices(pieces, k=12)) + "\nforged" for _ in range(3)]
        room = rng.randint(100, 3000)
        page = markdown(failing(messages), room)
        assert len(page.encode()) <= room
        assert "forged" not in cases.outside_code(page)


@pytest.mark.parametrize("points", [1, 1000])
def test_a_huge_report_keeps_to_githubs_limits(tmp_path, monkeypatch, capsys, points):
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.setenv(name, str(tmp_path / name))
    github.publish(failing(["x\n" + "😀" * 6000] * 400, points))
    assert 900_000 < (tmp_path / "GITHUB_STEP_SUMMARY").stat().st_size < 2**20
    assert (tmp_path / "GITHUB_OUTPUT").stat().st_size < 2**17
    lines = cases.commands(capsys.readouterr().out)
    assert [sum(line.startswith(f"::{k}") for line in lines) for k in ("error", "warning")] == [
        10,
        10,
    ]
    assert max(len(line.encode("utf-16")) // 2 for line in lines) <= 4096


def test_a_grader_error_gives_the_reporter_no_points_to_record():
    result = github.reporter_result(replace(failing(["x"]), status="grader_error", score=None))
    assert (result["status"], result["max_score"]) == ("error", 0)


def test_the_projects_action_is_the_one_that_releases_carry():
    assert (ROOT / ACTION).read_bytes() == template("action.yml")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_passes_on_every_workflow(repository, tmp_path):
    # It checks how an action is called but not its steps, so those are made a workflow as well.
    action = yaml.safe_load(template("action.yml"))
    inputs = {name: {**about, "type": "string"} for name, about in action["inputs"].items()}
    outputs = {name: about["value"] for name, about in action["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": action["runs"]["steps"]}
    as_workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    shutil.copytree(repository, tmp_path, dirs_exist_ok=True)
    write(tmp_path, {".git/HEAD": "", ".github/workflows/steps.yml": yaml.dump(as_workflow)})
    for project in (tmp_path, ROOT):
        if workflows := sorted(project.glob(".github/workflows/*.y*ml")):
            done = subprocess.run(["actionlint", *workflows], cwd=project, capture_output=True)
            assert done.returncode == 0, done.stdout.decode()
