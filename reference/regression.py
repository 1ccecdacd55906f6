"""The geometry of ordinary least squares.

Vectors are 1-D arrays. X is n×p with full column rank, and is used as given: only `add_intercept`
adds an intercept.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


def add_intercept(X: Array) -> Array:
    """Return [1 X], for any n×p matrix X.

    A constant term is the coefficient of a column of ones: β₀ + Xβ = [1 X](β₀, β).
    """
    return np.column_stack([np.ones(len(X)), X])


def rss(X: Array, y: Array, beta: Array) -> float:
    """Return the residual sum of squares ‖y − Xβ‖², for any β.

    Summing squared errors over the observations measures the squared distance from y to Xβ.
    """
    residual = y - X @ beta
    return float(residual @ residual)


def rss_gradient(X: Array, y: Array, beta: Array) -> Array:
    """Return the gradient 2Xᵀ(Xβ − y) of the RSS, which is zero at the least-squares β.

    RSS(β + h) = RSS(β) + 2hᵀXᵀ(Xβ − y) + hᵀXᵀXh, and the gradient is read off the linear term.
    """
    return 2 * X.T @ (X @ beta - y)


def rss_hessian(X: Array) -> Array:
    """Return the Hessian 2XᵀX of the RSS, which is symmetric definite.

    It is the derivative of the gradient, and hᵀXᵀXh = ‖Xh‖² > 0 for h ≠ 0 by full column rank.
    """
    return 2 * X.T @ X


def ols(X: Array, y: Array) -> Array:
    """Return the β̂ that minimises the RSS: the solution of the normal equation XᵀXβ = Xᵀy.

    The gradient vanishes there, so RSS(β̂ + h) = RSS(β̂) + ‖Xh‖², which is larger for every h ≠ 0.
    """
    return np.linalg.solve(X.T @ X, X.T @ y)


def pseudoinverse(X: Array) -> Array:
    """Return the Moore–Penrose pseudoinverse X⁺ = (XᵀX)⁻¹Xᵀ, the map from y to β̂.

    X⁺X = I gives XX⁺X = X, X⁺XX⁺ = X⁺ and a symmetric X⁺X, and XX⁺ is symmetric because XᵀX is.
    """
    return np.linalg.solve(X.T @ X, X.T)


def hat_matrix(X: Array) -> Array:
    """Return H = XX⁺, the orthogonal projector that takes y to its fit.

    H is symmetric. X⁺X = I gives HX = X and H² = H, and tr H = tr X⁺X = p.
    """
    return X @ pseudoinverse(X)


def annihilator(X: Array) -> Array:
    """Return M = I − H, the orthogonal projector that takes y to its residual.

    M is symmetric and idempotent because H is, MX = X − HX = 0, and tr M = n − p.
    """
    return np.eye(len(X)) - hat_matrix(X)


def residual_from_disturbance(X: Array, eps: Array) -> Array:
    """Return the residual of the fit of y = Xβ + eps, without knowing β.

    MX = 0, so My = M eps. It is orthogonal to X, and eps − M eps = H eps lies in the span of X.
    """
    return annihilator(X) @ eps


def line_distances(x: Array, y: Array, slope: float) -> tuple[float, float]:
    """Return the (vertical, orthogonal) sums of squared distances from points to a line through 0.

    The line's unit normal is (−slope, 1)/√(1 + slope²), so each orthogonal distance is the vertical
    one divided by √(1 + slope²).
    """
    gaps = y - slope * x
    vertical = float(gaps @ gaps)
    return vertical, vertical / (1 + slope**2)


def plane_normal(X: Array) -> Array:
    """Return an a ≠ 0 with aᵀX = 0, for 3×2 X. Every residual is a multiple of it.

    The cross product of independent columns is non-zero and orthogonal to both. Residuals lie in
    the plane's orthogonal complement, which in three dimensions is a line.
    """
    return np.cross(X[:, 0], X[:, 1])  # verify: free sign, scale


def sums_of_squares(X: Array, y: Array) -> tuple[float, float, float]:
    """Return (TSS, ESS, RSS), the first two about the mean of y. With an intercept they add up.

    y − ȳ1 = (ŷ − ȳ1) + e. If 1 lies in the span of X then so does ŷ − ȳ1, which is therefore
    orthogonal to the residual e, and Pythagoras gives TSS = ESS + RSS.
    """
    beta = ols(X, y)
    total = y - y.mean()
    explained = X @ beta - y.mean()
    return float(total @ total), float(explained @ explained), rss(X, y, beta)


def r_squared(X: Array, y: Array) -> float:
    """Return R² = 1 − RSS/TSS, for X whose first column is ones and y not constant.

    The intercept absorbs a shift of y, and scaling y scales both sums alike, so neither changes
    R². For p = 1 the fit is the mean, so RSS = TSS and R² = 0.
    """
    total, _, residual = sums_of_squares(X, y)
    return 1 - residual / total


def cos_squared(X: Array, y: Array) -> float:
    """Return cos² of the angle between y and its fit ŷ, both non-zero.

    The residual is orthogonal to ŷ, so yᵀŷ = ‖ŷ‖² and cos² = ‖ŷ‖²/‖y‖². For centred y and X with
    an intercept that is ESS/TSS = R².
    """
    fitted = hat_matrix(X) @ y
    return float((fitted @ fitted) / (y @ y))


def partition_counterexample(n: int) -> tuple[Array, Array]:
    """Return (X, y) with n ≥ 3 rows and TSS ≠ ESS + RSS: the partition can fail with no intercept.

    A constant y has TSS = 0, but no line through the origin fits it at x = 0, 1, ..., so RSS > 0.
    """
    x = np.arange(n, dtype=float)
    return x[:, np.newaxis], np.ones(n)  # verify: free anything


def nested_r_squared(X: Array, y: Array) -> Array:
    """Return R² on the first 1, 2, ..., p columns of X: it starts at 0 and never decreases.

    The first column is the intercept. Each span contains the one before, so the RSS cannot grow,
    while the TSS stays the same.
    """
    return np.array([r_squared(X[:, : k + 1], y) for k in range(X.shape[1])])
