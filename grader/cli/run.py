import sys
from pathlib import Path

import click

from grader.cli import options


@click.command("run")
@click.argument("assignment")
@click.argument("submissions", nargs=-1, required=True, type=options.PATH)
@click.option("--out", type=options.PATH, default="results", show_default=True, metavar="DIR")
@options.seed
@options.jobs
@options.no_sandbox
def command(
    assignment: str,
    submissions: tuple[Path, ...],
    out: Path,
    seed: int | None,
    jobs: int | None,
    no_sandbox: bool,
) -> int:
    """Grade notebooks, folders or zips into DIR/reports and DIR/grades.csv."""
    from grader.runner.launcher import Launcher

    with Launcher() as launcher:
        from grader.assignment.load import load_assignment
        from grader.assignment.settings import find_assignment
        from grader.classroom.pool import map_unordered
        from grader.gradebook.table import write_table
        from grader.judge.judge import Judge, fresh_seed
        from grader.report.files import to_yaml
        from grader.runner.limits import MIB, default_jobs
        from grader.runner.runner import Runner
        from grader.submissions import find_submissions

        loaded = load_assignment(find_assignment(assignment))
        limits = loaded.settings.limits
        entries = find_submissions(
            submissions,
            assignment=loaded.name,
            names=loaded.names,
            max_bytes=limits.notebook_mib * MIB,
            ignore=[out],
        )
        (out / "reports").mkdir(parents=True, exist_ok=True)
        private = [*loaded.private, out, *submissions]
        runner = Runner.unconfined(launcher) if no_sandbox else Runner.confined(launcher, private)
        judge = Judge(loaded, runner, fresh_seed() if seed is None else seed)
        rows = []
        from grader.classroom.course import Course
        from grader.classroom.lateness import Receipt
        from grader.classroom.results import Results

        results = Results.create(out, Course.of(loaded, judge.seed))
        judge.prepare()
        graded = map_unordered(
            lambda entry: judge.grade(entry.load()),
            entries,
            jobs or default_jobs(limits),
            launcher.forks,
        )
        reports = (
            results.finalize(
                results.store(r, e.load(), Receipt(name=e.name, submitted=e.submitted, late=e.late))
            )
            for e, r in graded
        )
        with click.progressbar(reports, len(entries), file=sys.stderr) as progress:
            for report in progress:
                (out / "reports" / f"{report.student}.yaml").write_bytes(to_yaml(report))
                score = report.score if report.status == "graded" else None
                rows.append((report.student, report.status, score, report.max_score))
    header = ("student", "status", "score", "max_score")
    (out / "grades.csv").write_bytes(write_table([header, *sorted(rows)]))
    return 3 if any(row[1] == "grader_error" for row in rows) else 0
