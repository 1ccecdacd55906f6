"""The operations with which the judge has an answer read as data, drawn or traced."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from grader.values.registry import outer_data


def _on_demand(module: str, name: str) -> Callable[..., Any]:
    """A function whose module is imported at its first call, as few assignments need it."""
    return lambda *args: getattr(import_module(f"grader.kernel.{module}"), name)(*args)


OPERATIONS = {
    "data": outer_data,
    "plot_of_call": _on_demand("figures", "plot_of_call"),
    "plot_of_variable": _on_demand("figures", "plot_of_variable"),
    "picture": _on_demand("figures", "picture"),
    "trace": _on_demand("tracing", "trace"),
}
