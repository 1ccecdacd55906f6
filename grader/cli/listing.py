import click


@click.command("list")
@click.argument("assignment", required=False)
def command(assignment: str | None) -> None:
    """List the bundled assignments, or the exercises of ASSIGNMENT."""
    from grader.assignment.exercise import Exercise
    from grader.assignment.load import load_assignment
    from grader.assignment.settings import bundled, find_assignment
    from grader.report.wording import points

    if assignment is None:
        for loaded in map(load_assignment, bundled()):
            size = f"{len(loaded.exercises)} exercises, {loaded.points} points"
            click.echo(f"{loaded.name:12}  {size:24}  {loaded.settings.title}")
        return
    loaded = load_assignment(find_assignment(assignment))
    for question in loaded.questions:
        title = question.id
        if isinstance(question, Exercise):
            title = ", ".join(map(str, question.signatures))
            title = title if question.id == question.name else f"{question.id}: {title}"
            title += " (extra credit)" if question.extra_credit else ""
        where = f" (in {loaded.home_of(question).file})" if loaded.masters[1:] else ""
        click.secho(f"{points(question.points):>3}  {title}{where}", bold=True)
        for check in question.checks:
            hidden = " (hidden)" if check.hidden else ""
            click.echo(f"{points(check.points):>8}  {check.claim}{hidden}")
    for written in loaded.written:
        click.secho(f"{points(written.points):>3}  {written.id} (marked by a person)", bold=True)
