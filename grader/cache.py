"""Where libraries keep what they would otherwise rebuild, or leave in the working folder."""

import os
from pathlib import Path


def cache_folder(library: str) -> Path:
    # Unlike Path.home(), expanduser does not raise for a container's user that has no home.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(cache, "grade", library)
