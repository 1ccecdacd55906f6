"""The client behind `grade submit`. It needs none of the service's own libraries."""

import re
import ssl
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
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
        """Upload the file at `path`, and return the assignment's name and the receipt."""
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

    def wait(self, assignment: str, number: int) -> tuple[Report, list[str]]:
        """Wait for an attempt's report and the remarks on it, also while the service restarts."""
        failures = 0
        while True:
            try:
                progress = _ask(f"{self._attempts(assignment)}/{number}", Progress)
                if progress.report:
                    return progress.report, progress.remarks
                failures = 0
            except Unreachable as error:
                if (failures := failures + 1) == _RETRIES:
                    raise GraderError(f"{error} It is handed in: open your link later.") from None
                time.sleep(2)

    def _attempts(self, assignment: str) -> str:
        return f"{self._root}/{quote(assignment, safe='')}/attempts"


def _choose(offers: Sequence[Offer], assignment: str | None, path: Path) -> Offer:
    """The assignment meant. Only an exact name decides, as a wrong guess costs an attempt."""
    named = [offer for offer in offers if offer.name == (assignment or path.stem)]
    if named or (len(offers) == 1 and assignment is None):
        return (named or offers)[0]
    names = printable(", ".join(offer.name for offer in offers))
    raise UsageError(f"Say which assignment this is, with --assignment: {names}.")


def _ask(url: str, answer: type[T], upload: Path | None = None) -> T:
    """GET `url`, or POST `upload` to it, and decode the answer."""
    files = {UPLOAD_FIELD: (printable(upload.name), upload.read_bytes())} if upload else None
    try:
        response = httpx.request(
            "POST" if upload else "GET",
            url,
            files=files,
            headers={"Accept": "application/json"},
            timeout=120,
            follow_redirects=True,
            verify=_tls_context(),
            proxy=_proxy_for(url),
            trust_env=False,
        )
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise Unreachable(f"The service did not answer ({error}).") from None
    if not response.is_success:
        raise _refusal(response)
    try:
        return msgspec.json.decode(response.content, type=answer)
    except ValueError:
        raise Unreachable("What answered is not a `grade` service.") from None


@cache  # reading the certificates costs far more than a request
def _tls_context() -> ssl.SSLContext:
    """The TLS settings, with the system's authorities, among which a campus may have its own."""
    return ssl.create_default_context()


def _proxy_for(url: str) -> str | None:
    """The system's HTTP proxy. httpx's own choice fails wherever ALL_PROXY names a SOCKS proxy."""
    parts = urlsplit(url)
    proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _refusal(response: httpx.Response) -> Exception:
    try:
        problem = msgspec.json.decode(response.content, type=Problem)
    except ValueError:  # from a proxy
        reason = printable(response.reason_phrase)
        return Unreachable(f"The server answered {response.status_code} {reason}.")
    return (UsageError if response.status_code < 500 else GraderError)(printable(problem.error))
