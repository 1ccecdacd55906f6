"""The two ways in which a command stops early, each with its exit status."""


class UsageError(Exception):
    """A bad option, path, link or assignment. The message names the cause and the remedy."""

    exit_status = 2


class GraderError(Exception):
    """The grader, or the machine under it, failed. It is never a student's fault."""

    exit_status = 3
