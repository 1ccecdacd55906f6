"""Whether two panels show the same data. Order, style, sampling and wording are the student's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from grader.values.plots import Bar, Line, Panel
from grader.values.shapes import Array, Mismatch

if TYPE_CHECKING:
    from grader.values.compare import Comparison

T = TypeVar("T")
_SMOOTH = 25
"""A line of this many points is taken for samples of a curve."""
_UNSEEN = 0.005
"""The share of a curve's extent by which two samplings of it may part."""
_ROUNDING = 1e-9
"""The share of a plot's extent below which a difference is rounding error."""
_MAX_PAIRS = 1 << 20


def compare_panels(comparison: "Comparison", actual: Panel, expected: Panel, name: str) -> None:
    """Raise Mismatch unless the two have the same lines, points, bars, images and scales."""
    if expected.is_empty:
        what = "has no lines, points, bars or images, and nothing else in a plot can be compared"
        raise Mismatch(f"{name.capitalize()} {what}.", "drew nothing that can be read")
    for axis, found, wanted in (
        ("x", actual.xscale, expected.xscale),
        ("y", actual.yscale, expected.yscale),
    ):
        if found != wanted:
            message = f"The {axis} axis of {name} should have a {wanted} scale, but it is {found}."
            raise Mismatch(message, "used another scale")
    actual = _without_guides(actual, expected)
    if _kinds(actual) != _kinds(expected):
        message = f"{name.capitalize()} should show {_kinds(expected)}, but it shows"
        if not _marks_its_lines(actual, expected):
            raise Mismatch(f"{message} {_kinds(actual)}.", "drew another kind of plot")
    same_line = partial(_compare_lines, comparison, expected, name)
    _pair(actual.lines, expected.lines, same_line, "line", name)
    if not _marks_its_lines(actual, expected):
        _compare_points(comparison, actual.points, expected.points, name)
    _compare_bars(comparison, actual.bars, expected.bars, name)
    same_image = partial(_close, comparison, f"The image in {name}")
    _pair(actual.images, expected.images, same_image, "image", name)


def _without_guides(actual: Panel, expected: Panel) -> Panel:
    """`actual` less its lines across the axes, such as `axhline(0)`, unless one may be due."""
    if any(np.all(axis == axis[0]) for line in expected.lines for axis in (line.x, line.y)):
        return actual
    drawn = [line for line in actual.lines if not np.isinf([line.x, line.y]).all(axis=1).any()]
    return replace(actual, lines=drawn)


def _kinds(panel: Panel) -> str:
    parts = {
        "lines": panel.lines,
        "points": len(panel.points),
        "horizontal bars" if panel.bars and panel.bars[0].horizontal else "bars": panel.bars,
        "an image": panel.images,
    }
    return " and ".join(word for word, part in parts.items() if part) or "none of these"


def _marks_its_lines(actual: Panel, expected: Panel) -> bool:
    """Whether both have lines, and no points but markers on those lines, which are style."""

    def is_marked(panel: Panel) -> bool:
        corners = {point for line in panel.lines for point in zip(line.x, line.y, strict=True)}
        return bool(corners) and corners.issuperset(map(tuple, panel.points))

    return is_marked(actual) and is_marked(expected)


def _close(comparison: "Comparison", name: str, actual: Any, expected: Any) -> None:
    """Compare coordinates. One that is zero up to rounding, beside the others, is zero."""
    found, wanted = np.array(actual, float), np.asarray(expected, float)
    if found.shape == wanted.shape:
        extent = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        with np.errstate(invalid="ignore"):
            found = np.where(np.abs(found - wanted) <= 1e-13 * extent, wanted, found)
    comparison.compare(found, wanted, name)


def _count(found: int, wanted: int, noun: str, name: str) -> None:
    if found != wanted:
        message = f"should have {wanted} {noun}{'s' * (wanted != 1)}, but it has {found}."
        raise Mismatch(f"{name.capitalize()} {message}", f"drew another number of {noun}s")


def _pair(
    actual: Sequence[T], expected: Sequence[T], same: Callable[[T, T], None], noun: str, name: str
) -> None:
    """Find each expected item among the actual ones. `same` raises Mismatch for other items."""
    _count(len(actual), len(expected), noun, name)
    left, unmatched = list(actual), []
    for wanted in expected:
        place = next((k for k, found in enumerate(left) if _holds(same, found, wanted)), None)
        if place is None:
            unmatched.append(wanted)
        else:
            del left[place]
    if unmatched:
        same(left[0], unmatched[0])


def _holds(same: Callable[[T, T], None], actual: T, expected: T) -> bool:
    try:
        same(actual, expected)
    except Mismatch:
        return False
    return True


def _compare_lines(
    comparison: "Comparison", panel: Panel, name: str, actual: Line, expected: Line
) -> None:
    for along, level in ((0, 1), (1, 0)):  # one of them may span the axes
        if np.isinf(actual[along]).all() or np.isinf(expected[along]).all():
            found, wanted = np.asarray(actual[level]), np.asarray(expected[level])
            subject = f"The {'xy'[level]} of a straight line in {name}"
            _close(comparison, subject, [found.min(), found.max()], [wanted.min(), wanted.max()])
            return
    if len(actual.x) != len(expected.x):
        if not _trace_one_curve(actual, expected, panel, comparison.tolerance):
            message = f"A line in {name} does not run where it should."
            ends = [f"expected: {_course(expected)}", f"got:      {_course(actual)}"]
            raise Mismatch("\n".join([message, *ends]), "drew another line")
        return
    is_reversed = (actual.x[0] - actual.x[-1]) * (expected.x[0] - expected.x[-1]) < 0
    step = -1 if is_reversed else 1
    try:
        _close(comparison, f"The x of a line in {name}", actual.x[::step], expected.x)
    except Mismatch:
        if _trace_one_curve(actual, expected, panel, comparison.tolerance):
            return
        if not np.array_equal(_period_starts(actual.x[::step]), _period_starts(expected.x)):
            raise
    _close(comparison, f"The y of a line in {name}", actual.y[::step], expected.y)


