"""The interface of a type of value: how it is encoded, decoded, compared and written."""

import reprlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.values.compare import Comparison
    from grader.values.literals import LiteralWriter

Parts = tuple[Any, ...]


class ValueType:
    """One entry of the registry. The defaults suit a value with a usable `==` and `repr`."""

    classes: type | tuple[type, ...] = ()
    tag: str | None = None
    """The type's name on the wire and in recordings. None where the codec has a node for it."""
    imports: str | None = None
    """The import statement that the type's literals need."""
    stays = False
    """Whether a notebook keeps such a result as an object, until the judge asks for its `data`."""

    def matches(self, value: object) -> bool:
        return isinstance(value, self.classes)

    def data(self, value: Any) -> object:
        """Read the value as the plain data that stands for it in a comparison."""
        return value

    def can_encode(self, value: Any) -> bool:
        """Whether this value can cross by value. If not, it stays in its process."""
        return True

    def encode(self, value: Any) -> Parts:
        """Take the value apart into plainer values."""
        raise NotImplementedError

    def decode(self, *parts: Any) -> object:
        """Rebuild a value from untrusted parts. Any exception means that they are malformed."""
        raise NotImplementedError

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        """Raise Mismatch unless `actual`, which may be anything, stands for `expected`."""
        comparison.exactly(actual, expected, name)

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        """Copy the value with `change` applied to each part that may hold numbers."""
        return value

    def show(self, value: Any) -> str:
        """Describe the value briefly, for a message."""
        return reprlib.repr(value)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        """Write code that builds the value at full precision, for a counterexample."""
        return repr(value)
