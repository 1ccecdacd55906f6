"""What a file's name says about it."""

import re
import unicodedata
from collections.abc import Sequence
from posixpath import basename, splitext

_NOTEBOOK = re.compile(r"\.ipynb( ?\(\d+\))?(\.ipynb|\.json|\.txt)?$", re.IGNORECASE)
_COPY = re.compile(r"^copy of |( ?\(\d+\)|[ _-]+(copy ?\d*|old|new|final|backup|v\d+))+$")
_CLUTTER = {
    "__macosx",
    "__pycache__",
    "desktop.ini",
    "index.html",
    "node_modules",
    "site-packages",
    "thumbs.db",
}


def is_notebook(path: str) -> bool:
    return bool(_NOTEBOOK.search(path))


def may_be_export(path: str) -> bool:
    """Whether a file could be a script export or a renamed notebook. Only its content tells."""
    return not is_notebook(path) and suffix(path) in (".py", ".json", ".txt", "")


def is_export_of(path: str, notebook: str) -> bool:
    """Whether a file is named like the `.py` export of `notebook`. Colab's has `_` for a space."""
    if suffix(path) != ".py":
        return False
    own, wanted = (re.sub(r"\W", "_", original_stem(folded(name))) for name in (path, notebook))
    return own == wanted


def is_part(path: str, notebooks: Sequence[str]) -> bool:
    """Whether a file may answer one of an assignment's `notebooks`."""
    return is_notebook(path) or any(is_export_of(path, notebook) for notebook in notebooks)


def is_zip(path: str) -> bool:
    return suffix(path) == ".zip"


def is_clutter(name: str) -> bool:
    """Whether tools left it behind: checkpoints, `.git`, `._*` and the like."""
    return (name.startswith(".") and name != "..") or name.lower() in _CLUTTER


def suffix(path: str) -> str:
    return splitext(path)[1].lower()


def stem(path: str) -> str:
    name = basename(path)
    return _NOTEBOOK.sub("", name) if is_notebook(name) else splitext(name)[0]


def original_stem(path: str) -> str:
    """The stem, which is the same for `hw1.ipynb`, `HW1 (2).ipynb` and `hw1-Copy1.ipynb`."""
    return _COPY.sub("", stem(path).lower())


def folded(name: str) -> str:
    """A key that is equal for names that are one file on macOS or Windows."""
    return unicodedata.normalize("NFC", name).casefold()


def printable(name: str) -> str:
    """`name` without control characters, and without bytes that were not UTF-8."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "_", name)


def some(names: Sequence[str], shown: int = 3) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
