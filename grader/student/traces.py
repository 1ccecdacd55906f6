"""Whether an answer has left anything behind that a later answer could pick up."""

import random
import sys
from typing import Any

import numpy as np

_SMALL = 1 << 16


class Snapshot:
    """Sees names, containers, small arrays, imports and random state, but nothing deeper."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names
        self._values = list(names.values())  # held, so that no new value can take an old id
        self._state = self._now()

    def is_current(self) -> bool:
        return self._now() == self._state

    def _now(self) -> object:
        _, key, *position = np.random.get_state()
        chance = random.getstate(), np.asarray(key).tobytes(), position
        return list(map(_outline, self._names.values())), len(sys.modules), chance


def _outline(value: object) -> object:
    if isinstance(value, dict | list | set):
        return id(value), len(value)
    if isinstance(value, np.ndarray) and value.nbytes <= _SMALL:
        return id(value), value.tobytes()
    if isinstance(value, np.random.Generator):
        return id(value), repr(value.bit_generator.state)
    return id(value)
