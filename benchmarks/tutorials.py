"""Two tutorial-style assignments and their classes, in which most of the code is demonstration.

Each is a list of cells. A `Task` is a cell that a student fills in.
"""

import random
from functools import partial
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from workload import Question, Workload, cell, write_notebook


class Task(NamedTuple):
    name: str
    declaration: str
    """The exercise in checks.py."""
    test: str
    """What an author would write for nbgrader or Otter."""
    right: list[str]
    wrong: str


def function(head: str, body: str) -> str:
    return f"def {head}:\n    return {body}"


def task(head: str, given: str, example: str, right: list[str], wrong: str) -> Task:
    """A function of one line. `example` sets its arguments for the peers' test."""
    name = head.partition("(")[0]
    declaration = f'Exercise("{head}", given={given}).matches_solution()'
    test = (
        f"def _test():\n    {example}\n    np.testing.assert_allclose({head}, {right[0]})\n_test()"
    )
    return Task(name, declaration, test, [function(head, r) for r in right], function(head, wrong))


def variable(name: str, right: list[str], wrong: str) -> Task:
    declaration = f'Exercise("{name} -> float").matches_solution()'
    test = f"np.testing.assert_allclose({name}, {right[0]})"
    return Task(name, declaration, test, [f"{name} = {r}" for r in right], f"{name} = {wrong}")


XY = "X, y = np.arange(8.0).reshape(4, 2) ** 2, np.array([0, 1, 1, 0])"
CLASSIFIERS: list[str | Task] = [
    """
    %matplotlib inline
    import matplotlib.pyplot as plt
    import numpy as np
    import pandas as pd
    from ipywidgets import interact
    from sklearn.datasets import load_wine, make_moons
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score, train_test_split
    from sklearn.neighbors import KNeighborsClassifier
    """,
    "wine = load_wine(as_frame=True).frame\nwine.head()",
    "wine.describe()",
    "wine.iloc[:, :6].hist(figsize=(9, 5))\nplt.tight_layout()",
    "plt.imshow(wine.corr(), cmap='coolwarm')\nplt.colorbar()",
    variable(
        "mean_alcohol", ["wine.alcohol.mean()", "np.mean(wine['alcohol'])"], "wine.ash.mean()"
    ),
    """
    points, labels = make_moons(400, noise=0.25, random_state=0)
    train, test, train_labels, test_labels = train_test_split(points, labels, random_state=0)
    plt.scatter(*train.T, c=train_labels)
    """,
    task(
        "standardise(X)",
        '{"X": matrices(size(3, 8), size(1, 4))}',
        XY,
        ["(X - X.mean(0)) / X.std(0)", "(X - np.mean(X, axis=0)) / np.std(X, axis=0)"],
        "(X - X.mean()) / X.std()",
    ),
    """
    fig, axes = plt.subplots(1, 2, figsize=(9, 4))
    axes[0].scatter(*points.T, c=labels)
    axes[1].scatter(*standardise(points).T, c=labels)
    """,
    task(
        "sigmoid(z)",
        '{"z": vectors(size(1, 6))}',
        "z = np.linspace(-2, 2, 5)",
        ["1 / (1 + np.exp(-z))", "np.exp(z) / (1 + np.exp(z))"],
        "1 / (1 + np.exp(z))",
    ),
    """
    @interact(slope=(0.1, 5.0))
    def show_sigmoid(slope=1.0):
        z = np.linspace(-6, 6, 200)
        plt.plot(z, sigmoid(slope * z))
        plt.show()
    """,
    """
    def show_boundary(model, ax):
        across, up = np.meshgrid(np.linspace(-2, 3, 150), np.linspace(-1.5, 2, 150))
        guesses = model.predict(np.c_[across.ravel(), up.ravel()])
        ax.contourf(across, up, guesses.reshape(across.shape), alpha=0.3)
        ax.scatter(*train.T, c=train_labels, s=8)
    """,
    "linear = LogisticRegression().fit(train, train_labels)\nshow_boundary(linear, plt.gca())",
    """
    fig, axes = plt.subplots(1, 3, figsize=(12, 3))
    for ax, k in zip(axes, (1, 5, 50)):
        show_boundary(KNeighborsClassifier(k).fit(train, train_labels), ax)
    """,
    task(
        "distances(X, x)",
        '{"X": matrices(size(1, 6), 3), "x": vectors(3)}',
        "X, x = np.eye(3), np.arange(3.0)",
        ["np.linalg.norm(X - x, axis=1)", "np.sqrt(((X - x) ** 2).sum(1))"],
        "((X - x) ** 2).sum(1)",
    ),
    """
    ks = range(1, 30, 3)
    scores = [cross_val_score(KNeighborsClassifier(k), train, train_labels).mean() for k in ks]
    plt.plot(ks, scores)
    """,
    task(
        "fitted_slopes(X, y)",
        '{"X": matrices(8, 2), "y": np.arange(8) % 2}, cases=10',
        XY,
        ["LogisticRegression().fit(X, y).coef_[0]", "LogisticRegression(C=1).fit(X, y).coef_[0]"],
        "LogisticRegression(C=9).fit(X, y).coef_[0]",
    ),
    """
    forest = RandomForestClassifier(random_state=0).fit(train, train_labels)
    show_boundary(forest, plt.gca())
    print(forest.score(test, test_labels))
    """,
    variable("share_of_ones", ["labels.mean()", "sum(labels) / len(labels)"], "labels.sum()"),
]

