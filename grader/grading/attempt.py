"""One check on one case."""

import operator
import warnings
from collections.abc import Iterator
from typing import Any

from grader.assignment.exercise import Check
from grader.assignment.signature import Signature
from grader.grading.plan import Case, own_copy
from grader.grading.proxy import Conversation, Function, Step
from grader.protocol import messages as m
from grader.sandbox.process import expect
from grader.values.compare import input_scale

HASTY_SHARE = 0.1
"""Of an exercise's time, for calls that are made ahead and that no check may want."""
_NOTHING = object()
# Checks skip a case with `assume`, which Hypothesis expects only under its own `@given`.
warnings.filterwarnings("ignore", "Using `(assume|reject)` outside a property-based test")


class SharedCall:
    """The reply to a case's obvious call, fetched and decoded once for all its checks."""

    def __init__(self, reply: m.FromStudent | None = None) -> None:
        self.reply = reply
        self.result: Any = _NOTHING
        self.is_spent = False


class _Sharing(Function):
    """A check's first obvious call is answered from the shared reply. Later ones are real."""

    def __init__(
        self, conversation: Conversation, signature: Signature, case: Case, shared: SharedCall
    ) -> None:
        super().__init__(conversation, signature, case.scale)
        self._case = case
        self._shared: SharedCall | None = shared

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        shared, conversation = self._shared, self._conversation
        call = self._case.call
        if (
            shared is None
            or shared.is_spent
            or not call
            or kwargs
            or not self._is_obvious(args, call)
        ):
            return super().__call__(*args, **kwargs)
        self._shared = None
        conversation.steps.append(step := Step(self._signature.name, args, kwargs))
        if shared.result is _NOTHING:
            references = conversation.references
            shared.reply = shared.reply or conversation.link.ask(call, conversation.call_back)
            step.result = conversation.value(shared.reply)
            result = self._signature.conform(step.result, args, self._scale)
            if conversation.references > references:
                shared.is_spent = True  # an object has state, so each check needs its own
                return result
            shared.result = result
        step.result = shared.result
        return own_copy(shared.result)

    def _is_obvious(self, args: tuple[Any, ...], call: m.Call) -> bool:
        values, names = self._case.values, self._signature.parameters or ()
        if len(args) != len(names):
            return False
        if all(map(operator.is_, args, map(values.get, names))):
            return True
        return self._conversation.pack(args) == call.arguments


def attempt(
    conversation: Conversation,
    signature: Signature,
    check: Check,
    case: Case,
    shared: SharedCall,
) -> Any:
    """Run the check's function, and give what it returns. Its calls are left in the steps."""
    conversation.steps = []
    input_scale.set(case.scale)
    if signature.parameters is not None:
        answer = _Sharing(conversation, signature, case, shared)
    else:
        value = conversation.ask(m.Get(m.NOTEBOOK, signature.name))
        answer = signature.conform(value, (), case.scale)
    return check.function(answer, **case.arguments(check))


def one_by_one(conversation: Conversation, cases: list[Case]) -> Iterator[tuple[Case, SharedCall]]:
    """Each case, with an obvious call that is made only if a check makes it."""
    return ((case, SharedCall()) for case in cases)


def prefetched(conversation: Conversation, cases: list[Case]) -> Iterator[tuple[Case, SharedCall]]:
    """Each case with its obvious call, many of which are made in one round trip."""
    while cases:
        batch = _batch(conversation, cases)
        yield from zip(cases, batch, strict=False)
        cases = cases[len(batch) :]


def _batch(conversation: Conversation, cases: list[Case]) -> list[SharedCall]:
    calls: list[m.Call] = []
    size = 0
    for case in cases[: m.MAX_BATCH]:
        if case.call is None or size > 1 << 20:
            break
        calls.append(case.call)
        size += len(case.call.arguments.blob) + len(case.call.arguments.tree)
    if not calls:
        return [SharedCall()]
    replies = expect(
        m.Results, conversation.link.ask(m.Batch(calls), conversation.call_back)
    ).replies
    return [SharedCall(reply) for reply in replies[: len(calls)]] or [SharedCall()]
