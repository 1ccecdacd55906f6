"""Requests that show whether a mutant which passed its tests behaves as the solution does."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from grader.protocol import messages as m
from grader.values.codec import pack_call, unpack
from grader.values.registry import type_of
from grader.values.shapes import TOLERANCE, kind_of
from grader.verify.equivalence import ReferenceOutputs, value_of

Call = tuple[str, tuple[Any, ...], dict[str, Any]]
_VARIATIONS = 3
_MAX_SHOWN = 36


@dataclass(frozen=True, eq=False)
class Probe:
    """A look at one variable, or one call of a function."""

    name: str
    label: str
    request: m.Get | m.Call
    is_varied: bool = False
    """Whether the arguments are made up, and so may be ones that the function need not take."""


Replies = Mapping[Probe, m.Reply]


def probes_for(names: Collection[str], calls: Sequence[Call], seed: int) -> list[Probe]:
    """A probe for each variable, for each of the tests' calls, and for calls that are like them."""
    called = {name for name, _, _ in calls}
    probes = [Probe(n, f"`{n}`", m.Get(m.NOTEBOOK, n)) for n in sorted({*names} - called)]
    for call in calls:
        probes += _calling(call, is_varied=False)
    random = Random(seed)
    for name, args, kwargs in [*calls] * _VARIATIONS:
        varied = tuple(_varied(value, random, is_argument=True) for value in args)
        probes += _calling((name, varied, kwargs), is_varied=True)
    return list({repr(probe.request): probe for probe in reversed(probes)}.values())[::-1]


def _calling(call: Call, *, is_varied: bool) -> Iterator[Probe]:
    name, args, kwargs = call
    with suppress(m.WireError):  # an object stays in its process
        request = pack_call(m.NOTEBOOK, name, args, kwargs)
        shown = [*map(_shown, args), *(f"{key}={_shown(value)}" for key, value in kwargs.items())]
        yield Probe(name, f"`{name}({', '.join(shown)})`", request, is_varied)


def _varied(value: Any, random: Random, *, is_argument: bool = False) -> Any:
    """`value` with other numbers of the same sign and type. Zeros, and bits in a list, stay."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "fc":
            return value
        factors = np.random.default_rng(random.getrandbits(32)).uniform(0.5, 1, value.shape)
        return (value * np.round(factors, 1)).astype(value.dtype)
    if type(value) is int and (is_argument or abs(value) > 1):
        return value + random.randint(1, 3) * (-1 if value < 0 else 1)
    if isinstance(value, float):
        return float(f"{value * random.uniform(0.5, 1):.3g}")
    return type_of(value).map_parts(value, lambda part: _varied(part, random))


class Behaviour:
    """The solution's replies to the probes, of which those about `names` bear on the tests."""

    def __init__(self, names: Collection[str], first: Replies, second: Replies) -> None:
        """`first` and `second` come from runs with other random numbers."""
        self._names = names
        self._replies = {
            probe: reply
            for probe, reply in first.items()
            if probe in second and _kind(reply) == _kind(second[probe])
            if not (probe.is_varied and _is_refusal(reply))
        }
        self._random = {p for p, reply in self._replies.items() if not _agree(reply, second[p])}
        """The probes of whose results only the type and the size can be compared."""
        telling = {probe.name for probe, reply in self._replies.items() if _is_telling(reply)}
        self.seen = {*names} & telling - {probe.name for probe in self._random}
        self.unseen = {*names} - self.seen
        """The names, such as a figure's or a class's, in which a change could go unnoticed."""

    @property
    def probes(self) -> list[Probe]:
        return list(self._replies)

    def difference(
        self, replies: Replies, free: Collection[str] = (), *, tested: bool = True
    ) -> str | None:
        """The first way in which `replies` are not the solution's, apart from what is `free`.

        It is about a name that the tests read, or with `tested=False` about another one.
        """
        for probe, ours in self._replies.items():
            if probe not in replies or (probe.name in self._names) != tested:
                continue
            theirs = replies[probe]
            is_alike = probe in self._random and _kind(ours) == _kind(theirs)
            if not (is_alike or _agree(ours, theirs, free)):
                got, wanted = _shown(value_of(theirs)), _shown(value_of(ours))
                if got == wanted:
                    return f"{probe.label} changes"
                verb = "gives" if isinstance(probe.request, m.Call) else "is"
                return f"{probe.label} {verb} {got}, not {wanted}"
        return None


def _kind(reply: m.Reply) -> str:
    return reply.kinds[0] if isinstance(reply, m.Raised) else kind_of(value_of(reply))


def _agree(ours: m.Reply, theirs: m.Reply, free: Collection[str] = ()) -> bool:
    return ours == theirs or ReferenceOutputs([ours], TOLERANCE).agrees([theirs], free)


def _is_refusal(reply: m.Reply) -> bool:
    value = value_of(reply)
    return isinstance(reply, m.Raised) or (isinstance(value, float) and not np.isfinite(value))


def _is_telling(reply: m.Reply) -> bool:
    """Whether the reply is plain data throughout. None hides what a function did."""
    with suppress(m.WireError):
        return isinstance(reply, m.Returned) and unpack(reply.value) is not None
    return False


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic) and value.size <= _MAX_SHOWN:
        return _shown(value.tolist())
    if isinstance(value, float):
        return f"{value:.7g}"
    text = repr(value)
    if type(value) is list and len(value) <= _MAX_SHOWN:
        text = f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, str) or (len(text) <= _MAX_SHOWN and "\n" not in text):
        return text[1:-1] if text.startswith("'<raised") else text[: 2 * _MAX_SHOWN]
    return f"<{kind_of(value)}>"
