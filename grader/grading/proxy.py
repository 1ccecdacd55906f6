"""Stand-ins through which a check uses the student's code as if it were local."""

import copy
import itertools
import operator
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from types import FunctionType
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.effects import Run, as_text, is_changed
from grader.assignment.exercise import Exercise
from grader.assignment.signature import Signature
from grader.errors import UsageError
from grader.kernel import portable
from grader.kernel.describe import clip
from grader.protocol import messages as m
from grader.sandbox.connection import Client, expect, garbled
from grader.values.codec import pack, pack_call, unpack, unpack_call
from grader.values.objects import replayable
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
    watch: m.Watch | None = None
    """The keyboard input and the files that the call was given."""


class NotebookProxy:
    """The judge's view of one copy of a notebook. It serves the notebook's callbacks."""

    def __init__(self, client: Client, records: bool = False) -> None:
        self.steps: list[Step] = []
        self.references = 0
        """The number of the student's objects that have been met."""
        self.exchanges: list[Exchange] = []
        """Every request with its reply, if it `records`."""
        self.is_watching = False
        """Whether the latest call is one whose printing is noted."""
        self._client, self._records = client, records
        self._functions: dict[int, Callable[..., object]] = {}
        self._refs: dict[int, int] = {}
        self._unoffered: list[int] = []
        self._setup: m.Watch | None = None
        self._sees_changes = False
        self._stdout: object = None
        """`sys.stdout` when the running check began. None between checks."""

    @contextmanager
    def checking(self, setup: m.Watch | None, sees_changes: bool) -> Iterator[None]:
        """The context of a check's function on one case, whose calls all get the `setup`."""
        self.steps = []
        self._setup, self._sees_changes, self._stdout = setup, sees_changes, sys.stdout
        try:
            yield
        finally:
            self._setup, self._sees_changes, self._stdout = None, False, None

    @property
    def is_checking(self) -> bool:
        return self._stdout is not None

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
            if dumped := portable.dump(self._functions[ref], is_public):
                self._client.ask(m.Lend(ref, dumped))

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
        """The result of a call, or with `echo` its arguments afterwards."""
        is_captured = self.is_checking and sys.stdout is not self._stdout
        if echo or not (self._setup or self._sees_changes or is_captured):
            step.watch = self._setup
            step.result = self._send(owner, name, step, echo)
            return step.result
        done = self.run(owner, name, step, m.Watch())
        if is_captured:
            sys.stdout.write(done.printed)
        return done.result

    def run(self, owner: int, name: str | None, step: Step, watch: m.Watch) -> Run:
        """All that a call does. What `watch` leaves open comes from the case."""
        if setup := self._setup:
            typed = setup.typed if watch.typed is None else watch.typed
            files = {**setup.files, **(watch.files or {})} if setup.files else watch.files
            watch = m.Watch(typed, files)
        step.watch = watch
        match self._send(owner, name, step, echo=False):
            case (
                result,
                (tuple(args), dict(kwargs)),
                str() | None as printed,
                list(prompts),
                dict(written),
            ) if (
                (len(args), kwargs.keys()) == (len(step.args), step.kwargs.keys())
                and all(isinstance(text, str) for text in [*prompts, *written])
                and all(isinstance(content, bytes) for content in written.values())
            ):
                step.result = result
            case _:
                raise garbled()
        if self._sees_changes:
            step.args = tuple(map(_change, step.args, args))
            step.kwargs = {key: _change(old, kwargs[key]) for key, old in step.kwargs.items()}
        texts = {path: as_text(content) for path, content in written.items()}
        return Run(step.result, args, prompts, texts, printed)

    def _send(self, owner: int, name: str | None, step: Step, echo: bool) -> Any:
        self.steps.append(step)
        call = pack_call(owner, name, step.args, step.kwargs, self._refer)
        call.echo, call.watch = echo, step.watch
        self.is_watching = step.watch is not None
        return self.ask(call)

    @property
    def notebook(self) -> "Remote":
        """The notebook's module, as an argument for `operate`."""
        return Remote(self, m.NOTEBOOK, "module")

    def operate(self, operation: str, *args: object) -> Any:
        """The result of one of `kernel.inspection`'s operations. No counterexample shows it."""
        return self.ask(pack_call(m.OPERATIONS, operation, args, {}, self._refer))

    def pack(self, value: object) -> m.Packed:
        return pack(value, self._refer)

    def _remote(self, ref: int, type_name: str) -> "Remote":
        self.references += 1
        return _remote_class(type_name)(self, ref, type_name)

    def _refer(self, value: object) -> int:
        if isinstance(value, Function):
            value = value._itself()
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
            result = self._functions[call.owner](*args, **kwargs)
            if isinstance(result, Run):
                return m.Returned(self.pack(result.result), result.printed)
            return m.Returned(self.pack(result))
        except Exception as error:
            return m.Raised([kind.__name__ for kind in type(error).__mro__], clip(str(error)))
        finally:
            self.steps = steps


