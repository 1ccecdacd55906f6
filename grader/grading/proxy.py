"""Stand-ins through which a check uses the student's code as if it were local."""

import itertools
import operator
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NoReturn, Protocol, TypeVar

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.exercise import Exercise
from grader.assignment.signature import Signature
from grader.errors import UsageError
from grader.kernel import portable
from grader.kernel.describe import clip
from grader.protocol import messages as m
from grader.sandbox.connection import Client, expect
from grader.values.codec import pack, pack_call, unpack, unpack_call
from grader.values.shapes import Mismatch, Opaque, kind_of

T = TypeVar("T")
Exchange = tuple[m.Request, m.FromStudent]
_function_refs = itertools.count()
"""Never repeated, as a shared copy of a notebook outlives the proxy that lent it a function."""
_PUBLIC_CHECKS = re.compile(r"grade_assignment_\d+\.checks(\..*)?")


class NotShared(BaseException):
    """A request would change the shared copy of a notebook, so it needs a fresh one."""


class Notebook(Protocol):
    """A notebook that has been run, as `sandbox.session.Session` offers it."""

    spent: float

    def run(self, task: Callable[[Client], T], is_pass: Callable[[T], bool]) -> T:
        """The result of `task` on a fresh copy of the notebook."""

    def shared(self, share: float) -> AbstractContextManager[Client]:
        """A copy for requests that change nothing, good for a `share` of a task's time."""


@dataclass
class EarlierNotebook:
    """A notebook whose copies have the values that were kept under `label`."""

    notebook: Notebook
    label: str

    @property
    def spent(self) -> float:
        return self.notebook.spent

    @spent.setter
    def spent(self, seconds: float) -> None:
        self.notebook.spent = seconds

    def run(self, task: Callable[[Client], T], is_pass: Callable[[T], bool]) -> T:
        def restored(client: Client) -> T:
            client.ask(m.Restore(self.label))
            return task(client)

        return self.notebook.run(restored, is_pass)

    def shared(self, share: float) -> NoReturn:
        raise NotShared


def notebook_for(exercise: Exercise, notebook: Notebook) -> Notebook:
    """`notebook` as the checks of `exercise` see it."""
    return EarlierNotebook(notebook, exercise.id) if exercise.before else notebook


@dataclass
class Step:
    """A call that a check made, kept for the counterexample."""

    target: "Remote | str"
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: object = None
    attribute: str | None = None
    """Set where an attribute of the target was read, and nothing was called."""


class NotebookProxy:
    """The judge's view of one copy of a notebook. It serves the notebook's callbacks."""

    def __init__(self, client: Client, records: bool = False) -> None:
        self.steps: list[Step] = []
        self.references = 0
        """The number of the student's objects that have been met."""
        self.exchanges: list[Exchange] = []
        """Every request with its reply, if it `records`."""
        self._client, self._records = client, records
        self._functions: dict[int, Callable[..., object]] = {}
        self._refs: dict[int, int] = {}
        self._unoffered: list[int] = []

    def ask(self, request: m.Call | m.Get | m.Bind) -> Any:
        self._lend_functions()
        reply = self._client.ask(request, self.call_back)
        if self._records:
            self.exchanges.append((request, reply))
        return self.value(reply)

    def _lend_functions(self) -> None:
        """Send copies of the functions that hold no secret. All others are called back."""
        while self._unoffered:
            ref = self._unoffered.pop()
            if copy := portable.dump(self._functions[ref], is_public):
                self._client.ask(m.Lend(ref, copy))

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
        if isinstance(value, Remote) and value._proxy is self:
            return ~value._ref  # a negative number is the notebook's own object
        if id(value) not in self._refs:
            self._refs[id(value)] = ref = next(_function_refs)
            self._functions[ref] = as_callback(value)
            self._unoffered.append(ref)
        return self._refs[id(value)]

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


def is_public(function: FunctionType) -> bool:
    """Whether the source of `function` is in the public checks, which students can read."""
    return bool(_PUBLIC_CHECKS.fullmatch(function.__module__ or ""))


def as_callback(value: object) -> Callable[..., object]:
    """`value` as a function for an answer to call. Nothing else but plain data can be passed."""
    if not callable(value):
        raise UsageError(f"Only plain data and functions can be passed, not {kind_of(value)}.")
    return value


def _cannot_cross(reason: str) -> Mismatch:
    return Mismatch(f"The result cannot be graded, because {reason}.", "returned too much")


class Remote(Opaque):
    """One of the student's objects. It can be used, but never trusted to compare or compute."""

    _proxy: NotebookProxy
    _ref: int
    _origin: "tuple[Remote, str] | None" = None

    def __init__(self, proxy: NotebookProxy, ref: int, type_name: str) -> None:
        vars(self).update(_proxy=proxy, _ref=ref, _type_name=type_name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and not hasattr(operator, name):
            raise AttributeError(name)
        value = self._proxy.ask(m.Get(self._ref, name))
        if isinstance(value, Remote):
            vars(value)["_origin"] = (self, name)
        else:
            self._proxy.steps.append(Step(self, (), {}, value, name))
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._proxy.call(self._ref, None, Step(self, args, kwargs))

    def _apply(self, operation: str, *args: object) -> Any:
        return self._proxy.call(m.OPERATIONS, operation, Step(operation, (self, *args), {}))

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

    def __init__(
        self, proxy: NotebookProxy, signature: Signature, scale: float, finite: bool
    ) -> None:
        self._proxy = proxy
        self._signature = signature
        self._scale = scale
        self._finite = finite

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        step = Step(self._signature.name, args, kwargs)
        result = self._proxy.call(m.NOTEBOOK, self._signature.name, step)
        return self._signature.conform(result, args, self._scale, self._finite)

    def _arguments_after(self, *args: Any) -> tuple[Any, ...]:
        step = Step(self._signature.name, args, {})
        after, _ = self._proxy.call(m.NOTEBOOK, self._signature.name, step, echo=True)
        return tuple(after)
