"""Collects the Matplotlib figures that a call or a cell draws. Nothing is rendered until asked."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from io import BytesIO
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.notebook.names import bindings
from grader.notebook.syntax import parse_cell
from grader.values.plots import Plot

PICTURE_WIDTH, PICTURE_HEIGHT = 720, 1440
_MAX_FIGURES = 16
_DPI = 80

_of_cells: dict[str, list[Any]] = {}
"""The figures of the last cell that assigned each name."""
_last_read: list[Any] = []


def watching_code(names: Sequence[str]) -> str:
    """The line of setup code that calls `watch_cells`, or "" if there are no `names` to watch."""
    module = f"__import__({__name__!r}, fromlist=['*'])"
    return f"\n{module}.watch_cells(get_ipython(), {list(names)})" if names else ""


def watch_cells(shell: Any, names: Sequence[str] | None = None) -> None:
    """From now on, keep the figures of each cell that assigns one of `names`.

    Without `names` this is a student's own session: any name counts, and nothing else changes.
    """
    stack = ExitStack()

    def begin(info: Any) -> None:
        stack.close()
        if names is not None:
            stack.enter_context(_closing_on_show())
        if "matplotlib.figure" in sys.modules:
            made = stack.enter_context(_collecting())
            tree = parse_cell(info.raw_cell)
            for name, _ in bindings(tree.body if tree else []):
                if names is None or name in names:
                    _of_cells[name] = made

    shell.events.register("pre_run_cell", begin)
    shell.events.register("post_run_cell", lambda result: stack.close())


@contextmanager
def unseen() -> Iterator[list[Any]]:
    """The context for calls whose figures nobody should see. It gives the list of those made."""
    with _no_open_figures(), _closing_on_show(), _collecting() as made:
        yield made


def plot_of_variable(notebook: ModuleType, name: str) -> Plot:
    """The figure that the variable holds a part of, or else what its cell drew."""
    held = _read(_figures_in(getattr(notebook, name)))
    return held if held.panels else _read(_of_cells.get(name, []))


def plot_of_call(
    notebook: ModuleType, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Plot:
    """What a call draws, whether it shows, closes or returns its figures."""
    _last_read.clear()
    with unseen() as made:
        result = getattr(notebook, name)(*args, **kwargs)
    return _read([*made, *_figures_in(result)])


def picture() -> NDArray[np.uint8] | None:
    """The RGB pixels of the figures that were read last, one below the other."""
    canvas = import_module("matplotlib.backends.backend_agg").FigureCanvasAgg
    strips = []
    for figure in _last_read[:4]:
        width, height = figure.get_size_inches()
        room = min(PICTURE_WIDTH / width, PICTURE_HEIGHT / len(_last_read[:4]) / height)
        # Jupyter crops to what is drawn, and so also shows labels that lie outside the figure.
        box = figure.get_tightbbox(canvas(figure).get_renderer()).padded(0.1)
        dpi = min(_DPI, room * min(width / box.width, height / box.height))
        strips.append(_pixels(figure, box, dpi))
    if not strips:
        return None
    widest = max(strip.shape[1] for strip in strips)
    margins = [((0, 0), (0, widest - strip.shape[1]), (0, 0)) for strip in strips]
    padded = (np.pad(s, m, constant_values=255) for s, m in zip(strips, margins, strict=True))
    return np.concatenate(list(padded))[:PICTURE_HEIGHT, :PICTURE_WIDTH]


def _pixels(figure: Any, box: Any, dpi: float) -> NDArray[np.uint8]:
    from PIL import Image

    file = BytesIO()
    figure.savefig(file, format="png", dpi=dpi, bbox_inches=box, transparent=False)
    return np.asarray(Image.open(file).convert("RGB"))


def _read(figures: Sequence[Any]) -> Plot:
    from grader.kernel.artists import drawn_axes, read_plot

    _last_read[:] = [figure for figure in dict.fromkeys(figures) if drawn_axes(figure)]
    return read_plot(_last_read)


def _figures_in(value: Any, depth: int = 0) -> list[Any]:
    """The figures behind what a plotting call returns: axes, lines, bars or a seaborn grid."""
    if isinstance(value, np.ndarray):
        value = value.ravel()[:_MAX_FIGURES].tolist()
    if isinstance(value, list | tuple):
        parts = value[:_MAX_FIGURES] if depth < 3 else []
        return [figure for part in parts for figure in _figures_in(part, depth + 1)]
    figure = getattr(value, "figure", None)
    figure = getattr(figure, "figure", None)  # that of a subfigure
    return [figure] if isinstance(figure, import_module("matplotlib.figure").Figure) else []


@contextmanager
def _replaced(owner: Any, name: str, replacement: Callable[..., None]) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def _collecting() -> Iterator[list[Any]]:
    """Give a list of the new figures, however they are made. An outer list does not get them."""
    kind = import_module("matplotlib.figure").Figure
    initialise = getattr(kind.__init__, "original", kind.__init__)
    made: list[Any] = []

    def noting(figure: Any, *args: Any, **kwargs: Any) -> None:
        initialise(figure, *args, **kwargs)
        if len(made) < _MAX_FIGURES:
            made.append(figure)

    vars(noting)["original"] = initialise
    with _replaced(kind, "__init__", noting):
        yield made


@contextmanager
def _closing_on_show() -> Iterator[None]:
    """Have `plt.show()` end the open figures, as it does in Jupyter, and display nothing."""
    pyplot = import_module("matplotlib.pyplot")
    with _replaced(pyplot._get_backend_mod(), "show", lambda *_, **__: pyplot.close("all")):
        yield


@contextmanager
def _no_open_figures() -> Iterator[None]:
    """Set aside the figures of the cell that asked for a check, and close the new ones after."""
    pyplot = import_module("matplotlib.pyplot")
    managers = import_module("matplotlib._pylab_helpers").Gcf.figs
    earlier = dict(managers)
    managers.clear()
    try:
        yield
    finally:
        pyplot.close("all")
        managers.update(earlier)
