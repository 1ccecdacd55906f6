"""Answers the judge's questions about what a notebook defined."""

import operator
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from grader.kernel import describe
from grader.protocol import messages as m
from grader.values.codec import pack, pack_call, unpack, unpack_call
from grader.values.standard import nearest_exception

_BATCH_BYTES = 8 << 20
_OPERATIONS = SimpleNamespace(
    len=len, str=str, setattr=setattr, getitem=operator.getitem, iter=iter, next=next
)


class Namespace:
    def __init__(self, module: ModuleType, call_back: Callable[[m.Call], m.Reply]) -> None:
        self._names = vars(module)
        self._objects: list[Any] = [module, _OPERATIONS]  # m.NOTEBOOK and m.OPERATIONS
        self._call_back = call_back

    def answer(self, question: m.Request) -> m.FromStudent:
        match question:
            case m.Describe():
                return describe.definition(question.name, self._names)
            case m.Batch():
                return m.Results(self._batch(question.calls))
            case _:
                return self._attempt(question)

    def _batch(self, calls: list[m.Call]) -> list[m.Reply]:
        replies: list[m.Reply] = []
        size = 0
        for call in calls:
            reply = self._attempt(call)
            if isinstance(reply, m.Raised):
                return [*replies, reply]
            size += len(reply.value.tree) + len(reply.value.blob)
            if size > _BATCH_BYTES and replies:
                break
            replies.append(reply)
        return replies

    def _attempt(self, question: m.Call | m.Get | m.Bind) -> m.Reply:
        try:
            return m.Returned(pack(self._evaluate(question), self._refer))
        except BaseException as error:  # sys.exit() in an answer is that answer's mistake
            return describe.exception(error, self._names)

    def _evaluate(self, question: m.Call | m.Get | m.Bind) -> object:
        if isinstance(question, m.Bind):
            self._names[question.name] = unpack(question.value, self._callback)
            return None
        target = self._objects[question.owner]
        if question.name is not None:
            target = getattr(target, question.name)
        if isinstance(question, m.Get):
            return target
        args, kwargs = unpack_call(question, self._callback)
        result = target(*args, **kwargs)
        return (args, kwargs) if question.echo else result

    def _refer(self, value: object) -> int:
        self._objects.append(value)
        return len(self._objects) - 1

    def _callback(self, ref: int, type_name: str) -> object:
        """A stand-in for a function that stays with the judge, or one of our own objects."""
        if ref < 0:
            return self._objects[~ref]

        def function(*args: object, **kwargs: object) -> object:
            reply = self._call_back(pack_call(ref, None, args, kwargs, self._refer))
            if isinstance(reply, m.Raised):
                raise nearest_exception(reply.kinds)(reply.message)
            return unpack(reply.value, self._callback)

        return function
