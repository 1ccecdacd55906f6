"""A stand-in for `google.colab`, which exists only on Colab's own machines."""

import ast
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn


class _Unavailable(SimpleNamespace):
    """A part of Colab. What it does not define needs Google's servers, and is denied on use."""

    def __getattr__(self, name: str) -> "_Unavailable":
        if name.startswith("_"):
            raise AttributeError(name)
        return _Unavailable()

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise PermissionError("Colab's services cannot be reached during grading")


def _nothing(*args: object, **kwargs: object) -> None:
    pass


def _upload(*args: object, **kwargs: object) -> dict[str, bytes]:
    """The files that came with the notebook, in place of those that a person would pick."""
    return {path.name: path.read_bytes() for path in sorted(Path().iterdir()) if path.is_file()}


colab = _Unavailable(
    auth=_Unavailable(authenticate_user=_nothing),
    data_table=_Unavailable(enable_dataframe_formatter=_nothing),
    drive=_Unavailable(mount=_nothing, flush_and_unmount=_nothing),
    files=_Unavailable(download=_nothing, view=_nothing, upload=_upload),
    output=_Unavailable(clear=_nothing, enable_custom_widget_manager=_nothing),
    patches=_Unavailable(cv2_imshow=_nothing),
)
google = SimpleNamespace(colab=colab)


class ImportRewriter(ast.NodeTransformer):
    """Turns imports of `google.colab` into assignments of the stand-in.

    An import under `try` is left to fail, as that is how a notebook asks where it is running.
    """

    def visit_Try(self, node: ast.Try) -> ast.Try:
        return node

    def visit_Import(self, node: ast.Import) -> Any:
        return [
            _assign(alias.asname or "google", alias.name if alias.asname else "google", node)
            if _is_colab(alias.name)
            else ast.copy_location(ast.Import([alias]), node)
            for alias in node.names
        ]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        names = {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
        if "*" in names or not all(map(_is_colab, names.values())):
            return node
        return [_assign(name, dotted, node) for name, dotted in names.items()]


def _is_colab(dotted: str) -> bool:
    return f"{dotted}.".startswith("google.colab.")


def _assign(name: str, dotted: str, place: ast.stmt) -> ast.stmt:
    (statement,) = ast.parse(f"{name} = __import__({__name__!r}, fromlist=['_']).{dotted}").body
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement
