"""Checks of what a call prints, reads, writes and changes, as authors first write them."""

import ast

import pytest

from grader.assignment.idioms import looks_at_changes
from grader.assignment.load import load_assignment
from grader.errors import UsageError
from grader.notebook.model import Cell
from grader.notebook.sections import section_start
from tests.harness import Markdown, checks, grade, notebook, reports, scores, write

CHECKS = '''
import contextlib, io
from unittest import mock
import numpy as np
from grader import Exercise, Written, assert_close, run
from grader.strategies import vectors

hello = Exercise("hello()")
@hello.check()
def redirected(hello):
    """It greets."""
    with contextlib.redirect_stdout(io.StringIO()) as out:
        hello()
    assert out.getvalue() == "Hi\\n"
@hello.check()
def patched(hello):
    """It greets."""
    with mock.patch("sys.stdout", new_callable=io.StringIO) as out:
        hello()
    assert out.getvalue() == "Hi\\n"
Exercise("hello()", id="secret").matches_solution()

@Exercise("ask()").check()
def asks(ask):
    """It asks once."""
    done = run(ask, typed=["Ada"])
    assert (done.result, len(done.prompts), done.printed) == ("Ada", 1, "")

@Exercise("push(items, x)").check()
def pushes(push):
    """It appends."""
    items = [1]
    assert push(items, 2) is None
    assert items == [1, 2]

@Exercise("halve(v)", given={"v": vectors(3)}, cases=3).check()
def halves(halve, v):
    """It halves v in place."""
    half = v / 2
    halve(v)
    assert_close(v, half)

@Exercise("ordered(items)").check()
def sorts(ordered):
    """It sorts."""
    items = [2, 1]
    assert ordered(items) == sorted(items)

Exercise("log(line)", given={"line": "b", "logs/all.txt": "a\\n"}).matches_solution()

@Exercise("Cat(name)").check(points=0)
def named(Cat):
    """It keeps its name."""
    assert Cat("Tom").name == "Tom"

Exercise("share").matches_solution(points=0)
Exercise("third(x)", given={"x": 1.0}).example(prints="0.3")

pets = Exercise("Dog()", "Animal()", id="pets")
@pets.check()
def inherits(Dog, Animal):
    """A dog is an animal."""
    assert issubclass(Dog, Animal) and isinstance(Dog(), Animal) and not isinstance(Animal(), Dog)
    assert (type(Dog()).__name__, Dog.legs, f"{Dog()!r}") == ("Dog", 4, "Dog()")
    assert run(Dog().speak).printed == "Woof\\n"

row = Exercise("row()").example(prints="**")
Exercise("square()", builds_on=[row]).example(prints="**\\n**")
Written("bonus", points=5, extra_credit=True)

Exercise("stack", id="first", before="Part 2").matches_solution()
Exercise("stack", id="second").matches_solution()
'''
HIDDEN = '''
from .checks import hello, run
@hello.check()
def quietly(hello):
    """It greets."""
    assert run(hello).printed == "Hi\\n" or "swordfish" == 0
'''
RIGHT = """
def hello(): print("Hi")
def row(): print("**")
def square(): row(), row()
def ask(): return input("Name? ")
def push(items, x): items.append(x)
def halve(v): v /= 2
def ordered(items): return sorted(items)
def log(line):
    with open("logs/all.txt", "a") as file: print(line, file=file)
def third(x): print(x / 10 + 0.2)
share = 0.125
class Cat:
    def __init__(self, name): self.name = name
class Animal: pass
class Dog(Animal):
    legs = 4
    def __repr__(self): return "Dog()"
    def speak(self): print("Woof")
"""
WRONG = """
def hello(): print("Ho")
def row(): print("*")
def square(): row(), row()
def ask():
    while True:
        try: return int(input())
        except: pass
def push(items, x): items = items + [x]
def halve(v): v = v / 2
def ordered(items):
    items.clear()
    return []
def log(line):
    with open("logs/all.txt", "w") as file: print(line, file=file)
def third(x):
    for _ in range(3000): print("x" * 1000)
class Animal: pass
class Dog: pass
share = 0.13
class Cat:
    def _init_(self, name): self.name = name
"""
STACK = ["stack = [1]", Markdown("**Part 2**: push"), "stack.append(2)"]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("effects")
    files = {"assignment.yaml": "", "checks.py": CHECKS, "hidden.py": HIDDEN}
    write(root / "hw", files | {"solution.ipynb": notebook(RIGHT, *STACK)})
    work = {
        "right": notebook(Markdown("Part 1\nPart 2"), RIGHT, *STACK),
        "wrong": notebook(WRONG, *STACK[1:2], "stack = [1]"),
        "no-heading": notebook(RIGHT, "stack = [1]", "stack = [1, 2]"),
    }
    write(root / "class", {f"{name}.ipynb": cells for name, cells in work.items()})
    grade("run", root / "hw", root / "class", "--out", root / "out")
    return reports(root / "out")


def test_right_answers_pass_and_wrong_ones_fail(graded):
    assert graded["right"]["score"] == graded["right"]["max_score"] == 15
    assert graded["right"]["final"]["max_score"] == 15  # without the written extra credit
    earned = [id for id, score in scores(graded["wrong"]).items() if score]
    assert earned == ["square"]  # by follow-through, from a `row` that prints rightly


