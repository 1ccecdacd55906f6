from grader.report.files import to_yaml
from grader.report.model import BROKEN_CHECK, CheckResult, ExerciseResult, Final, Report
from grader.report.visibility import without_hidden

AIDED = "Follow-through: graded with a correct `first` in place of yours."


def exercise(id, public=None, hidden=None, note=None):
    checks = [
        CheckResult(
            name=name,
            claim=name,
            status=status,
            score=points * (status == "passed"),
            max_score=points,
            hidden=name == "secret",
        )
        for name, status, points in (("open", public, 1), ("secret", hidden, 10))
        if status
    ]
    score, max_score = sum(c.score for c in checks), sum(c.max_score for c in checks)
    return ExerciseResult(
        id=id,
        score=score,
        max_score=max_score,
        note=note,
        follows=["first"] if note else [],
        checks=checks,
    )


def report(*exercises, status="graded", notes=()):
    return Report(
        format=1,
        assignment="hw",
        student="ada",
        seed=1,
        status=status,
        score=sum(e.score for e in exercises) if status == "graded" else None,
        max_score=sum(e.max_score for e in exercises),
        sandbox="none",
        notes=list(notes),
        attention=["A check failed: secret"],
        final=Final(score=11, max_score=21),
        exercises=list(exercises),
    )


def test_hidden_checks_become_unseen_points():
    seen = without_hidden(report(exercise("a", "passed", "passed"), exercise("b", None, "failed")))
    assert (seen.score, seen.max_score, seen.unseen_points) == (1, 1, 20)
    assert [(e.id, e.score, e.max_score) for e in seen.exercises] == [("a", 1, 1)]
    assert seen.final is None
    assert b"secret" not in to_yaml(seen)
    assert without_hidden(seen) == seen


def test_a_follow_through_note_stays_only_if_its_cause_is_public():
    def note(public):
        both = report(exercise("first", public, "failed"), exercise("next", "passed", note=AIDED))
        return without_hidden(both).exercises[1].note

    assert note("failed") == AIDED
    assert note("passed") is None


def test_a_broken_hidden_check_leaves_no_trace_but_a_broken_public_one_does():
    def seen(*statuses):
        notes = [BROKEN_CHECK, "Cell 2 failed."]
        return without_hidden(report(exercise("a", *statuses), status="grader_error", notes=notes))

    hidden = seen("passed", "grader_error")
    assert (hidden.status, hidden.score, hidden.notes) == ("graded", 1, ["Cell 2 failed."])
    public = seen("grader_error", "passed")
    assert (public.status, public.score, len(public.notes)) == ("grader_error", None, 2)
