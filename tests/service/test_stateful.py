"""Random uploads, runs, marks, edits, prunes, kills and restarts, against a simple model.

GRADE_STATEFUL_ROUNDS=20 runs it for longer, and GRADE_STATEFUL_SEED takes another path.
"""

import json
import os
import random
import re
import time
from collections import defaultdict

from grader.course.results import Results
from tests.course.classes import rows, start, wait_until
from tests.harness import DOUBLE, GRAM, NUMPY, grade, notebook, reports, write
from tests.service.serving import Served, course

STUDENTS = ["ada", "ben", "cleo", "dev"]
CODE = {
    "right": [NUMPY, DOUBLE, GRAM],
    "negated": [NUMPY, "def double(v):\n    return np.multiply(v, -2)", GRAM],
    "half": [NUMPY, GRAM],
    "other": ["def mean(v):\n    return 0"],
    "empty": [],
}
ANSWERS = ("right", "negated", "half")


class Model:
    """What was handed in and decided, and the final scores that follow from it."""

    def __init__(self):
        self.work = defaultdict(list)  # by student, each one's kind and bytes
        self.marks = {}  # by student and question
        self.given = []  # every mark that was ever given
        self.chosen = {}
        self.counts = "last"

    def mark(self, student, question, points):
        if self.marks.get((student, question)) != points:
            self.marks[student, question] = points
            self.given.append((student, question, points))

    def score(self, student, kind, sign):
        double = 3 * (kind == "right") + 2 * (kind == ("right" if sign > 0 else "negated"))
        earned = {"double": double, "gram": 3 * (kind in ANSWERS), "why": 0}
        own = {q: p for (who, q), p in self.marks.items() if who == student and p is not None}
        if "" in own:
            return own[""]
        return sum((earned | own).values()) if kind or own else None

    def final(self, student, sign):
        kinds = [kind for kind, _ in self.work[student]]
        if student in self.chosen:
            return self.score(student, kinds[self.chosen[student]], sign)
        kinds = [k for k in kinds if k in ANSWERS] or [k for k in kinds if k == "other"] or [None]
        scores = [self.score(student, kind, sign) for kind in kinds]
        return max(scores) if self.counts == "best" else scores[-1]

    def assert_nothing_is_lost(self, results):
        for student, work in self.work.items():
            attempts = results.store.attempts(student, with_dropped=True)
            kept = [
                results.store.upload(a) if a.filename else results.submission(a).files["hw.ipynb"]
                for a in attempts
            ]
            assert kept == [data for _, data in work]
        history = [(*change.key[:2], change.value) for change in results.store.mark_history()]
        assert history == self.given