SIGNAL = "x = np.sin(np.arange(12.0))"
SIGNALS: list[str | Task] = [
    """
    %matplotlib inline
    import matplotlib.pyplot as plt
    import numpy as np
    from ipywidgets import interact
    from scipy import signal
    """,
    """
    rate = 2000
    t = np.arange(0, 2, 1 / rate)
    rng = np.random.default_rng(0)
    tone = np.sin(2 * np.pi * 50 * t) + 0.5 * np.sin(2 * np.pi * 220 * t)
    noisy = tone + rng.normal(0, 0.8, len(t))
    """,
    "plt.figure(figsize=(10, 3))\nplt.plot(t[:400], noisy[:400], t[:400], tone[:400])",
    task(
        "power(x)",
        '{"x": vectors(size(2, 9))}',
        SIGNAL,
        ["np.mean(x**2)", "x @ x / len(x)"],
        "np.mean(x) ** 2",
    ),
    variable(
        "noise_power", ["np.var(noisy - tone)", "(noisy - tone).var()"], "np.std(noisy - tone)"
    ),
    task(
        "smooth(x, width)",
        '{"x": vectors(size(6, 12)), "width": size(2, 5)}',
        f"{SIGNAL}; width = 3",
        [
            "np.convolve(x, np.ones(width) / width, 'valid')",
            "np.convolve(x, np.ones(width), 'valid') / width",
        ],
        "np.convolve(x, np.ones(width), 'valid')",
    ),
    """
    fig, axes = plt.subplots(4, 1, figsize=(10, 7), sharex=True)
    for ax, width in zip(axes, (2, 5, 15, 40)):
        ax.plot(smooth(noisy, width)[:400])
        ax.set_title(f'{width} samples')
    plt.tight_layout()
    """,
    """
    @interact(width=(1, 60))
    def explore(width=9):
        plt.plot(smooth(noisy, width)[:300])
        plt.show()
    """,
    task(
        "spectrum(x)",
        '{"x": vectors(size(4, 12))}',
        SIGNAL,
        ["np.abs(np.fft.rfft(x))", "abs(np.fft.fft(x))[: len(x) // 2 + 1]"],
        "np.fft.rfft(x).real",
    ),
    "plt.semilogy(np.fft.rfftfreq(len(t), 1 / rate), spectrum(noisy))\nplt.xlabel('$f$ in Hz')",
    """
    chirp = signal.chirp(t, 10, 2, 900)
    frequencies, times, levels = signal.spectrogram(chirp, rate, nperseg=128, noverlap=120)
    plt.pcolormesh(times, frequencies, levels, shading='gouraud')
    plt.colorbar()
    """,
    """
    fig, axes = plt.subplots(2, 3, figsize=(12, 6))
    for ax, order in zip(axes.ravel(), (1, 2, 3, 4, 6, 8)):
        omega, response = signal.freqz(*signal.butter(order, 0.2))
        ax.semilogx(omega[1:], 20 * np.log10(abs(response[1:])))
    plt.tight_layout()
    """,
    task(
        "decibels(x)",
        '{"x": vectors(size(1, 6))}',
        "x = np.arange(1.0, 5)",
        ["20 * np.log10(abs(x))", "10 * np.log10(x**2)"],
        "10 * np.log10(abs(x))",
    ),
    """
    draws = np.random.default_rng(1)
    powers = [power(draws.normal(size=200)) for _ in range(5000)]
    plt.hist(powers, bins=60)
    """,
    """
    across, up = np.meshgrid(np.linspace(-3, 3, 80), np.linspace(-3, 3, 80))
    ax = plt.figure().add_subplot(projection='3d')
    ax.plot_surface(across, up, np.sinc(np.hypot(across, up)))
    """,
]
TUTORIALS = {"classifiers": CLASSIFIERS, "signals": SIGNALS}


def tasks(name: str) -> list[Task]:
    return [part for part in TUTORIALS[name] if isinstance(part, Task)]


def answers(name: str, student: int) -> tuple[dict[str, str], int]:
    """A student's answers and their score. Every third student has one or two mistakes."""
    rng = random.Random(student)
    wrong = rng.sample(tasks(name), 1 + student % 2) if student % 3 == 0 else []
    chosen = {t.name: t.wrong if t in wrong else rng.choice(t.right) for t in tasks(name)}
    return chosen, len(chosen) - len(wrong)


def write_assignment(name: str, folder: Path) -> Path:
    """The assignment with checks of ours."""
    model = [p if isinstance(p, str) else p.model for p in tutorial(name).parts]
    write_notebook(folder / "solution.ipynb", [cell(source) for source in model])
    imports = "import numpy as np\nfrom grader import Exercise\nfrom grader.strategies import *\n"
    (folder / "checks.py").write_text(imports + "\n".join(t.declaration for t in tasks(name)))
    (folder / "assignment.yaml").write_text("")
    return folder


def tutorial(name: str) -> Workload:
    parts = [
        Question(p.name, p.right[0], p.test) if isinstance(p, Task) else dedent(p).strip()
        for p in TUTORIALS[name]
    ]
    return Workload(parts, partial(answers, name), partial(write_assignment, name))
