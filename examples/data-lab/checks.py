from pathlib import Path

import pandas as pd
from hypothesis import strategies as st

from grader import Exercise, assert_close
from grader.strategies import full_rank, recipe, size, vectors


@recipe
def days(rng, rows):
    temperature = rng.uniform(0, 30, rows).round(1)
    return pd.DataFrame(
        {
            "weather": rng.choice(["sun", "cloud", "rain"], rows),
            "temperature": temperature,
            "rentals": (50 + 9 * temperature + rng.integers(-40, 40, rows)).astype(int),
        }
    )


some_days = {"days": days(size(4, 9))}

# Text, drawn by Hypothesis. A counterexample is shrunk.
stations = st.lists(st.text("abAB ", max_size=5), max_size=8)
Exercise("count_stations(names)", given={"names": stations}).matches_solution(
    hint="Tidy each name before you count it."
)

mean_rentals = Exercise("mean_rentals(days)", given=some_days, cases=15)
mean_rentals.matches_solution(points=2).no_loops(hint="`groupby` does the looping for you.")

# The plot that a cell draws.
overview = Exercise("overview -> Plot")


@overview.check(points=3, essential=True)
def every_day(plot):
    """It has a point for each day, with the temperature across and the rentals up."""
    table = pd.read_csv(Path(__file__).parent / "data/days.csv")[["temperature", "rentals"]]
    assert_close(plot.points, sorted(table.to_numpy().tolist()), "The sorted list of points")


@overview.check()
def labelled(plot):
    """Both axes say what they show."""
    assert "temp" in plot.xlabel.lower(), f"The x axis is labelled {plot.xlabel!r}."
    assert "rental" in plot.ylabel.lower(), f"The y axis is labelled {plot.ylabel!r}."


# The plot that a function draws.
plot_weather = Exercise("plot_weather(days) -> Plot", given=some_days, builds_on=[mean_rentals])
plot_weather.matches_solution(points=2).calls("mean_rentals")

fit_model = Exercise("fit_model(days)", given=some_days, cases=8)


@fit_model.compare(points=2, essential=True)
def predictions(fit_model, days):
    """The model predicts rentals from a table whose one column is `temperature`."""
    return fit_model(days).predict(pd.DataFrame({"temperature": [5.0, 25.0]}))


n = size(2, 7)
by_hand = Exercise(
    "normal_equations(X[n, p], y[n] | y[n, 1]) -> beta[p]",
    given={"X": full_rank(n, size(1, n), condition=30), "y": vectors(n)},
)
by_hand.matches_solution(points=2)
by_hand.avoids("lstsq", "pinv", "LinearRegression")
