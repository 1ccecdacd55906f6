"""`grade verify`, run as an instructor runs it."""

import re

import pytest

from tests.harness import DOUBLE, GRAM, NUMPY, SMALL, grade, notebook, write
from tests.verify.samples import SOUND, WEAK


def flat(text):
    return " ".join(text.split())


def findings(output, mark, exercise):
    """The paragraphs about one exercise, each on one line."""
    blocks = [flat(block) for block in output.split("\n\n")]
    return " ".join(block for block in blocks if block.startswith(f"{mark} {exercise}:"))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return grade("verify", write(tmp_path_factory.mktemp("sound"), SOUND), "--seeds", 2).stdout


@pytest.fixture(scope="module")
def weak_folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("weak"), WEAK)


@pytest.fixture(scope="module")
def weak(weak_folder):
    done = grade("verify", weak_folder, "--seeds", 4, expect=1)
    assert done.stderr == ""
    return done.stdout


@pytest.mark.slow
def test_a_sound_assignment_has_no_weakness_and_no_warning(sound):
    assert not re.search(r"(?m)^[✗!–]", sound)
    assert "✓ solution      full marks on 2 seeds" in sound
    assert sound.endswith("sound: no weakness found.\n")


@pytest.mark.slow
def test_harmless_survivors_are_listed_by_kind(sound):
    same, free, _ = map(flat, sound.split("\n\n"))
    assert "returned what the solution returns" in same
    assert "tools.py:3 (spread) - return v - v.mean() + return v.mean() - v" in same
    assert "marks as free" in free
    assert "solution.ipynb, cell 5, line 2 (normal)" in free
    assert "+ return -np.array([-v[1], v[0]]) + return 2 * np.array([-v[1], v[0]])" in free
    assert "countdown" not in sound  # one of its mutants never ends


@pytest.mark.parametrize(
    ("exercise", "words"),
    [
        ("unit", "another sign earns full marks"),
        ("unit", "solution.py:9 (unit) - return v / np.linalg.norm(v) + return -(v /"),
        ("unit", "`# verify: free sign`"),
        ("direction", "another sign earns full marks"),
        ("gram", "are not the solution's earns full marks"),
        ("gram", "- return X.T @ X + return X @ X.T"),
        ("gram", "returns zeros, returns ones or returns the identity earns 1 of 2 points"),
        ("gram", "from `symmetric`. Mark `trace` with `essential=True`."),
        ("difference", "tools.py:3 (difference) - return a - b + return b - a"),
        ("tripled", "another scale"),
        ("tripled", "solution.py:5 (tripled) - FACTOR = 3 + FACTOR = 4"),
        ("root", "from `keeps_input` and `raises`. Mark `squares_back` with `essential=True`."),
        ("root", "The untouched handout earns 1 of 3 points"),
        ("is_small", "always returns True earns full marks"),
        ("split", "returns (y, 0) or returns (0, y) earns full marks"),
        ("total", "always returns 7 earns 1 of 2 points, from `worked_example`. Mark `adds`"),
        ("unlucky", "The solution loses points on 1 of 4 seeds"),
        ("unlucky", "With --seed 3 it does not pass `is_not_a_multiple`: It is a multiple of 7."),
        ("given_away", "The untouched handout earns full marks"),
        ("column_means", "returns zeros"),
        ("column_means", "+ return frame.sum()"),
    ],
)
def test_each_weakness_is_named(weak, exercise, words):
    assert words in findings(weak, "✗", exercise)


def test_a_marker_excuses_only_what_it_names(weak):
    weakness = findings(weak, "✗", "direction")
    assert "+ return -(3 * v[::-1])" in weakness
    assert "+ return 4 * v[::-1]" in weak
    assert "+ return 4 * v[::-1]" not in weakness


@pytest.mark.parametrize(
    ("exercise", "pattern"),
    [
        ("is_small", r"mostly duplicates: \d+ draws gave 5 of the 50 wanted.*`cases=5`"),
        ("wasteful", r"filtered out \d+ of \d+ draws"),
        ("wasteful", r"`on_large_numbers` tests the answer on only \d of its 20 cases"),
    ],
)
def test_wasted_cases_are_warned_about(weak, exercise, pattern):
    assert re.search(pattern, findings(weak, "!", exercise))


def test_warnings_do_not_fail_it_and_jobs_change_nothing(weak_folder, weak):
    output = grade("verify", weak_folder, "--only", "wasteful", "--jobs", 1, "--seeds", 1).stdout
    assert findings(output, "!", "wasteful") == findings(weak, "!", "wasteful") != ""


def test_a_marked_solution_notebook_is_the_handout_and_a_wrong_solution_is_named(tmp_path):
    wrong = "def double(v):\n    return np.multiply(v, 3)  # SOLUTION"
    folder = write(tmp_path, {**SMALL, "solution.ipynb": notebook(NUMPY, wrong, GRAM, "1 / 0")})
    output = grade("verify", folder, "--seeds", 1, expect=1).stdout
    assert "handout earns full marks" in findings(output, "✗", "gram")
    assert "handout" not in findings(output, "✗", "double")
    assert "does not pass `twice`" in findings(output, "✗", "double")
    assert "partly skipped: the solution must pass first" in output
    assert "Cell 4 stopped" in findings(output, "!", "the solution")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "has no solution to verify"),
        (
            {"solution.py": f"{NUMPY}\n\n{DOUBLE}  # verify: free sing\n"},
            "solution.py:4: `# verify: free sing` should be",
        ),
    ],
)
def test_what_cannot_be_verified_is_a_usage_error(tmp_path, files, words):
    assert words in grade("verify", write(tmp_path, SMALL | files), expect=2).stderr
