"""Watches which functions an answer really calls, for the rules about its method."""

import inspect
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from types import FrameType, ModuleType
from typing import Any

from grader.kernel.stateless import reach

_MAX_EVENTS = 20_000
"""Watching slows a call, so it stops after this many calls and returns."""
_MAX_ITEMS = 3


def trace(
    notebook: ModuleType, name: str, args: Sequence[Any], targets: Sequence[str]
) -> tuple[list[str], list[str], bool]:
    """Call the answer. Returns the `targets` that it called, those that it did not, and whether it
    ran too long to be watched to its end. One that might have gone unseen is in neither list.
    """
    names, answer = vars(notebook), getattr(notebook, name)
    watcher, earlier = _Watcher(names, targets), sys.getprofile()
    is_complete = False
    sys.setprofile(watcher.note)
    try:
        with suppress(Exception, SystemExit):  # the other checks report it
            result = answer(*args)
            is_complete = not (callable(result) or isinstance(result, Iterator))
            if isinstance(result, Iterator):
                list(islice(result, _MAX_ITEMS))
    finally:
        sys.setprofile(earlier)
    is_long = watcher.events > _MAX_EVENTS
    if is_long or not is_complete or reach(answer, names) is None:  # a cache may spare it the call
        return sorted(watcher.called), [], is_long
    plain = {target for target in targets if inspect.isfunction(names.get(target))}
    return sorted(watcher.called), sorted(plain - watcher.called), False


class _Watcher:
    """Notes the targets that the student's own code calls. A library may use what it likes."""

    def __init__(self, names: dict[str, Any], targets: Sequence[str]) -> None:
        self.called: set[str] = set()
        self.events = 0
        self._names = names
        self._modules = {module.name for module in pkgutil.iter_modules(["."])}
        self._plain = {target for target in targets if "." not in target}
        self._by_id: dict[int, str] = {}
        for target in targets:
            with suppress(Exception):
                self._add(target)

    def _add(self, target: str) -> None:
        if "." not in target:
            value = self._names[target]
        elif target.partition(".")[0] in sys.modules:
            value = pkgutil.resolve_name(target)
        else:
            return
        function = inspect.unwrap(value.__init__ if inspect.isclass(value) else value)
        self._by_id[id(getattr(function, "__code__", value))] = target

    def note(self, frame: FrameType, event: str, function: Any) -> None:
        self.events += 1
        if self.events > _MAX_EVENTS:
            sys.setprofile(None)
        elif event == "c_call" and self._is_own(frame):
            self._saw(function, function.__name__)
        elif event == "call" and self._is_own(self._caller(frame)):
            self._saw(frame.f_code, frame.f_code.co_name)

    def _saw(self, function: object, name: str) -> None:
        if target := self._by_id.get(id(function), name if name in self._plain else None):
            self.called.add(target)

    def _caller(self, frame: FrameType) -> FrameType | None:
        """The frame that made the call, past the decorators with which a library wraps it."""
        caller = frame.f_back
        while caller and not self._is_own(caller) and "<locals>" in caller.f_code.co_qualname:
            caller = caller.f_back
        return caller

    def _is_own(self, frame: FrameType | None) -> bool:
        if frame is None:
            return False
        module = frame.f_globals.get("__name__", "").partition(".")[0]
        return frame.f_globals is self._names or module in self._modules
