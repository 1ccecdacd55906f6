import numpy as np
import pandas as pd

from grader import Exercise, Written
from grader.strategies import each, full_rank, matrices, recipe, size, vectors

Exercise("median_price -> float").matches_solution(hint="The median is not the mean.")


@recipe
def sales(rng, rows):
    prices = rng.integers(80, 600, rows).astype(float)
    prices[1:][rng.random(rows - 1) < 0.2] = np.nan
    districts = rng.choice(["river", "north", "centre"], rows)
    return pd.DataFrame(
        {"district": districts, "area": rng.integers(30, 150, rows), "price": prices}
    )


price_per_area = Exercise("price_per_area(sales)", given={"sales": sales(size(1, 9))}, cases=20)
price_per_area.matches_solution(points=2, hint="A mean of ratios is not a ratio of means.")
price_per_area.keeps_input()

n = size(2, 7)
p = size(1, n)
ridge = Exercise(
    "Ridge(alpha)",
    given={
        "alpha": each(0.5, 0.0, 10.0),
        "X": full_rank(n, p),
        "y": vectors(n),
        "Z": matrices(2, p),
    },
    cases=30,
)
ridge.raises(ValueError, given={"alpha": -0.5})


@ridge.compare(points=3, essential=True, hint="Where in XᵀX does the penalty go?")
def coefficients(Ridge, alpha, X, y):
    """`fit` returns the model, with the minimising β as `coef_`."""
    return Ridge(alpha).fit(X, y).coef_


Written("uniqueness", points=2)
