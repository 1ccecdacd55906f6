"""Reads Matplotlib's figures as data, so that different ways to draw one thing read alike."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib import collections, colors, dates, patches, ticker
from matplotlib.category import StrCategoryFormatter
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.lines import Line2D

from grader.values.plots import Bar, Line, Panel, Plot
from grader.values.shapes import Array

_NONE = ("None", "none", "", " ", None)


def read_plot(figures: Sequence[Any]) -> Plot:
    """A panel for each pair of axes that has something drawn in it, in reading order."""
    return Plot([_panel(axes) for figure in figures for axes in drawn_axes(figure)])


def drawn_axes(figure: Any) -> list[Any]:
    found = [
        axes
        for axes in figure.axes
        if axes.get_visible() and axes.has_data() and not hasattr(axes, "_colorbar")
    ]
    corners = {axes: axes.get_position(original=True).frozen() for axes in found}
    return sorted(found, key=lambda axes: (-round(corners[axes].y1, 2), corners[axes].x0))


def _panel(axes: Any) -> Panel:
    figure, is_alone = axes.figure, len(drawn_axes(axes.figure)) == 1
    bars = list(_bars(axes))
    entries = _legend(axes)
    titles = [axes.get_title(side) for side in ("center", "left", "right")]
    points = np.concatenate([np.empty((0, 2)), *_points(axes)])
    points = points[np.isfinite(points).all(axis=1)]
    return Panel(
        lines=[line for line in _lines(axes, entries) if not _is_error_bar(line, bars)],
        points=points[np.lexsort(points.T[::-1])],
        bars=_named(bars, axes),
        images=list(_images(axes)),
        title=next(filter(None, titles), _text(figure, "_suptitle") if is_alone else "").strip(),
        xlabel=(axes.get_xlabel() or _text(figure, "_supxlabel")).strip(),
        ylabel=(axes.get_ylabel() or _text(figure, "_supylabel")).strip(),
        xscale=axes.get_xscale(),
        yscale=axes.get_yscale(),
        legend=[text for text, _ in entries],
    )


def _text(figure: Any, name: str) -> str:
    text = getattr(figure, name, None)
    return text.get_text() if text else ""


def _shown(artists: Any) -> list[Any]:
    return [artist for artist in artists if artist.get_visible() and artist.get_alpha() != 0]


def _legend(axes: Any) -> list[tuple[str, Any]]:
    legends = [axes.get_legend()] if axes.get_legend() else axes.figure.legends
    return [
        (text.get_text().strip(), handle)
        for legend in _shown(legends)
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=False)
    ]


def _label(line: Any, entries: list[tuple[str, Any]]) -> str:
    """The legend's entry for `line`, found as a reader finds it: by its look."""

    def look(artist: Any) -> object:
        return colors.to_hex(artist.get_color()), artist.get_linestyle(), artist.get_marker()

    alike = [text for text, key in entries if isinstance(key, Line2D) and look(key) == look(line)]
    return str(line.get_label()) if line.get_label() in alike else next(iter(alike), "")


def _own_lines(axes: Any) -> list[Any]:
    """The lines, less the caps of error bars."""
    containers = [c for c in axes.containers if isinstance(c, ErrorbarContainer)]
    caps = {cap for container in containers for cap in container.lines[1]}
    return [line for line in _shown(axes.lines) if line not in caps]


def _lines(axes: Any, entries: list[tuple[str, Any]]) -> Iterator[Line]:
    for line in _own_lines(axes):
        if line.get_linestyle() in _NONE or not line.get_linewidth():
            continue
        path = _coordinates(axes, line.get_path().vertices)
        for k, spanning in enumerate([axes.get_yaxis_transform(), axes.get_xaxis_transform()]):
            if line.get_transform() is spanning and len(path) == 2:
                path[:, k] = -np.inf, np.inf
        if len(path := path[~np.isnan(path).any(axis=1)]):
            yield Line(path[:, 0].copy(), path[:, 1].copy(), _label(line, entries))
    containers = [c for c in axes.containers if isinstance(c, ErrorbarContainer)]
    whiskers = {part for container in containers for part in container.lines[2]}
    for collection in _shown(axes.collections):
        if isinstance(collection, collections.LineCollection) and collection not in whiskers:
            label = next((text for text, _ in entries if text == collection.get_label()), "")
            for segment in filter(len, collection.get_segments()):
                x, y = _coordinates(axes, segment).T
                yield Line(x.copy(), y.copy(), label)


def _points(axes: Any) -> Iterator[Array]:
    for line in _own_lines(axes):
        if line.get_marker() not in _NONE:
            yield _coordinates(axes, line.get_xydata())
    for collection in _shown(axes.collections):
        if isinstance(collection, collections.PathCollection):
            yield _coordinates(axes, collection.get_offsets())


