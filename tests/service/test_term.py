"""Term totals against cases worked out by hand, and the term in a running service."""

import csv
import io
import itertools
import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from grader.assignment.deadline import Deadline
from grader.course.info import AssignmentInfo, Rules
from grader.course.model import Person
from grader.course.results import Results
from grader.course.term import Entry, Policy, entry_of, total_of
from grader.errors import UsageError
from grader.report.model import ExerciseResult, Report
from tests.course.classes import rows
from tests.harness import grade, write
from tests.service.serving import RIGHT, Served, course

ADA = Person("ada")
START = datetime(2026, 3, 1, 12, tzinfo=UTC)
END = START + timedelta(days=100)


def report_of(assignment, score, most):
    return Report(
        format=1,
        assignment=assignment,
        student="ada",
        seed=0,
        status="graded",
        score=score,
        max_score=most,
        sandbox="none",
        notes=[],
        exercises=[ExerciseResult(id="q", score=score, max_score=most, checks=[])],
    )


class Course:
    """Real stores, with an assignment due each week."""

    def __init__(self, folder):
        self.folder, self.results = folder, {}

    def add(self, name, most, *attempts, penalty="10% per day", written=None, week=None, **rules):
        """Each attempt is Ada's points and her days late."""
        due = START + timedelta(weeks=len(self.results) if week is None else week)
        info = AssignmentInfo(
            name=name,
            title="",
            seed=0,
            exercises={"q": most},
            written=written or {},
            deadline=Deadline(f"{due:%Y-%m-%d %H:%M}", "UTC", penalty),
            notebook_bytes=1,
        )
        with Results.lock(self.folder / name):
            results = self.results[name] = Results(self.folder / name, create=True)
        results.rules = Rules(**rules)
        with results.store.transaction(durable=False):
            results.adopt(info)
            results.store.save_people([ADA])
            for score, days in attempts:
                attempt = results.store.add_upload("ada", due + timedelta(days), "a.ipynb", b"")
                if score is not None:
                    results.store.add_result(attempt, report_of(name, score, most), "")
        return results

    def total(self, now=END, **policy):
        days = policy.get("late_days", 0)
        entries = {name: entry_of(one, ADA, now, days) for name, one in self.results.items()}
        return total_of(entries, Policy(**policy))


@pytest.fixture
def term(tmp_path):
    return Course(tmp_path)


def spent(total):
    return [line.late_days for line in total.lines.values()]


def test_the_example_of_the_manual(term):
    term.add("hw1", 10, (9, 1))
    term.add("hw2", 10)
    term.add("project", 20, (16, 3))
    assert term.total().percent == 43.33  # (80 + 0 + 50) / 3
    assert term.total(weights={"project": 2}).percent == 45  # (80 + 0 + 2 * 50) / 4
    total = term.total(weights={"project": 2}, drop_lowest=1, late_days=2)
    assert (total.percent, spent(total), total.unfinished) == (70, [1, 0, 1], [])
    assert [line.is_dropped for line in total.lines.values()] == [False, True, False]
    assert (
        term.total(drop_lowest=1, never_dropped=["hw2"]).percent == 43.33
    )  # a drop would lower it
    assert term.total(drop_lowest=9).percent == 80
    assert term.total(weights={"hw1": 0}, late_days=2).percent == 35  # (0 + 70) / 2
    assert term.total(weights=dict.fromkeys(term.results, 0)).percent is None


def test_late_days_go_by_deadline_and_only_where_they_gain(term):
    term.add("last", 10, (10, 2), week=9)
    term.add("flat", 10, (10, 3), penalty="50%")
    term.add("capped", 10, (10, 5), penalty="10% per day, up to 20%")
    term.add("free", 10, (10, 1), penalty=None)
    assert (spent(total := term.total(late_days=2)), total.percent) == ([2, 0, 0, 0], 82.5)
    assert (spent(total := term.total(late_days=4)), total.percent) == ([1, 3, 0, 0], 92.5)


def test_late_days_do_not_give_back_more_than_was_earned(term):
    term.add("hw", 10, (2, 5))  # the penalty of 5 takes only 2
    assert [term.total(late_days=n).percent for n in (3, 4, 5, 6)] == [0, 10, 20, 20]


