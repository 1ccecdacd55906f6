import click

from grader.cli import options


@click.command("verify")
@click.argument("assignment")
@click.option("--only", metavar="ID", multiple=True, help="Audit just this question.")
@options.seed
@click.option(
    "--seeds",
    type=click.IntRange(1, 10_000),
    default=10,
    show_default=True,
    metavar="N",
    help="On how many seeds the solution must earn full marks.",
)
@options.jobs
def command(
    assignment: str, only: tuple[str, ...], seed: int | None, seeds: int, jobs: int | None
) -> int:
    """Audit ASSIGNMENT: right answers must pass, and wrong ones fail.

    It grades the solution, the untouched handout, answers that ignore or return their input, and
    copies of the solution with one small mistake each. For an nbgrader folder or an Otter master
    notebook, it shows the mistakes that its tests let through. The exit status is 1 if it finds a
    weakness.
    """
    from grader.sandbox.launcher import Launcher

    with Launcher() as launcher:
        from grader.assignment.load import load_assignment
        from grader.assignment.settings import find_assignment
        from grader.sandbox.limits import default_jobs
        from grader.verify.audit import audit
        from grader.verify.terminal import render
        from grader.workers.job import Job, make_judge

        loaded = load_assignment(find_assignment(assignment))
        job = Job(loaded.path, seed or 0, only, confinement="if possible")
        judge = make_judge(job, loaded, launcher)
        found = audit(job, judge, seeds, jobs or default_jobs(loaded.settings.limits))
    click.echo(render(loaded.name, found))
    return found.exit_status
