"""Text that a student's code had a hand in, made safe to show and the same on every run."""

import re

_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
_SCRATCH = re.compile(r"[^\s'\"]{0,200}[/\\]grade-\w{8}[/\\]tmp\w{8}")
# Terminal escapes, line breaks other than \n, and marks that reorder the text around them.
_CONTROL = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def plain(text: str, length: int = 6000) -> str:
    if len(text) > length:
        text = text[:length] + " ..."
    text = _SCRATCH.sub(".", _ADDRESS.sub("0x...", text.replace("\t", "    ")))
    return _CONTROL.sub("\ufffd", text)