def _coordinates(axes: Any, pairs: Any) -> Array:
    """Rows of (x, y), with dates in Matplotlib's days, though pandas counts in periods."""
    path = _floats(pairs).reshape(-1, 2)
    pandas, frequency = sys.modules.get("pandas"), getattr(axes, "freq", None)
    if pandas and frequency and np.isfinite(path[:, 0]).all():
        with suppress(ValueError, TypeError, OverflowError):
            moments = _moments(pandas, path[:, 0].astype("i8"), frequency)
            path[:, 0] = dates.date2num(moments)  # type: ignore[no-untyped-call]
    return path


def _moments(pandas: Any, periods: Any, frequency: Any) -> Any:
    name = getattr(frequency, "name", frequency)
    if name == "B":
        return np.busday_offset(np.datetime64("1970-01-01"), periods)
    spans = pandas.arrays.PeriodArray(periods, dtype=pandas.PeriodDtype(frequency))
    return spans.to_timestamp(how="end").normalize() if name[0] == "W" else spans.to_timestamp()


def _floats(values: Any) -> Array:
    return np.array(np.ma.filled(np.ma.asarray(values).astype(float), np.nan))


def _bars(axes: Any) -> Iterator[Bar]:
    for container in axes.containers:
        if isinstance(container, BarContainer):
            is_flat = container.orientation == "horizontal"
            for patch in _shown(container.patches):
                box = (patch.get_x(), patch.get_y()), (patch.get_width(), patch.get_height())
                (start, base), (width, height) = (pair[:: -1 if is_flat else 1] for pair in box)
                if width and np.isfinite(height):
                    numbers = map(float, (start + width / 2, height, abs(width), base))
                    yield Bar(*numbers, is_flat)  # type: ignore[call-arg, arg-type]
    for patch in _shown(axes.patches):
        if isinstance(patch, patches.StepPatch):
            heights, edges, _ = patch.get_data()
            yield from _bins(edges, heights)
        elif isinstance(patch, patches.Polygon):
            yield from _outlined_bins(patch.get_xy())


def _bins(edges: Any, heights: Any) -> Iterator[Bar]:
    for left, right, height in zip(edges, edges[1:], heights, strict=False):
        yield Bar(float(left + right) / 2, float(height), float(right - left), 0.0, False)


def _outlined_bins(corners: Any) -> Iterator[Bar]:
    """The bins of a histogram that is drawn as one outline, as by `histtype="step"`."""
    top = corners[: np.argmax(corners[:, 0]) + 2]
    x, y = top.T
    is_steps = len(top) % 2 == 0 and (x[::2] == x[1::2]).all() and (y[1:-1:2] == y[2::2]).all()
    if len(top) > 4 and is_steps and y[0] == y[-1] == 0:
        yield from _bins(x[::2], y[1:-1:2])


def _named(bars: list[Bar], axes: Any) -> list[Bar]:
    """The bars in reading order, each at the name of its tick where the axis has names."""
    if not bars:
        return []
    is_flat = bars[0].horizontal
    axis = axes.yaxis if is_flat else axes.xaxis
    is_backwards = bool(axis.get_inverted()) != is_flat
    bars = sorted(bars, key=lambda bar: (float(bar.at) * (-1 if is_backwards else 1), bar.base))
    formatter = axis.get_major_formatter()
    is_set = isinstance(formatter, ticker.FixedFormatter | ticker.FuncFormatter) and isinstance(
        axis.get_major_locator(), ticker.FixedLocator
    )
    ticks = np.asarray(axis.get_majorticklocs())
    if not (is_set or isinstance(formatter, StrCategoryFormatter)) or not len(ticks):
        return bars
    names = formatter.format_ticks(ticks)
    gaps = np.abs(np.array([bar.at for bar in bars])[:, None] - ticks)
    if gaps.min(axis=1).max() >= 0.5 * np.diff(np.sort(ticks)).min(initial=1):
        return bars  # the ticks are a scale, as under a histogram
    places = (_place(names[k]) for k in gaps.argmin(axis=1))
    return [bar._replace(at=place) for bar, place in zip(bars, places, strict=True)]


def _place(name: str) -> float | str:
    """A year under a bar is a number to pyplot and a name to pandas."""
    with suppress(ValueError):
        if np.isfinite(number := float(name)):
            return number
    return str(name).strip()


def _is_error_bar(line: Line, bars: list[Bar]) -> bool:
    """Whether `line` is the whisker on a bar, which seaborn adds unasked."""
    if len(line.x) != 2 or not bars or np.isinf([line.x, line.y]).any():
        return False
    across = line.y if bars[0].horizontal else line.x
    return bool(across[0] == across[1] and np.isclose([b.at for b in bars], across[0]).any())


def _images(axes: Any) -> Iterator[Array]:
    meshes = [c for c in axes.collections if isinstance(c, collections.QuadMesh)]
    for artist in _shown([*axes.images, *meshes]):
        if (values := artist.get_array()) is not None:
            if values.ndim == 1:
                values = values.reshape([n - 1 for n in artist.get_coordinates().shape[:2]])
            is_bytes = values.ndim == 3 and values.dtype == np.uint8
            yield _floats(values) / (255 if is_bytes else 1)
