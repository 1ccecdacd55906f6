"""Writing values as code that builds them again."""

from typing import Any

from grader.values.registry import type_of


class LiteralWriter:
    """Writes literals, and collects the import statements that they need."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.definitions: set[str] = set()
        """The statements that make the classes which the literals use."""

    def write(self, value: Any, indent: int = 0) -> str:
        """Code for `value`. `indent` is the column in which it will start."""
        entry = type_of(value)
        if entry.imports:
            self.imports.add(entry.imports)
        return entry.literal(self, value, indent)
