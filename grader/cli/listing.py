import click


@click.command("list")
@click.argument("assignment", required=False)
def command(assignment: str | None) -> None:
    """List the bundled assignments, or the exercises of ASSIGNMENT."""
    from grader.assignment.load import load_assignment
    from grader.assignment.settings import bundled, find_assignment

    if assignment is None:
        for loaded in map(load_assignment, bundled()):
            size = f"{len(loaded.exercises)} exercises, {loaded.points} points"
            click.echo(f"{loaded.name:12}  {size:24}  {loaded.settings.title}")
        return
    loaded = load_assignment(find_assignment(assignment))
    for exercise in loaded.exercises:
        title = ", ".join(map(str, exercise.signatures))
        title = title if exercise.id == exercise.name else f"{exercise.id}: {title}"
        title += " (extra credit)" if exercise.extra_credit else ""
        click.secho(f"{exercise.points:3}  {title}", bold=True)
        for check in exercise.checks:
            click.echo(f"{check.points:8}  {check.claim}{' (hidden)' if check.hidden else ''}")
    for question in loaded.written:
        click.secho(f"{question.points:3}  {question.id} (marked by a person)", bold=True)
