"""Reports as YAML, and the JSON Schema that describes them."""

from typing import Any

import msgspec
import yaml

from grader.report.model import Report


class _Dumper(yaml.CSafeDumper):
    """Writes text of several lines as a block, so that code and tables stay readable."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def to_yaml(report: Report) -> bytes:
    fields = msgspec.to_builtins(report)
    return yaml.dump(fields, None, _Dumper, allow_unicode=True, width=100, sort_keys=False).encode()


def from_yaml(data: bytes) -> Report:
    """The report in `data`. Raises ValueError if it is not one."""
    try:
        return msgspec.convert(yaml.load(data, yaml.CSafeLoader), Report)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def schema() -> dict[str, Any]:
    found = msgspec.json.schema(Report)
    for definition in found["$defs"].values():
        for field in definition.get("properties", {}).values():
            # Versions of msgspec differ in where they put null.
            field.get("anyOf", []).sort(key=lambda option: option == {"type": "null"})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **found}
