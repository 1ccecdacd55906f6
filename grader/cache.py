"""The cache folder, for what libraries would otherwise rebuild or leave in the working folder."""

from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(library: str) -> Path:
    return user_cache_path("grade", appauthor=False) / library
