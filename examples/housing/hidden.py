from .checks import ridge


@ridge.compare(points=2)
def predictions(Ridge, alpha, X, y, Z):
    """`predict` works on rows that `fit` has not seen."""
    return Ridge(alpha).fit(X, y).predict(Z)