def _period_starts(days: Array) -> Array:
    """Dates that end months, quarters or years as those that begin them, where pandas puts them."""
    if len(days) < 2 or not (np.abs(days) < 1e6).all():
        return days
    months = (days + 1).astype("M8[D]").astype("M8[M]")
    step = int(np.gcd.reduce(np.diff(months.astype(int))))
    if step not in (1, 3, 12) or (months.astype("M8[D]").astype(float) != days + 1).any():
        return days
    return np.asarray((months - np.timedelta64(step, "M")).astype("M8[D]"), float)


def _course(line: Line) -> str:
    first, last = (f"({line.x[k]:.4g}, {line.y[k]:.4g})" for k in (0, -1))
    return f"{len(line.x)} points from {first} to {last}"


def _trace_one_curve(actual: Line, expected: Line, panel: Panel, tolerance: float) -> bool:
    """Whether the lines cover each other as they are seen, though their points differ."""
    found, wanted = (_as_seen(line, panel) for line in (actual, expected))
    if min(len(found), len(wanted)) < 2:
        return False
    sizes = np.abs(wanted).max(axis=0)
    extent = np.maximum(np.ptp(wanted, axis=0), np.maximum(_ROUNDING * sizes, 1e-300))
    found, wanted = ((path - wanted[0]) / extent for path in (found, wanted))
    gap = max(tolerance, _UNSEEN if min(len(found), len(wanted)) >= _SMOOTH else 0)
    # A coarse sampling cuts the corners of its curve, by about as much as its own bends show.
    gaps = [gap + (gap >= _UNSEEN) * min(_sag(path), 4 * _UNSEEN) for path in (found, wanted)]
    return _distance(wanted, found) <= gaps[0] and _distance(found, wanted) <= gaps[1]


def _as_seen(line: Line, panel: Panel) -> Array:
    with np.errstate(all="ignore"):
        axes = zip((line.x, line.y), (panel.xscale, panel.yscale), strict=True)
        path = np.column_stack([np.log(v) if scale == "log" else v for v, scale in axes])
    return np.asarray(path[np.isfinite(path).all(axis=1)])


def _sag(path: Array) -> float:
    return float(np.linalg.norm(np.diff(path, 2, axis=0), axis=1).max(initial=0)) / 8


def _distance(points: Array, path: Array) -> float:
    """How far from `path` the furthest of `points` lies. Of very many, some are taken."""
    points = points[:: max(len(points) * len(path) // _MAX_PAIRS, 1)]
    steps = np.diff(path, axis=0)
    offsets = points[:, None] - path[:-1]
    shares = (offsets * steps).sum(axis=2) / np.maximum((steps**2).sum(axis=1), 1e-300)
    gaps = offsets - shares.clip(0, 1)[..., None] * steps
    return float(np.linalg.norm(gaps, axis=2).min(axis=1).max())


def _compare_points(comparison: "Comparison", actual: Array, expected: Array, name: str) -> None:
    _count(len(actual), len(expected), "point", name)
    if not len(expected):
        return

    def same(found: Array, wanted: Array) -> None:
        found, wanted = (_sorted(points, comparison.tolerance) for points in (found, wanted))
        for k, axis in enumerate("xy"):
            _close(comparison, f"The {axis} of the points in {name}", found[:, k], wanted[:, k])

    if not _holds(same, actual, expected) and _holds(same, actual[:, ::-1], expected):
        raise Mismatch(f"The points in {name} have x and y swapped.", "swapped the axes")
    same(actual, expected)


def _sorted(points: Array, tolerance: float) -> Array:
    """The points by x and then y, where two x that differ by rounding error count as one."""
    points = points[np.argsort(points[:, 0])]
    x = points[:, 0]
    rank = np.cumsum(np.diff(x, prepend=x[0]) > _ROUNDING * np.abs(x).max())
    return points[np.lexsort((points[:, 1], rank))]


def _compare_bars(
    comparison: "Comparison", actual: Sequence[Bar], expected: Sequence[Bar], name: str
) -> None:
    found, wanted = (
        sorted((bar for bar in bars if bar.height), key=_bar_order) for bars in (actual, expected)
    )
    _count(len(found), len(wanted), "bar", name)
    places = [[bar.at for bar in bars] for bars in (found, wanted)]
    if any(isinstance(place, str) for place in places[0] + places[1]):
        if places[0] != places[1]:
            lines = [f"expected: {places[1][:20]}", f"got:      {places[0][:20]}"]
            message = "\n".join([f"The bars in {name} have other names.", *lines])
            raise Mismatch(message, "drew other bars")
        name += f" ({', '.join(map(str, places[1][:8]))}{', ...' * (len(wanted) > 8)})"
    elif wanted:
        _close(comparison, f"The position of the bars in {name}", *places)
    for part in ("height", "base") if wanted else ():
        values = ([getattr(bar, part) for bar in bars] for bars in (found, wanted))
        _close(comparison, f"The {part} of the bars in {name}", *values)


def _bar_order(bar: Bar) -> tuple[str, float, float]:
    if isinstance(bar.at, str):
        return bar.at, 0, bar.base
    return "", float(f"{bar.at:.10g}"), bar.base
