"""Different ways to draw one thing read alike, and different things do not."""

from types import ModuleType

import matplotlib
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib import pyplot as plt

from grader import assert_close
from grader.kernel import figures
from grader.protocol.messages import WireError
from grader.values import plots
from grader.values.codec import pack, unpack

matplotlib.use("agg")
x, y = np.array([1.0, 2, 4, 7]), np.array([3.0, 0, 5, 2.5])
df = pd.DataFrame({"x": x, "y": y, "k": list("abcd"), "year": [2019, 2020, 2021, 2022]})
days = pd.Series(y, pd.date_range("2024-02-27", periods=4))
months = pd.Series(y, pd.date_range("2024-01-31", periods=4, freq=pd.offsets.MonthEnd()))
NAMES = {
    "np": np,
    "pd": pd,
    "plt": plt,
    "sns": sns,
    "Figure": matplotlib.figure.Figure,
    "x": x,
    "y": y,
    "df": df,
    "days": days,
    "months": months,
    "M": np.outer(x, y)[:3],
    "weeks": pd.Series(y, pd.date_range("2024-03-03", periods=4, freq="W")),
    "workdays": pd.Series(y, pd.bdate_range("2024-02-29", periods=4)),
    "v": np.array([0.0, 0.1, 0.2, 2.5, 2.7, 4]),
}


def drawn(code):
    module = ModuleType("notebook")
    vars(module).update(NAMES)
    exec(f"def draw(): {code}", vars(module))
    return unpack(pack(figures.plot_of_call(module, "draw", (), {})))


ALIKE = {
    "plt.plot(x, y)": [
        "Figure().subplots().plot(x[::-1], y[::-1], 'ro--')",
        "df.plot(x='x', y='y'); plt.show()",
        "sns.lineplot(df, x='x', y='y'); plt.close()",
        "plt.figure(); plt.subplots(1, 2)[1][0].errorbar(x, y, 0.1, capsize=2)",
    ],
    "plt.scatter(x, y)": [
        "plt.plot(x[:2], y[:2], 'o'); plt.plot(x[2:], y[2:], 'x')",
        "df.plot.scatter('x', 'y', c='y')",
        "sns.relplot(df, x='x', y='y', hue='k')",
    ],
    "plt.bar(df.k, y)": ["df.sort_values('y').plot.bar('k', 'y')", "sns.barplot(df, x='k', y='y')"],
    "plt.barh(df.k, y)": [
        "df.plot.barh('k', 'y')",
        "sns.barplot(pd.concat([df, df]), y='k', x='y')",
    ],
    "plt.bar(df.year, y)": ["df.plot.bar('year', 'y')"],
    "plt.hist(v, 4)": [
        "pd.Series(v).hist(bins=4, rwidth=0.8)",
        "sns.histplot(v, bins=4)",
        "plt.stairs(*np.histogram(v, 4))",
        "plt.hist(v, 4, histtype='step')",
        "plt.hist(v, 4, histtype='stepfilled'); plt.xticks([0, 1, 2, 3, 4])",
    ],
    "plt.imshow(M)": ["sns.heatmap(M)", "plt.matshow(M); plt.colorbar()", "plt.pcolormesh(M)"],
    "plt.semilogy(y, x)": ["df.plot('y', 'x', logy=True)"],
    "plt.axhline(2)": ["plt.hlines(2, 0, 9)", "plt.plot(x, 0 * x + 2)"],
    "plt.plot(x, 2 * x)": ["plt.plot([1, 7], [2, 14])"],
    "t = np.linspace(0, 6, 500); plt.plot(t, np.sin(t))": [
        "t = np.linspace(0, 6); plt.plot(t, np.sin(t))"
    ],
    "plt.plot(days.index, days)": ["days.plot()"],
    "plt.plot(months.index, months)": ["months.plot()"],
    "plt.plot(weeks.index, y)": ["weeks.plot()"],
    "plt.plot(workdays.index, y)": ["workdays.plot()"],
    "plt.plot(x, y); plt.plot(x, x)": ["plt.plot(x, np.c_[x, y])"],
    "plt.subplot(121).plot(x); plt.subplot(122).plot(y)": [
        "plt.plot(x); plt.show(); plt.plot(y)",
        "plt.subplot(122).plot(y); plt.subplot(121).plot(x)",
    ],
}