def test_a_late_day_can_make_another_attempt_the_best(term):
    term.add("hw", 10, (8, 0), (9, 2), counts="best")
    assert (spent(total := term.total(late_days=1)), total.percent) == ([0], 80)
    assert (spent(total := term.total(late_days=2)), total.percent) == ([2], 90)


def test_extensions_and_set_totals_spend_no_late_day(term):
    term.add("extended", 10, (10, 3)).set_mark("ada", author="ada", extension="2 days")
    term.add("set", 10, (10, 3)).set_mark("ada", author="ada", points=6)
    assert (spent(total := term.total(late_days=5)), total.percent) == ([1, 0], 80)


def test_work_that_is_not_finished(term):
    term.add("unmarked", 8, (6, 0), written={"essay": 2})
    term.add("ahead", 10, (1, -5))
    total = term.total(now=START + timedelta(days=3))
    assert (total.percent, total.unfinished) == (60, ["unmarked", "ahead"])
    assert term.total().percent == 35
    term.add("waiting", 10, (None, 0))
    assert term.total(drop_lowest=1).percent is None
    assert term.total(weights={"waiting": 0}).percent == 35


def test_the_drop_is_the_best_of_all_choices():
    def percent(shares, **policy):
        entries = {name: Entry("finished", [share], 100) for name, share in shares.items()}
        return total_of(entries, Policy(**policy)).percent

    # Dropping the 40 would give (100 + 4 * 50) / 5 = 60.
    assert percent({"a": 100, "b": 40, "c": 50}, weights={"c": 4}, drop_lowest=1) == 70
    rng = random.Random(0)
    for _ in range(200):
        shares = {name: rng.choice([0, 100, rng.randint(0, 110)]) for name in "abcde"}
        weights, most = {name: rng.choice([0.1, 1, 7]) for name in shares}, rng.randint(0, 5)
        never = rng.sample(list(shares), rng.randint(0, 2))
        best = max(
            sum(weights[name] * shares[name] for name in kept) / sum(map(weights.get, kept))
            for size in range(max(5 - most, 1), 6)
            for kept in itertools.combinations(shares, size)
            if set(never) <= set(kept)
        )
        found = percent(shares, weights=weights, drop_lowest=most, never_dropped=never)
        assert found == pytest.approx(best, abs=0.0051)


def test_the_count_of_late_days_gives_no_hidden_score_away(term):
    from grader.service.hosted_results import HostedResults
    from grader.service.late_days import LateDays
    from grader.service.student_view import StudentView

    def left(results, stage):
        results.rules = Rules(stage=stage, counts="best")
        hosted = HostedResults(results.info.name, results)
        return LateDays([StudentView(hosted, ADA)], Policy(late_days=3)).left

    better, worse = term.add("better", 10, (8, 0), (9, 2)), term.add("worse", 10, (8, 0), (7, 2))
    assert [left(results, "closed") for results in (better, worse)] == [1, 1]
    assert [left(results, "published") for results in (better, worse)] == [1, 3]


def due_in(days):
    return f"deadline: {{due: '{datetime.now(UTC) + timedelta(days):%Y-%m-%d %H:%M}', zone: UTC}}"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    days = {"term": -9, "later": 9, "past": -2, "soon": 2}
    root = tmp_path_factory.mktemp("term")
    course(root, {name: due_in(day) for name, day in days.items()}, ["ada", "ben"])
    with Served(root, "term", "later", "past") as served:
        served.rules("term", stage="closed")
        assert served.post("/-/term/assignments", folder="soon").status == 303
        yield served


def exported(served):
    data = served.get("instructor", "/-/term/export").data.decode("utf-8-sig")
    return {row["student"]: row for row in csv.DictReader(io.StringIO(data))}


def test_an_added_assignment_is_graded_and_exported(served):
    assert served.hand_in("ada", "soon", RIGHT)["score"] == 5
    assert exported(served)["ada"]["soon"] == "8"
    for path, cause in {"soon": "already is an assignment", "nowhere": "no assignment"}.items():
        answer = served.post("/-/term/assignments", folder=path)
        assert answer.status == 400 and cause in answer.text


def test_an_added_assignment_is_stopped_and_brought_back(served):
    assert served.post("/-/term/stop", name="past").status == 400
    assert served.upload("ada", "soon", RIGHT).status == 202  # it is being graded meanwhile
    assert "no longer served" in served.post("/-/term/stop", name="soon").text
    assert served.get("ada", "/soon").status == 404 and "soon" not in exported(served)["ada"]
    assert "soon" not in (served.root / "grade-data/term.json").read_text()
    assert served.post("/-/term/assignments", folder="soon").status == 303
    assert [served.report("ada", "soon", number)["score"] for number in (1, 2)] == [5, 5]


