"""A notebook's pictures as data URLs, so that a page is one file and loads nothing."""

import base64
import posixpath
import re
from collections.abc import Mapping
from html import escape
from html.parser import HTMLParser
from urllib.parse import quote, unquote

from grader.notebook.model import Json, text_of

_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_IMAGE_TAG = re.compile(r"""(?i)<img\b(?:"[^"]*+"|'[^']*+'|[^<>])*+>""")


def pictures_beside(notebook: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The pictures among a submission's `files`, by path from the notebook's folder."""
    folder = posixpath.dirname(f"/{notebook}")
    return {
        posixpath.relpath(f"/{path}", folder): data
        for path, data in files.items()
        if posixpath.splitext(path)[1].lower() in _TYPES
    }


def bundle_url(bundle: Json) -> str | None:
    """The data URL of the picture in a MIME bundle, if it holds one."""
    for mime in _TYPES.values():
        content = text_of(bundle.get(mime)).strip()
        if content.startswith("<"):
            return f"data:{mime},{quote(content, safe=' =/:;,')}"
        if content:
            return f"data:{mime};base64,{re.sub(r'[^A-Za-z0-9+/=]', '', content)}"
    return None


def embed_pictures(html: str, attached: Mapping[str, str], files: Mapping[str, bytes]) -> str:
    """`html` with a data URL in each <img>, or else a note that the picture is missing.

    `attached` has the data URL of each `attachment:NAME`, and `files` is from `pictures_beside`.
    """

    def embed(tag: re.Match[str]) -> str:
        attributes = _Tag(tag[0]).attributes
        source = attributes.get("src", "").strip()
        if source.startswith("data:"):
            return tag[0]
        url = attached.get(source) or attached.get(unquote(source)) or _file_url(source, files)
        if url is None:
            return f"<em>[Image outside the notebook: {escape(unquote(source))}]</em>"
        pairs = (f'{key}="{escape(value)}"' for key, value in {**attributes, "src": url}.items())
        return f"<img {' '.join(pairs)}>"

    return _IMAGE_TAG.sub(embed, html)


def _file_url(source: str, files: Mapping[str, bytes]) -> str | None:
    if re.match(r"(?i)https?:|attachment:|//", source):
        return None
    wanted = posixpath.normpath(unquote(re.sub(r"[?#].*", "", source)).replace("\\", "/"))
    # Windows and macOS ignore case, and an upload of loose files loses their folders.
    alike = [path for path in files if path.casefold() == wanted.casefold()] or [
        path for path in files if _file_name(path) == _file_name(wanted)
    ]
    if wanted not in files and len(alike) != 1:
        return None
    path = wanted if wanted in files else alike[0]
    mime = _TYPES[posixpath.splitext(path)[1].lower()]
    return f"data:{mime};base64,{base64.b64encode(files[path]).decode()}"


def _file_name(path: str) -> str:
    return posixpath.basename(path).casefold()


class _Tag(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.attributes: dict[str, str] = {}
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.attributes = {key: value or "" for key, value in attrs}
