"""Stand-ins for the clients of Otter and OkPy, whose calls in a notebook grading does not need.

The real Otter takes about a second to import, and would look for tests, write logs and make PDFs.
"""

import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class _Nothing:
    """Any class, function or result of a client. It takes every call, and shows nothing."""

    def __call__(self, *args: object, **kwargs: object) -> "_Nothing":
        return self

    def __getattr__(self, name: str) -> "_Nothing":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator[object]:
        return iter(())

    def __repr__(self) -> str:
        return ""

    def _ipython_display_(self) -> None:
        pass


class _StubImporter:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not _is_stubbed(name):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ != "client":
            vars(module).update(__getattr__=_Nothing().__getattr__, __version__="7.0.0")
            vars(module).update(__all__=["Notebook", "test_case"])


def _is_stubbed(name: str) -> bool:
    package = name.partition(".")[0]
    if name in ("otter", "client"):
        # A course's or a student's own module may have either name.
        own = PathFinder.find_spec(name, [""] if name == "otter" else None)
        return not own or not own.loader or _is_okpy(own)
    if package != "otter" and not f"{name}.".startswith("client.api."):
        return False
    return isinstance(getattr(sys.modules.get(package), "__loader__", None), _StubImporter)


def _is_okpy(spec: ModuleSpec) -> bool:
    folders = [f"{folder}/api" for folder in spec.submodule_search_locations or []]
    return spec.name == "client" and bool(PathFinder.find_spec("notebook", folders))


def install() -> None:
    """Make imports of `otter` and `client.api` give stand-ins, whether or not they exist."""
    if not any(isinstance(finder, _StubImporter) for finder in sys.meta_path):
        sys.meta_path.insert(0, _StubImporter())
