"""Stand-ins through which a check uses the student's code as if it were local."""

import operator
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.signature import Signature
from grader.errors import UsageError
from grader.kernel.describe import clip
from grader.protocol import messages as m
from grader.sandbox.process import OnCall, expect
from grader.values.codec import pack, pack_call, unpack, unpack_call
from grader.values.shapes import Mismatch, Opaque, kind_of


class Client(Protocol):
    def ask(self, request: m.Request, on_call: OnCall | None = None) -> m.FromStudent: ...


class Work(Protocol):
    """A notebook that has been run."""

    def visit(self, share: float = 1.0) -> AbstractContextManager[Client]: ...


@dataclass
class Step:
    """A call that a check made, kept for the counterexample."""

    target: "Remote | str"
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: object = None
    attribute: str | None = None
    """Set where an attribute of the target was read, and nothing was called."""


class Conversation:
    """One visit to a notebook. It numbers the functions that the notebook may call back."""

    def __init__(self, link: Client) -> None:
        self.link = link
        self.steps: list[Step] = []
        self.references = 0
        """How many of the student's objects have been met."""
        self.questions = 0
        """How many were asked one by one."""
        self._functions: list[Callable[..., object]] = []

    def ask(self, question: m.Call | m.Get | m.Bind) -> Any:
        self.questions += 1
        return self.value(self.link.ask(question, self.call_back))

    def value(self, reply: m.FromStudent) -> Any:
        if isinstance(reply, m.Raised):
            if reply.kinds[0] == m.WireError.__name__:
                raise _cannot_cross(reply.message)
            raise AnswerRaised.of(reply)
        try:
            return unpack(expect(m.Returned, reply).value, self._remote)
        except m.WireError as error:
            raise _cannot_cross(str(error)) from None

    def call(self, owner: int, name: str | None, step: Step, echo: bool = False) -> Any:
        self.steps.append(step)
        call = pack_call(owner, name, step.args, step.kwargs, self._refer)
        call.echo = echo
        step.result = self.ask(call)
        return step.result

    def pack(self, value: object) -> m.Packed:
        return pack(value, self._refer)

    def _remote(self, ref: int, type_name: str) -> "Remote":
        self.references += 1
        return Remote(self, ref, type_name)

    def _refer(self, value: object) -> int:
        if isinstance(value, Remote) and value._conversation is self:
            return ~value._ref  # a negative number is the notebook's own object
        self._functions.append(as_callback(value))
        return len(self._functions) - 1

    def call_back(self, call: m.Call) -> m.Reply:
        """The notebook may call a function that it was given, and do nothing else here."""
        steps, self.steps = self.steps, []
        try:
            args, kwargs = unpack_call(call, self._remote)
            return m.Returned(self.pack(self._functions[call.owner](*args, **kwargs)))
        except Exception as error:
            return m.Raised([kind.__name__ for kind in type(error).__mro__], clip(str(error)))
        finally:
            self.steps = steps


def as_callback(value: object) -> Callable[..., object]:
    """Of what is not plain data, only a function can be passed to an answer."""
    if not callable(value):
        raise UsageError(f"Only plain data and functions can be passed, not {kind_of(value)}.")
    return value


def _cannot_cross(reason: str) -> Mismatch:
    return Mismatch(f"The result cannot be graded, because {reason}.", "returned too much")


class Remote(Opaque):
    """One of the student's objects. It can be used, but never trusted to compare or compute."""

    _conversation: Conversation
    _ref: int
    _origin: "tuple[Remote, str] | None" = None

    def __init__(self, conversation: Conversation, ref: int, type_name: str) -> None:
        vars(self).update(_conversation=conversation, _ref=ref, _type_name=type_name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and not hasattr(operator, name):
            raise AttributeError(name)
        value = self._conversation.ask(m.Get(self._ref, name))
        if isinstance(value, Remote):
            vars(value)["_origin"] = (self, name)
        else:
            self._conversation.steps.append(Step(self, (), {}, value, name))
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._conversation.call(self._ref, None, Step(self, args, kwargs))

    def _apply(self, operation: str, *args: object) -> Any:
        return self._conversation.call(m.OPERATIONS, operation, Step(operation, (self, *args), {}))

    def __setattr__(self, name: str, value: object) -> None:
        self._apply("setattr", name, value)

    def __len__(self) -> int:
        return int(self._apply("len"))

    def __str__(self) -> str:
        return str(self._apply("str"))

    def __getitem__(self, key: object) -> Any:
        return self._apply("getitem", key)

    def __iter__(self) -> "Remote":
        iterator = self._apply("iter")
        return iterator if isinstance(iterator, Remote) else self._refuse()

    def __next__(self) -> Any:
        return self._apply("next")

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise Mismatch(
            f"Numbers or other plain data were needed, but the result is {kind_of(self)}.",
            "returned the wrong kind of value",
        )

    __array__ = __bool__ = __float__ = __eq__ = __ne__ = _refuse
    __hash__ = Opaque.__hash__

    def __repr__(self) -> str:
        return f"<{self._type_name}>"


class Function:
    """The exercise's own function or class. Its results are held to the signature."""

    def __init__(self, conversation: Conversation, signature: Signature, scale: float) -> None:
        self._conversation = conversation
        self._signature = signature
        self._scale = scale

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        step = Step(self._signature.name, args, kwargs)
        result = self._conversation.call(m.NOTEBOOK, self._signature.name, step)
        return self._signature.conform(result, args, self._scale)

    def _arguments_after(self, *args: Any) -> tuple[Any, ...]:
        step = Step(self._signature.name, args, {})
        after, _ = self._conversation.call(m.NOTEBOOK, self._signature.name, step, echo=True)
        return tuple(after)
