"""The judge's side of an answer that is declared as a `Plot`."""

import base64
from io import BytesIO
from typing import Any

import numpy as np

from grader.grading.proxy import Function, NotebookProxy, Step
from grader.kernel.figures import PICTURE_HEIGHT, PICTURE_WIDTH
from grader.protocol import messages as m
from grader.sandbox.connection import garbled
from grader.values.plots import Plot
from grader.values.shapes import Mismatch

MAX_BYTES = 150_000


class PlotFunction(Function):
    """A function whose result is what it draws."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        name, proxy = self._signature.name, self._proxy
        step = self._step(args, kwargs)
        request = Step("plot_of_call", (proxy.notebook, name, step.args, kwargs), {})
        try:
            step.result = proxy.call(m.OPERATIONS, "plot_of_call", request)
        finally:  # the counterexample shows the student's own call
            step.watch, proxy.steps[-1] = request.watch, step
        return _drawn(step.result, f"`{name}` draws nothing with Matplotlib.")


def plot_of_variable(proxy: NotebookProxy, name: str) -> Plot:
    plot = proxy.operate("plot_of_variable", proxy.notebook, name)
    return _drawn(plot, f"`{name}` holds no plot, and the last cell that assigns it draws none.")


def _drawn(plot: object, complaint: str) -> Plot:
    if not isinstance(plot, Plot):
        raise garbled()
    if not plot.panels:
        raise Mismatch(complaint, "drew nothing")
    return plot


def picture(proxy: NotebookProxy) -> str | None:
    """The plot that was read last, as a PNG in base64. Only pixels come from the notebook."""
    from PIL import Image

    pixels = proxy.operate("picture")
    if not (type(pixels) is np.ndarray and pixels.dtype == np.uint8 and pixels.ndim == 3):
        return None
    height, width, channels = pixels.shape
    if not (0 < height <= PICTURE_HEIGHT and 0 < width <= PICTURE_WIDTH and channels == 3):
        return None
    image = Image.fromarray(pixels)
    while True:
        file = BytesIO()
        image.quantize(128, Image.Quantize.FASTOCTREE).save(file, "PNG")
        if file.tell() <= MAX_BYTES:
            return base64.b64encode(file.getvalue()).decode()
        image = image.reduce(2)