def test_an_added_assignment_outlasts_a_restart(served, tmp_path):
    from grader.service.term import Term

    (tmp_path / "term.json").write_bytes((served.root / "grade-data/term.json").read_bytes())
    term = Term(tmp_path, tmp_path / "roster.csv", [], 1)
    term.start([], [ADA])
    assert list(term) == ["soon"]


def test_what_is_due_comes_first(served):
    page = served.get("ben").text
    assert re.findall(r"<h[12]>(.*)</h", page) == ["soon", "Overdue", "Coming up", "Earlier"]
    assert re.findall(r'/(\w+)">\1</a>', page) == ["past", "later", "term"]
    assert page.count('class="drop"') == 1
    assert 'class="drop"' in served.get("ben", "/past").text


def test_the_policy_is_saved_field_by_field(served):
    served.post("/past/students/ben", points="8")
    assert exported(served)["ben"]["term_percent"] == "40.0"
    weight = {"weight:past": "3", "was_weight:past": "1"}
    assert served.post("/-/term/policy", **weight).status == 303
    stale = {"weight:past": "1", "was_weight:past": "1", "late_days": "2", "was_late_days": "0"}
    assert served.post("/-/term/policy", **stale).status == 303
    for faulty in ("-1", "nan", "", "much", "1e9"):
        assert served.post("/-/term/policy", **weight | {"weight:past": faulty}).status == 400
    assert exported(served)["ben"]["term_percent"] == "60.0"
    folders = [f"grade-data/results/{name}" for name in ("term", "past", "soon", "later")]
    grade("export", *folders, "--weight", "past=3", "--to", "term.csv", cwd=served.root)
    assert rows(served.root / "term.csv")["ben"] == exported(served)["ben"]
    page = served.get("instructor", "/-/term?find=BEN").text
    assert "60.00%" in page and "Ada" not in page
    assert served.get("ben", "/-/term").status == 404


def test_the_roster_is_reloaded(served):
    write(served.root, {"roster.csv": "id\nada\nADA"})
    assert served.post("/-/term/roster").status == 400
    assert served.get("ben").status == 200
    write(served.root, {"roster.csv": "id,name\nada,=Ada\ncleo,<b>Cleo"})
    page = served.post("/-/term/roster").text
    assert "1 joined, and 1 left" in page and "<b>Cleo" not in page
    served.read_links()
    assert served.upload("cleo", "later", RIGHT).status == 202
    assert {id: row["name"] for id, row in exported(served).items()} == {
        "ada": "'=Ada",
        "cleo": "<b>Cleo",
    }


def test_group_work(served):
    def regroup(**groups):
        lines = [f"{id},{group}" for id, group in groups.items()]
        write(served.root, {"roster.csv": "\n".join(["id,Group", *lines])})
        assert served.post("/-/term/roster").status == 200
        served.read_links()

    def scores():
        return {id: row["soon"] for id, row in exported(served).items()}

    regroup(dan="Team A", eve=" team  a", fay="Team A", gus="N/A", hal="N/A")
    served.rules("soon", in_groups="True", max_attempts=1)
    assert "counts for all" in served.get("eve").text
    assert "you hand in alone" in served.get("gus").text
    own, copy = served.hand_in("dan", "soon", RIGHT), served.report("eve", "soon", 1)
    assert (copy["student"], copy["seed"], copy["score"]) == ("eve", own["seed"], 5)
    assert "by <bdi>dan" in served.get("eve").text
    assert served.upload("eve", "soon", RIGHT).status == 403

    regroup(dan="A", eve="A", fay="B", gus="B", hal="")
    served.post("/soon/students/eve/questions/why", points="2")
    assert scores() == {"dan": "10", "eve": "10", "fay": "10", "gus": "", "hal": ""}
    served.post("/soon/students/fay", points="4")
    served.post("/soon/students/dan/questions/why", points="1")
    assert scores() == {"dan": "9", "eve": "9", "fay": "4", "gus": "", "hal": ""}

    served.rules("soon", stage="published", in_groups="True", max_attempts=1)
    folder = served.root / "grade-data/results/soon"
    alone = f"/soon/marking/why/{Results(folder).attempt('fay').id}"
    assert served.post(alone, adjustment="0.5", seen="([], 1.0, '')").status == 303
    asked = served.request(
        "POST",
        served.paths["eve"] + "/soon/requests",
        "question=why&reason=See+our+proof",
        {"Content-Type": "application/x-www-form-urlencoded"},
    )
    assert asked.status == 303
    assert "also go to <bdi>dan</bdi>, in" in served.get("instructor", "/soon/requests/1").text
    assert served.post("/soon/requests/1", reply="So it is", points="1.5").status == 303
    marks = Results(folder).marks
    assert [marks.given(id, "why")["points"] for id in ("dan", "eve", "fay")] == [1.5, 1.5, 0.5]
    for text in ("See our proof", "So it is"):
        readers = [text in served.get(id, "/soon/requests").text for id in ("dan", "eve", "fay")]
        assert readers == [False, True, False]
    served.rules("soon", in_groups="True", max_attempts=1)

    served.post("/soon/students/dan", extension="2 days")
    assert ["with your extension" in served.get(id).text for id in ("eve", "fay")] == [True, False]


