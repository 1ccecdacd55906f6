"""Answers the judge's requests about what a notebook defined."""

import copy
import operator
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType, SimpleNamespace
from typing import Any

from grader.kernel import describe, inspection, portable
from grader.kernel.watch import watched
from grader.protocol import messages as m
from grader.values.codec import pack, pack_call, unpack, unpack_call
from grader.values.standard import nearest_exception

_BATCH_BYTES = 8 << 20
_OPERATIONS = SimpleNamespace(
    getitem=operator.getitem,
    **{
        function.__name__: function
        for function in (len, str, repr, format, setattr, iter, next, isinstance, issubclass)
    },
    **inspection.OPERATIONS,
)


class Namespace:
    def __init__(self, module: ModuleType, call_back: Callable[[m.Call], m.Reply]) -> None:
        self._names = vars(module)
        self._objects: list[Any] = [module, _OPERATIONS]  # m.NOTEBOOK and m.OPERATIONS
        self._call_back = call_back
        self._lent: dict[int, object] = {}
        self._kept: dict[str, tuple[list[str], dict[str, object]]] = {}

    def keep(self, request: m.Keep) -> None:
        values = {name: self._names[name] for name in request.names if name in self._names}
        with suppress(Exception):  # what cannot be copied is kept as it is
            values = copy.deepcopy(values)
        self._kept[request.label] = request.names, values

    def answer(self, request: m.Request) -> m.FromStudent:
        match request:
            case m.Describe():
                return describe.definition(request, self._names)
            case m.Batch():
                return m.Replies(self._batch(request.calls))
            case _:
                return self._attempt(request)

    def _batch(self, calls: list[m.Call]) -> list[m.Reply]:
        replies: list[m.Reply] = []
        size, objects = 0, len(self._objects)
        for call in calls:
            reply = self._attempt(call)
            if isinstance(reply, m.Raised):
                return [*replies, reply]  # its check ends there, and so may need no more
            size += len(reply.value.tree) + len(reply.value.blob)
            if size > _BATCH_BYTES or len(self._objects) > objects:
                break  # an object has state, so each check must get its own
            replies.append(reply)
        return replies

    def _attempt(self, request: m.Call | m.Get | m.Bind | m.Lend | m.Restore) -> m.Reply:
        try:
            return m.Returned(pack(self._evaluate(request), self._refer, keep_objects=True))
        except BaseException as error:  # sys.exit() in an answer is that answer's mistake
            return describe.exception(error, self._names)

    def _evaluate(self, request: m.Call | m.Get | m.Bind | m.Lend | m.Restore) -> object:
        if isinstance(request, m.Lend):
            self._lent[request.ref] = portable.load(request.function)
            return None
        if isinstance(request, m.Restore):
            names, values = self._kept.get(request.label, ([], {}))
            for name in names:
                self._names.pop(name, None)
            self._names.update(values)
            return None
        if isinstance(request, m.Bind):
            self._names[request.name] = unpack(request.value, self._callback)
            return None
        target = self._objects[request.owner]
        if request.name is not None:
            target = getattr(target, request.name)
        if isinstance(request, m.Get):
            return target
        args, kwargs = unpack_call(request, self._callback)
        if request.watch is None:
            result = target(*args, **kwargs)
        else:
            with watched(request.watch) as seen:
                result = target(*args, **kwargs)
            result = result, (args, kwargs), seen.printed, seen.prompts, seen.files
        return (args, kwargs) if request.echo else result

    def _refer(self, value: object) -> int:
        self._objects.append(value)
        return len(self._objects) - 1

    def _callback(self, ref: int, type_name: str) -> object:
        """A stand-in for a function that stays with the judge, or one of our own objects."""
        if ref < 0:
            return self._objects[~ref]
        if ref in self._lent:
            return self._lent[ref]

        def function(*args: object, **kwargs: object) -> object:
            reply = self._call_back(pack_call(ref, None, args, kwargs, self._refer, True))
            if isinstance(reply, m.Raised):
                raise nearest_exception(reply.kinds)(reply.message)
            if reply.printed:
                print(reply.printed, end="")
            return unpack(reply.value, self._callback)

        return function
