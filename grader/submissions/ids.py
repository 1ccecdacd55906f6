"""Student ids that are safe as file names, and unique whatever the letter case."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from posixpath import basename

from grader.submissions.handin import HandIn
from grader.submissions.names import folded, printable

_MAX_BYTES = 100
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


def safe_id(wanted: str) -> str:
    """`wanted` itself where it is safe. A changed one is marked, so it cannot be another's."""
    wanted = unicodedata.normalize("NFC", wanted)
    safe = re.sub(r'[<>:"/\\|?*]|^[ .=+@-]|[ .]$', "_", printable(wanted))
    safe = safe.encode()[:_MAX_BYTES].decode(errors="ignore")
    if not safe or _RESERVED_ON_WINDOWS.match(safe):
        safe = f"_{safe}"
    return safe if safe == wanted else _marked(safe, wanted)


def unique_ids(hand_ins: Sequence[HandIn]) -> list[str]:
    """An id for each hand-in. Namesakes all get a suffix, so that none inherits another's marks.

    A suffix comes from the student's own path, so it does not depend on who else handed in.
    """
    plain = [safe_id(hand_in.student) for hand_in in hand_ins]
    marks = [
        (basename(a.origin) or f"{a.lms} {a.student}", a.origin, f"{a.origin} {position}")
        for position, a in enumerate(hand_ins)
    ]
    ids = plain
    for level in range(3):
        counts = Counter(map(folded, ids))
        ids = [
            _marked(base, mark[level]) if counts[folded(current)] > 1 else current
            for current, base, mark in zip(ids, plain, marks, strict=True)
        ]
    return ids


def _marked(name: str, source: str) -> str:
    return f"{name}~{hashlib.sha256(source.encode(errors='surrogatepass')).hexdigest()[:8]}"