@pytest.mark.parametrize(
    ("exercise", "check", "said"),
    [
        ("ask", "asks", "input() was called again after all that is typed here, ['Ada']"),
        ("push", "pushes", "assert items == [1, 2]\nitems is [1]"),
        ("log", "matches_solution", "expected: a\n          b\ngot:      b"),
        ("Cat", "named", "a method `__init__`, with two underscores"),
        ("share", "matches_solution", "It is 0.13, which differs from what the solution gives."),
        ("third", "example", "It printed more than 1,000,000 bytes."),
        ("first", "matches_solution", "It must be defined above “Part 2”."),
    ],
)
def test_messages(graded, exercise, check, said):
    assert said in checks(graded["wrong"], exercise)[check]["message"]


def test_secrets_stay(graded):
    assert "Hi" not in checks(graded["wrong"], "secret")["matches_solution"]["message"]
    assert "swordfish" not in str(graded["wrong"])


def test_an_assert_shows_no_value_of_the_solution(tmp_path):
    source = '''
        from grader import Exercise
        from . import solution
        @Exercise("key").check()
        def right(key):
            """It is right."""
            assert key == solution.key
    '''
    files = {"assignment.yaml": "", "checks.py": source, "solution.py": "key = 'swordfish'"}
    write(
        tmp_path, {**{f"hw/{n}": text for n, text in files.items()}, "a.ipynb": notebook("key=1")}
    )
    shown = grade("check", tmp_path / "a.ipynb", "--assignment", tmp_path / "hw", expect=1).stdout
    assert "It is right." in shown and "The claim does not hold" in shown
    assert "swordfish" not in shown


def test_a_lost_heading_is_brought_to_attention(graded):
    report = graded["no-heading"]
    assert (scores(report)["first"], scores(report)["second"]) == (0, 1)
    assert "The heading “Part 2” is missing" in report["attention"][0]


@pytest.mark.parametrize(
    ("kind", "source", "is_found"),
    [
        ("markdown", "Text\n\n### question\xa02 (3 points)", True),
        ("markdown", "<h2>Question 2</h2>", True),
        ("code", "# Part B\n# Question 2:\nx = 2", True),
        ("markdown", "## Question 21", False),
        ("markdown", "## Question 2.1", False),
        ("markdown", "See Question 2", False),
        ("code", "x = 1\n# Question 2 is below", False),
    ],
)
def test_headings(kind, source, is_found):
    cells = [Cell("code", "x = 1"), Cell(kind, source)]
    assert section_start(cells, "Question 2", ["x"]) == (2 if is_found else None)


@pytest.mark.parametrize(
    ("body", "looks"),
    [
        ("f(xs); assert xs == [1]", True),
        ("f(xs); return xs", True),
        ("top = f(xs); assert top == 1 and xs == []", True),
        ("box = f(); box.fill(into=xs); assert len(xs) == 2", True),
        ("assert xs; f(xs)", False),
        ("got = f(xs); assert got == sorted(xs)", False),
        ("out = []; out.append(f(xs)); assert out == [max(xs)]", False),
        ("seen = []; f(xs, seen.append); assert seen == xs", False),
        ("if f(xs): return\n assert not xs", False),
        ("try: f(xs)\n except ValueError: assert not xs", False),
    ],
)
def test_only_a_claim_about_an_argument_alone_sees_changes(body, looks):
    assert looks_at_changes(ast.parse(f"def check(f, xs):\n {body}").body[0], 1) == looks


def check_with(line, parameters="f"):
    return f"@f.check()\ndef claim({parameters}):\n    'Doc.'\n    {line}"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (check_with("with mock.patch('builtins.input', return_value='A'): f()"), "typed="),
        (check_with("with patch.object(builtins, 'input'): f()"), "typed="),
        (check_with("sys.stdin = io.StringIO('A')"), "typed="),
        (check_with("with patch('builtins.open', mock_open()): f()"), "files="),
        (check_with("with patch('builtins.print') as p: f()"), ".printed"),
        (check_with("f()", "f, capsys"), ".printed"),
        (check_with("with mock.patch('numpy.linalg.inv'): f()"), "rule about the method"),
        (check_with("assert 'for' not in inspect.getsource(f)"), "rule about the method"),
        ("f.example()", "needs `returns=`"),
        ("f.example(changes={'x': 1})", "no parameter of f()"),
        ("Exercise('a', 'b').matches_solution()", "has several"),
        ("f.keeps_input(); Exercise('a', before='Q2').example(returns=1)", "no later cell"),
    ],
)
def test_what_cannot_work_fails_on_loading(tmp_path, code, said):
    source = f"from grader import Exercise\nf = Exercise('f()')\n{code}"
    write(tmp_path, {"assignment.yaml": "", "checks.py": source, "solution.py": "a = 1"})
    with pytest.raises(UsageError) as error:
        load_assignment(tmp_path)
    assert said in str(error.value)


def test_a_check_that_hangs_on_the_solution_is_an_error(tmp_path):
    source = '''
        from grader import Exercise
        @Exercise("f()").compare()
        def endless(f):
            """It agrees."""
            value = f()
            while value: pass
    '''
    files = {"checks.py": source, "solution.py": "def f(): return 1"}
    write(tmp_path, files | {"assignment.yaml": "limits: {exercise_seconds: 1}"})
    done = grade("check", tmp_path / "solution.py", expect=2)
    assert "ran out of time on the solution itself" in done.stderr
