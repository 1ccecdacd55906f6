from tests.course.conftest import run_from_the_copy, steady_grader  # noqa: F401
