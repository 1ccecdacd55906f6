"""Hands in to a service. It needs none of the service's own libraries."""

import re
import secrets
import time
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from typing import TypeVar
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import msgspec

from grader.errors import GraderError, UsageError
from grader.report.model import Report
from grader.service.protocol import UPLOAD_FIELD, Offer, Problem, Progress, too_large
from grader.submissions.names import printable

T = TypeVar("T")
_LINK = re.compile(
    r"(?P<root>https?://[!-~]+?/s/[\w-]{16,})(?P<assignment>/[^/?#\s]+)?\S*", re.ASCII
)
_RETRIES = 30


class Unreachable(GraderError):
    """No answer came from the service itself."""


class Client:
    def __init__(self, link: str) -> None:
        if not (parts := _LINK.fullmatch(link.strip())):
            raise UsageError("--to takes your whole private link, as in https://HOST/s/TOKEN.")
        self._root = parts["root"]
        self._start = self._root + quote(parts["assignment"] or "", safe="/%")

    def hand_in(self, path: Path, assignment: str | None) -> tuple[str, Progress]:
        """The assignment's name, and the receipt."""
        if not path.is_file():
            raise UsageError(f"{path} is not a file. Name your notebook, or a zip that holds it.")
        try:
            offer = _choose(_ask(self._start, list[Offer]), assignment, path)
        except Unreachable as error:
            raise UsageError(f"{error} Check the link. Nothing was handed in.") from None
        if offer.refusal:
            raise UsageError(printable(offer.refusal))
        if path.stat().st_size > offer.max_bytes:
            raise UsageError(str(too_large(offer.max_bytes)))
        try:
            return offer.name, _ask(self._attempts(offer.name), Progress, path)
        except Unreachable as error:
            raise GraderError(f"{error} Open your link to see whether it arrived.") from None

    def report(self, assignment: str, number: int) -> Report:
        """Waits for it, also while the service restarts."""
        failures = 0
        while True:
            try:
                if report := _ask(f"{self._attempts(assignment)}/{number}", Progress).report:
                    return report
                failures = 0
            except Unreachable as error:
                if (failures := failures + 1) == _RETRIES:
                    raise GraderError(f"{error} It is handed in: open your link later.") from None
                time.sleep(2)

    def _attempts(self, assignment: str) -> str:
        return f"{self._root}/{quote(assignment, safe='')}/attempts"


def _choose(offers: Sequence[Offer], assignment: str | None, path: Path) -> Offer:
    """A wrong guess would use up an attempt, so only an exact name decides."""
    named = [offer for offer in offers if offer.name == (assignment or path.stem)]
    if named or (len(offers) == 1 and assignment is None):
        return (named or offers)[0]
    names = printable(", ".join(offer.name for offer in offers))
    raise UsageError(f"Say which assignment this is, with --assignment: {names}.")


def _ask(url: str, answer: type[T], upload: Path | None = None) -> T:
    request = Request(url, headers={"Accept": "application/json"})
    if upload:
        boundary = secrets.token_hex(16)
        name = re.sub(r'["\\]', "_", printable(upload.name))
        part = f'Content-Disposition: form-data; name="{UPLOAD_FIELD}"; filename="{name}"'
        head, tail = f"--{boundary}\r\n{part}\r\n\r\n", f"\r\n--{boundary}--\r\n"
        request.data = head.encode() + upload.read_bytes() + tail.encode()
        request.add_header("Content-Type", f"multipart/form-data; boundary={boundary}")
    try:
        with urlopen(request, timeout=120) as response:
            return msgspec.json.decode(response.read(), type=answer)
    except HTTPError as error:
        with error:
            raise _refusal(error) from None
    except (OSError, HTTPException) as error:
        raise Unreachable(f"The service did not answer ({error}).") from None
    except ValueError:
        raise Unreachable("What answered is not a `grade` service.") from None


def _refusal(error: HTTPError) -> Exception:
    try:
        problem = msgspec.json.decode(error.read(), type=Problem)
    except ValueError:  # from a proxy
        return Unreachable(f"The server answered {error.code} {printable(error.reason)}.")
    return (UsageError if error.code < 500 else GraderError)(printable(problem.error))