class Course:
    """One assignment, which is both served and graded from a folder. Each action is a method."""

    def __init__(self, served, rng):
        self.served, self.root, self.rng = served, served.root, rng
        self.online, self.offline = Model(), Model()
        self.checks = (self.root / "hw/checks.py").read_text()
        self.sign, self.files, self.present = 1, 0, set()

    def some_work(self, kinds):
        kind, self.files = self.rng.choice(kinds), self.files + 1
        work = notebook(*CODE.get(kind, ()))
        work["metadata"]["copy"] = self.files
        return kind, b"%PDF" if kind == "pdf" else json.dumps(work).encode()

    def upload(self):
        student, (kind, data) = self.rng.choice(STUDENTS), self.some_work([*CODE, "pdf"])
        status = self.served.upload(student, "hw", data).status
        assert status in (202, 429)
        if status == 202:
            self.online.work[student].append((kind, data))
            if kind in ANSWERS:
                self.online.chosen.pop(student, None)

    def mark(self):
        """From a page that may be out of date, in which case nothing may change."""
        student, question = self.rng.choice(STUDENTS), self.rng.choice(["", "why", "why", "gram"])
        now = self.online.marks.get((student, question))
        points, shown = self.rng.choice([None, 0, 0.5, 1]), self.rng.choice([now, now, now, 0.25])
        path = (
            f"/hw/students/{student}/questions/{question}"
            if question
            else f"/hw/students/{student}"
        )
        status = self.served.post(path, points=text(points), was_points=text(shown)).status
        assert status == (303 if now in (shown, points) else 409)
        if status == 303:
            self.online.mark(student, question, points)

    def choose(self):
        student = self.rng.choice(STUDENTS)
        if real := [k for k, (kind, _) in enumerate(self.online.work[student]) if kind in ANSWERS]:
            place = self.online.chosen[student] = self.rng.choice(real)
            assert (
                self.served.post(f"/hw/students/{student}/counting", number=place + 1).status == 303
            )

    def change_rules(self):
        self.online.counts = self.rng.choice(["last", "best"])
        assert self.served.post("/hw/rules", counts=self.online.counts).status == 303

    def edit(self):
        """Turn a check round, and change the written question's points, perhaps to below a mark."""
        self.sign = -self.sign
        checks = self.checks.replace("2 * v", f"{2 * self.sign} * v")
        most = self.rng.choice([1, 2])
        checks = checks.replace('"why", points=2', f'"why", points={most}')
        (self.root / "hw/checks.py").write_text(checks)
        assert self.served.post("/hw/regrade").status == 303
        student = self.rng.choice(STUDENTS)
        assert self.served.post(f"/hw/students/{student}/questions/why", points=most).status == 303
        self.online.mark(student, "why", most)

    def kill(self):
        """Kill the service at work, and perhaps start it on checks that cannot be loaded."""
        self.rng.choice([self.upload, self.edit])()
        time.sleep(self.rng.random() / 5)
        self.served.kill()
        path = self.root / "hw/checks.py"
        sound, is_broken = path.read_text(), self.rng.random() < 0.5
        path.write_text(sound + ")" * is_broken)
        self.served.start()
        if is_broken:
            self.upload()
            path.write_text(sound)
            assert self.served.post("/hw/regrade").status == 303

    def run(self):
        """`grade run --prune` on a changed class, after one that is killed."""
        folder, model = self.root / "class", self.offline
        self.present = set(self.rng.sample(STUDENTS, 3))
        for student in STUDENTS:
            path = folder / student / "hw.ipynb"
            if student not in self.present:
                path.unlink(missing_ok=True)
                if path.parent.exists():
                    path.parent.rmdir()
            elif not path.exists() or self.rng.random() < 0.5:
                model.work[student].append(self.some_work(ANSWERS))
                write(path.parent, {path.name: model.work[student][-1][1]})
        command = (
            "run",
            self.root / "hw",
            folder,
            "--out",
            self.root / "out",
            "--prune",
            "--jobs",
            1,
        )
        with start(*command) as doomed:
            time.sleep(self.rng.random())
            doomed.kill()
        grade(*command)
        model.mark(self.rng.choice(sorted(self.present)), "gram", self.rng.choice([1, 2]))
        lines = [f"{who},{question},{points}" for (who, question), points in model.marks.items()]
        write(self.root / "out", {"marks.csv": "\n".join(["student,exercise,points", *lines])})
        grade("export", self.root / "out", "--to", self.root / "out.csv")
        expected = {student: model.final(student, self.sign) for student in self.present}
        assert final_scores(self.root / "out.csv") == expected
        assert {s: r["final"]["score"] for s, r in reports(self.root / "out").items()} == expected
        model.assert_nothing_is_lost(Results(self.root / "out"))

    def check(self, *, with_students):
        served, folder = self.served, self.root / "grade-data/results/hw"
        results = Results(folder)
        wait_until(lambda: not results.store.waiting())
        self.online.assert_nothing_is_lost(results)
        expected = {student: self.online.final(student, self.sign) for student in STUDENTS}
        assert served.post("/hw/export").status == 200
        assert final_scores(folder / "grades.csv") == expected
        written = {student: report["final"]["score"] for student, report in reports(folder).items()}
        assert {student: written.get(student) for student in STUDENTS} == expected
        cells = re.findall(
            r'(?s)<td class="scores">(.*?)</td>', served.get("instructor", "/hw").text
        )
        assert list(map(score_in, cells)) == list(expected.values())
        if with_students:
            served.post("/hw/rules", stage="published", confirmed="yes")
            homes = {student: served.get(student, "/hw").text for student in STUDENTS}
            finals = {s: home.partition('notice final">')[2] for s, home in homes.items()}
            assert {student: score_in(final) for student, final in finals.items()} == expected
            served.post("/hw/rules", stage="open")


def text(points):
    return "" if points is None else str(points)


def score_in(html):
    return float(found[1]) if (found := re.search(r">([\d.]+) / [\d.]+<", html)) else None


def final_scores(path):
    cells = {student: row["final_score"] for student, row in rows(path).items()}
    return {student: float(cell) if cell else None for student, cell in cells.items()}


def test_nothing_is_lost_and_pages_reports_and_exports_agree(tmp_path):
    rng = random.Random(int(os.environ.get("GRADE_STATEFUL_SEED", 1)))
    with Served(course(tmp_path, {"hw": ""}, STUDENTS), "hw") as served:
        term = Course(served, rng)
        actions = [term.upload, term.mark] * 6 + [term.choose, term.change_rules] * 2
        actions += [term.edit, term.kill, term.run, term.run]
        for _ in range(int(os.environ.get("GRADE_STATEFUL_ROUNDS", 1))):
            for action in rng.sample(actions, len(actions)):
                print(action.__name__)  # shown if it fails
                action()
                term.check(with_students=rng.random() < 0.3)
