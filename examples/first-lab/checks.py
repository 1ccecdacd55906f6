from hypothesis import strategies as st

from grader import Exercise, run
from grader.strategies import each, recipe, size

WORDS = ["tea", "milk", "bread", "rice", "apples"]

prices = Exercise("total", id="q1", before="Question 2")
prices.example(returns=22, hint="Add up 3, 12 and 7.")

letters = Exercise("total", id="q2")
letters.example(returns=9, hint='Add up the lengths of "a", "first" and "lab".')

lengths = Exercise("shortest -> float", "average -> float", id="q3")


@lengths.check()
def in_order(shortest, average):
    """The shortest word has one letter, and the average is three times that."""
    assert shortest == 1
    assert average == 3 * shortest


countdown = Exercise("countdown(n)", given={"n": size(0, 11)}, cases=12)
countdown.example(given={"n": 2}, prints="2\n1\nLift off!", points=0.5)
countdown.matches_solution(points=1.5, hint="`range` can count down, and stops before its end.")


@recipe
def answers(rng, mistakes):
    age = int(rng.integers(1, 100))
    return {"input()": [*rng.choice(WORDS, mistakes), age], "age": age, "mistakes": mistakes}


ask_age = Exercise("ask_age()", given=answers(size(0, 3)), cases=20)


@ask_age.check(essential=True, hint="`input` gives text. Ask again until it is all digits.")
def returns_age(ask_age, age):
    """It returns the first whole number that is typed."""
    assert ask_age() == age


@ask_age.check()
def complains(ask_age, mistakes):
    """It prints one line for each answer that is no whole number."""
    assert len(run(ask_age).printed.splitlines()) == mistakes


@recipe
def notes(rng, count):
    text = "".join(word + rng.choice([" ", "  ", "\n"]) for word in rng.choice(WORDS, count))
    path = str(rng.choice(["notes.txt", "diary.txt"]))
    return {"path": path, path: text}


count_words = Exercise("count_words(path)", given=notes(size(0, 9)), cases=20)
count_words.matches_solution(hint="Words may be two spaces or a line apart.")

shopping = st.lists(st.sampled_from(WORDS), max_size=4)
save_list = Exercise("save_list(path, items)", given={"path": "list.txt", "items": shopping})
save_list.example(given={"path": "a.txt", "items": ["tea"]}, writes={"a.txt": "- tea\n"})
save_list.matches_solution(hint="`write` does not end the line for you.")

numbers = st.lists(st.integers(-3, 3), max_size=6)
drop_negatives = Exercise("drop_negatives(numbers)", given={"numbers": numbers})
drop_negatives.matches_solution(hint="Removing from a list while looping over it skips items.")

account = Exercise(
    "Account(owner)", given={"owner": each("Ada", "Bo"), "amount": size(1, 9)}, cases=10
)


@account.check(essential=True)
def deposits(Account, owner, amount):
    """Deposits add up in `balance`."""
    mine = Account(owner)
    assert isinstance(mine, Account)
    mine.deposit(amount)
    mine.deposit(5)
    assert mine.balance == amount + 5


@account.check(hint="`{owner!r}` in an f-string gives the quotes.")
def shows_itself(Account, owner):
    """Its repr looks like Account('Ada', balance=0)."""
    assert repr(Account(owner)) == f"Account({owner!r}, balance=0)"


triangle = Exercise("triangle(n)", given={"n": size(1, 8)}, cases=8, extra_credit=True)
triangle.example(given={"n": 2}, prints="*\n**", points=0)
triangle.matches_solution()