def _change(value: Any, new: Any) -> Any:
    """Give an argument the `new` content that a call left in its copy. Returns it as it was."""
    if not is_changed(value, new):
        return value
    before = copy.copy(value)
    if isinstance(value, list | bytearray) or (
        isinstance(value, np.ndarray) and value.flags.writeable
    ):
        value[:] = new
    elif isinstance(value, dict | set):
        value.clear()
        value.update(new)
    elif isinstance(value, tuple) and len(value) == len(new):
        return tuple(map(_change, value, new))
    elif hasattr(value, "iloc"):
        value.__init__(new)
    return before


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
    _name: str | None = None
    """Its global name in the notebook, where that is known."""

    def __init__(self, proxy: NotebookProxy, ref: int, type_name: str) -> None:
        vars(self).update(_proxy=proxy, _ref=ref, _type_name=type_name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and not hasattr(operator, name) and name != "__name__":
            raise AttributeError(name)
        value = self._proxy.ask(m.Get(self._ref, name))
        if isinstance(value, Remote):
            vars(value)["_origin"] = (self, name)
        else:
            self._proxy.steps.append(Step(self, (), {}, value, name))
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._proxy.call(self._ref, None, Step(self, args, kwargs))

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any], watch: m.Watch) -> Run:
        return self._proxy.run(self._ref, None, Step(self, args, kwargs), watch)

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

    def _data(self) -> Any:
        if "_items" in vars(self):
            return vars(self)["_items"]
        data = self._proxy.operate("data", self)
        if isinstance(data, list):
            vars(self)["_items"] = data  # an iterator gives them only once
        return self if isinstance(data, Remote) else data

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        data = self._data()
        return self._refuse() if data is self else np.asarray(data, dtype)

    def __float__(self) -> float:
        return float(self.__array__().item())

    __bool__ = __eq__ = __ne__ = _refuse
    __hash__ = Opaque.__hash__

    def __repr__(self) -> str:
        # Once the check has ended, its copy of the notebook may be gone.
        return str(self._apply("repr")) if self._proxy.is_checking else f"<{self._type_name}>"

    def __format__(self, spec: str) -> str:
        return str(self._apply("format", spec)) if spec else str(self)

    def __instancecheck__(self, value: object) -> bool:
        step = Step("isinstance", (value, self), {})
        return (
            isinstance(value, Remote) and self._proxy.call(m.OPERATIONS, "isinstance", step) is True
        )

    def __subclasscheck__(self, kind: object) -> bool:
        step = Step("issubclass", (kind, self), {})
        is_theirs = isinstance(kind, Remote | Function)
        return is_theirs and self._proxy.call(m.OPERATIONS, "issubclass", step) is True


@lru_cache
def _remote_class(type_name: str) -> type[Remote]:
    """A class of the student's name, so that `type(value).__name__` tells the truth."""
    return type(type_name if type_name.isidentifier() else "object", (Remote,), {})


class Function:
    """The exercise's own function or class. Its results are held to the signature."""

    def __init__(
        self,
        proxy: NotebookProxy,
        signature: Signature,
        scale: float,
        finite: bool,
        columns: tuple[str, ...] = (),
    ) -> None:
        self._columns = columns
        self._proxy = proxy
        self._signature = signature
        self._scale = scale
        self._finite = finite

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        step = self._step(args, kwargs)
        result = self._proxy.call(m.NOTEBOOK, self._signature.name, step)
        return self._signature.conform(result, args, self._scale, self._finite)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any], watch: m.Watch) -> Run:
        step = self._step(args, kwargs)
        done = self._proxy.run(m.NOTEBOOK, self._signature.name, step, watch)
        result = self._signature.conform(done.result, args, self._scale, self._finite)
        return replace(done, result=result)

    def _step(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step:
        if self._columns:
            args = self._signature.with_columns(self._columns, args)
        return Step(self._signature.name, tuple(map(replayable, args)), kwargs)

    def _itself(self) -> Any:
        """The function or class as one of the student's objects."""
        value = self._proxy.ask(m.Get(m.NOTEBOOK, self._signature.name))
        if isinstance(value, Remote):
            vars(value)["_name"] = self._signature.name
        return value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__name__":
            raise AttributeError(name)
        return getattr(self._itself(), name)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._itself())

    def __subclasscheck__(self, kind: Any) -> bool:
        return issubclass(kind, self._itself())

    def _arguments_after(self, *args: Any) -> tuple[Any, ...]:
        step = self._step(args, {})
        after, _ = self._proxy.call(m.NOTEBOOK, self._signature.name, step, echo=True)
        pairs = zip(self._signature.parameters or (), after, strict=False)
        return tuple(np.ravel(arg) if name in self._columns else arg for name, arg in pairs)
