"""Reports as YAML, and the JSON Schema that describes them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
import yaml

from grader.report.model import Report


def to_yaml(report: Report) -> bytes:
    """From events, which is several times faster than `yaml.dump`."""
    events = [
        yaml.StreamStartEvent(),
        yaml.DocumentStartEvent(),
        *_events(msgspec.to_builtins(report)),
        yaml.DocumentEndEvent(),
        yaml.StreamEndEvent(),
    ]
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True, width=100)
    return text.encode()


def _events(data: Any) -> Iterator[yaml.Event]:
    if isinstance(data, dict):
        yield yaml.MappingStartEvent(None, None, True)
        for key, value in data.items():
            yield _scalar(key)
            yield from _events(value)
        yield yaml.MappingEndEvent()
    elif isinstance(data, list):
        yield yaml.SequenceStartEvent(None, None, True)
        for item in data:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar(data)


@lru_cache(maxsize=1024, typed=True)
def _scalar(value: str | float | None) -> yaml.Event:
    """Code and tables stay readable as blocks. Text that looks like a number is quoted."""
    node = yaml.representer.SafeRepresenter().represent_data(value)
    is_plain = node.tag == yaml.resolver.Resolver().resolve(
        yaml.ScalarNode, node.value, (True, False)
    )
    style = "|" if "\n" in node.value else None
    return yaml.ScalarEvent(
        None, node.tag, (is_plain, isinstance(value, str)), node.value, style=style
    )


def from_yaml(data: bytes) -> Report:
    """Raises ValueError unless `data` is a report."""
    try:
        return msgspec.convert(yaml.load(data, yaml.CSafeLoader), Report)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **msgspec.json.schema(Report),
    }