@pytest.mark.parametrize("solution", ALIKE)
def test_ways_to_draw_one_thing_match(solution):
    expected = drawn(solution)
    for answer in ALIKE[solution]:
        assert_close(actual := drawn(answer), expected)
        assert_close(expected, actual)
    assert not plt.get_fignums()


@pytest.mark.parametrize("solution", ["plt.plot(x, y)", "plt.scatter(x, y)", "plt.bar(df.k, y)"])
def test_a_guide_line_is_free(solution):
    assert_close(drawn(f"{solution}; plt.axhline(0); plt.axvline(0)"), drawn(solution))


@pytest.mark.parametrize(
    ("answer", "solution", "words"),
    [
        ("plt.plot(x, y)", "plt.plot(x, y); plt.axhline(2)", "should have 2 lines"),
        ("plt.axhline(1); plt.axhline(2)", "plt.axhline(2)", "should have 1 line"),
        ("plt.plot(x, y + 0.01)", "plt.plot(x, y)", "The y of a line"),
        ("plt.plot(y)", "plt.plot(x, y)", "The x of a line"),
        ("plt.plot(x[:3], y[:3])", "plt.plot(x, y)", "does not run where it should"),
        ("plt.plot(x, y, 'o-')", "plt.scatter(x, y)", "should show points, but it shows lines and"),
        ("plt.scatter(y, x)", "plt.scatter(x, y)", "x and y swapped"),
        ("plt.scatter(x, y[::-1])", "plt.scatter(x, y)", "The y of the points"),
        ("plt.plot(x, x)", "plt.loglog(x, x)", "should have a log scale"),
        ("plt.barh(df.k, y)", "plt.bar(df.k, y)", "shows horizontal bars"),
        ("plt.bar(df.k[::-1], x)", "plt.bar(df.k, x)", "The height of the bars"),
        ("plt.hist(v, 5, density=True)", "plt.hist(v, 5)", "The height of the bars"),
        ("plt.imshow(M.T)", "plt.imshow(M)", "Is it transposed?"),
        ("plt.plot(x); plt.show(); plt.plot(y)", "plt.plot(x); plt.plot(y)", "draws 2 plots"),
        ("plt.pie(x)", "plt.pie(x)", "nothing else in a plot can be compared"),
        (
            "t = np.linspace(0, 6); plt.plot(t, 1.05 * np.sin(t))",
            "t = np.linspace(0, 6, 500); plt.plot(t, np.sin(t))",
            "does not run where it should",
        ),
    ],
)
def test_other_plots_fail_with_the_reason(answer, solution, words):
    with pytest.raises(AssertionError) as caught:
        assert_close(drawn(answer), drawn(solution))
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "code",
    [
        "plt.plot(x, x, x, y); plt.legend(['x', 'y']); plt.title('T'); plt.xlabel('t ')",
        "df.set_index(df.x.rename('t'))[['x', 'y']].plot(title='T')",
        "sns.lineplot(df.set_index(df.x.rename('t'))[['x', 'y']]); plt.suptitle('T')",
    ],
)
def test_texts_are_read_wherever_they_were_set(code):
    plot = drawn(code)
    assert (plot.title, plot.xlabel, plot.legend) == ("T", "t", ["x", "y"])
    assert {line.label: line.y.tolist() for line in plot.lines} == {"x": [*x], "y": [*y]}


def test_bars_come_in_the_order_in_which_they_are_seen():
    for code in (
        "df.sort_values('y').plot.bar('k', 'y')",
        "sns.barplot(df.sort_values('y'), y='k', x='y')",
    ):
        assert [bar.at for bar in drawn(code).bars] == list("bdac")


def test_a_picture_is_bounded():
    drawn("plt.figure(figsize=(90, 40), dpi=50).gca().plot(x, y, 'r')")
    height, width, _ = (pixels := figures.picture()).shape
    assert height <= figures.PICTURE_HEIGHT and 300 < width <= figures.PICTURE_WIDTH
    assert (pixels[..., 0].astype(int) - pixels[..., 2] > 20).any()


def test_a_malformed_plot_is_refused():
    panel = drawn("plt.plot(x, y)").panels[0]
    panel.lines[0] = plots.Line(x, y[:2], "")
    with pytest.raises(WireError):
        unpack(pack(plots.Plot([panel])))
