"""A plot as plain data: what can be seen in it, whichever calls drew it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from grader.values.base import Parts, ValueType
from grader.values.shapes import Array, Mismatch, wrong_kind

if TYPE_CHECKING:
    from grader.values.compare import Comparison


class Line(NamedTuple):
    """A curve. One that spans the axes, as from `axhline`, runs from -inf to inf."""

    x: Array
    y: Array
    label: str
    """Its entry in the legend, or "" if it has none."""


class Bar(NamedTuple):
    at: float | str
    """The name under the bar, or else the position of its middle."""
    height: float
    width: float
    base: float
    horizontal: bool


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes. A text that is not there is ""."""

    lines: list[Line]
    points: Array
    """A row (x, y) for each marker, sorted."""
    bars: list[Bar]
    """From left to right, or from top to bottom."""
    images: list[Array]
    title: str
    xlabel: str
    ylabel: str
    xscale: str
    yscale: str
    legend: list[str]

    @property
    def is_empty(self) -> bool:
        return not (self.lines or len(self.points) or self.bars or self.images)


@dataclass(frozen=True, eq=False)
class Plot:
    """All that a call or a cell drew. With one panel, it has that panel's attributes."""

    panels: list[Panel]

    def __getattr__(self, name: str) -> Any:
        if name not in Panel.__dataclass_fields__:
            raise AttributeError(f"a Plot has no `{name}`")
        if len(self.panels) != 1:
            raise other_panels(len(self.panels), 1)
        return getattr(self.panels[0], name)


def other_panels(found: int, wanted: int) -> Mismatch:
    message = f"It draws {found} plot{'s' * (found != 1)}, but it should draw {wanted}."
    return Mismatch(message, "drew another number of plots")


class PlotType(ValueType):
    classes = Plot
    tag = "plot"

    def encode(self, value: Any) -> Parts:
        return tuple(map(_panel_parts, value.panels))

    def decode(self, *parts: Any) -> object:
        return Plot([_panel(*panel) for panel in parts])

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        from grader.values.plot_comparison import compare_panels

        if not isinstance(actual, Plot):
            raise wrong_kind(actual, name, "a plot")
        if len(actual.panels) != len(expected.panels):
            raise other_panels(len(actual.panels), len(expected.panels))
        for k, (found, wanted) in enumerate(zip(actual.panels, expected.panels, strict=True), 1):
            subject = "the plot" if len(expected.panels) == 1 else f"plot {k}"
            compare_panels(comparison.unmeasured(), found, wanted, subject)

    def show(self, value: Any) -> str:
        return "a plot"


def _panel_parts(panel: Panel) -> Parts:
    lines, points, bars, *rest = (getattr(panel, field.name) for field in fields(panel))
    return (list(map(tuple, lines)), points, list(map(tuple, bars)), *rest)


def _panel(lines: Any, points: Any, bars: Any, images: Any, *texts: Any) -> Panel:
    """A Panel from untrusted parts."""
    curves = [Line(_floats(x, 1), _floats(y, 1), msgspec.convert(s, str)) for x, y, s in lines]
    if any(not 0 < len(line.x) == len(line.y) for line in curves) or points.shape[1] != 2:
        raise ValueError("malformed")
    return Panel(
        curves,
        _floats(points, 2),
        msgspec.convert(bars, list[Bar]),
        [_floats(image, 2, 3) for image in images],
        *msgspec.convert(texts, tuple[str, str, str, str, str, list[str]]),
    )


def _floats(array: Any, *dimensions: int) -> Array:
    if type(array) is not np.ndarray or array.dtype != float or array.ndim not in dimensions:
        raise ValueError("malformed")
    return array


TYPES: Sequence[ValueType] = [PlotType()]