def test_a_group_shares_one_grading_and_one_choice(served, tmp_path):
    from grader.service.grading import Queue
    from grader.service.hosted import HostedAssignment
    from grader.service.source import find_source

    people = [Person(id, group="A") for id in ("ada", "ben")]
    source = find_source(str(served.root / "soon"), tmp_path)
    hosted = HostedAssignment(source, people, tmp_path / "soon", [], 1)
    hosted.hand_in("ben", START, "alone.ipynb", b"0")
    hosted.set_rules(Rules(in_groups=True))
    for student in ("ada", "ben"):
        hosted.hand_in(student, START, f"{student}.ipynb", student.encode())
    queue, graded = Queue({"soon": hosted}), []  # as after a restart
    while attempt := queue.take():
        graded.append(hosted.store.upload(attempt))
        queue.finish(attempt, report_of("soon", 1, 8), hosted.info.fingerprint, "answers")
        queue.release(attempt)
    assert (graded, hosted.store.waiting()) == ([b"0", b"ada", b"ben"], [])

    def counting():
        return [hosted.results.attempt(id).filename for id in ("ada", "ben")]

    hosted.choose("ben", hosted.attempts("ben")[1], author="ben")
    assert counting() == ["ada.ipynb"] * 2
    hosted.choose("ada", None, author="ben")
    assert counting() == ["ben.ipynb"] * 2


def test_the_groups_setting_sets_the_rule_when_it_is_edited(tmp_path):
    from grader.service.hosted import HostedAssignment
    from grader.service.source import find_source

    def started(settings):
        course(tmp_path, {"hw": settings}, [])
        people = [Person(id, group="A") for id in ("ada", "ben")]
        source = find_source(str(tmp_path / "hw"), tmp_path / "data")
        return HostedAssignment(source, people, tmp_path / "data/hw", [], 1)

    def attempts_of_ben(hosted):
        hosted.hand_in("ada", START, "work.ipynb", b"0")
        return len(hosted.attempts("ben"))

    first = started("groups: true")
    assert attempts_of_ben(first) == 1
    first.set_rules(Rules(in_groups=False))
    assert attempts_of_ben(started("groups: Yes")) == 1  # the page's choice outlasts a restart
    alone = started("")
    assert attempts_of_ben(alone) == 1
    assert alone.info.fingerprint == first.info.fingerprint
    course(tmp_path, {"hw": "groups: true"}, [])
    alone.reload()
    assert attempts_of_ben(alone) == 2
    course(tmp_path, {"hw": "groups: [a, b]"}, [])
    with pytest.raises(UsageError, match="`true` or `false`"):
        alone.reload()


def test_a_teaching_assistant_cannot_use_the_term(served):
    write(served.root, {"roster.csv": "id,role\nada,\ntom,ta"})
    assert served.post("/-/term/roster").status == 200
    served.read_links()
    term = served.paths["tom"] + "/-/term"
    forms = ("policy", "assignments", "stop", "roster")
    answers = [served.request("GET", term + page) for page in ("", "/export")]
    answers += [served.request("POST", f"{term}/{f}") for f in forms]
    assert [answer.status for answer in answers] == [403] * 6
    assert list(exported(served)) == ["ada"]
