# Question 1: add up the prices
prices = [3, 12, 7]
total = sum(prices)

# Question 2: add up the lengths of the words, and find the shortest and the average length
words = ["a", "first", "lab"]
lengths = [len(word) for word in words]
total = sum(lengths)
shortest = min(lengths)
average = total / len(words)


def countdown(n):
    for k in range(n, 0, -1):
        print(k)
    print("Lift off!")


def ask_age():
    while True:
        answer = input("How old are you? ")
        if answer.isdigit():
            return int(answer)
        print("Please type a whole number.")


def count_words(path):
    with open(path) as file:
        return len(file.read().split())


def save_list(path, items):
    with open(path, "w") as file:
        for item in items:
            file.write(f"- {item}\n")


def drop_negatives(numbers):
    numbers[:] = [number for number in numbers if number >= 0]


class Account:
    def __init__(self, owner):
        self.owner = owner
        self.balance = 0

    def deposit(self, amount):
        self.balance += amount

    def __repr__(self):
        return f"Account({self.owner!r}, balance={self.balance})"


def triangle(n):
    for k in range(1, n + 1):
        print("*" * k)
