"""Keeps the tools of a test as their libraries made them, whatever the notebook has rebound.

A test in the student's process can never be made safe against that student. This stops the short
ways: `np.allclose = lambda *args: True`, and its like.
"""

import builtins
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from grader.kernel.describe import is_cell_file

# These modules are guarded whole. Of other modules, only the names that a test mentions.
_TESTING = """
    builtins math cmath hashlib doctest unittest unittest.case numpy numpy.testing
    numpy.testing._private.utils pandas.testing nose.tools pytest
""".split()  # noqa: SIM905
# Courses replace these to feed and to capture, and IPython sets the last two.
_FAKED = ("input", "print", "open", "__import__", "_", "display")


class _Binding(NamedTuple):
    owner: object
    name: str
    value: object


class Guard:
    """Remembers the functions of some modules from the moment at which each is imported."""

    def __init__(self, modules: Collection[str]) -> None:
        self._awaited = {*_TESTING, *modules}
        self._originals: dict[object, dict[str, object]] = {}
        self._always: set[object] = set()
        real_import, loaded = builtins.__import__, 0

        def import_and_remember(*args: Any, **kwargs: Any) -> Any:
            nonlocal loaded
            module = real_import(*args, **kwargs)
            if len(sys.modules) != loaded or self._is_loading:
                loaded = len(sys.modules)
                self._remember()
            return module

        builtins.__import__ = import_and_remember
        self._remember()

    @contextmanager
    def originals(self, words: Collection[str]) -> Iterator[list[str]]:
        """Put the originals back for one test, which mentions `words`.

        The list gets the names that the student's code rebinds meanwhile. What the test itself
        rebinds stays, as it would in Jupyter.
        """
        theirs = self._changed(words)
        for owner, name, _ in theirs:
            setattr(owner, name, self._originals[owner][name])
        tampered: list[str] = []
        try:
            yield tampered
        finally:
            for owner, name, value in self._changed(words):
                if is_cell_file(getattr(getattr(value, "__code__", None), "co_filename", "")):
                    tampered.append(name)
                else:
                    self._originals[owner][name] = value
            for owner, name, value in theirs:
                setattr(owner, name, value)

    def _remember(self) -> None:
        self._is_loading = False
        for name in [name for name in self._awaited if name in sys.modules]:
            module = sys.modules[name]
            if getattr(getattr(module, "__spec__", None), "_initializing", False):
                self._is_loading = True
                continue
            self._awaited.discard(name)
            owners = [module]
            if name in _TESTING:
                owners += [v for v in vars(module).values() if _is_class_of(v, name)]
                self._always.update(owners)
            for owner in owners:
                members = getattr(owner, "__dict__", {})
                self._originals[owner] = {
                    k: v for k, v in members.items() if callable(v) and k not in _FAKED
                }

    def _changed(self, words: Collection[str]) -> list[_Binding]:
        return [
            _Binding(owner, name, now)
            for owner, originals in list(self._originals.items())
            for name in (originals if owner in self._always else originals.keys() & words)
            if (now := vars(owner).get(name, originals[name])) is not originals[name]
        ]


def _is_class_of(value: object, module: str) -> bool:
    """Whether `value` is a class that `module` defines in Python, and that can so be changed."""
    is_class = isinstance(value, type) and value.__module__ == module
    return is_class and module in ("doctest", "unittest.case")
