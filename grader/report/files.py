"""Reports as YAML, and the JSON Schema that describes them."""

from typing import Any

import msgspec
import yaml

from grader.report.model import Report


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """Code and tables stay readable as blocks."""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _text)


def to_yaml(report: Report) -> bytes:
    text: bytes = yaml.dump(
        msgspec.to_builtins(report),
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        width=100,
        encoding="utf-8",
    )
    return text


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
