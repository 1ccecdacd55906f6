"""Virtual environments that borrow this one's libraries, so that no test needs the network."""

import os
import subprocess
import sysconfig
import venv
from pathlib import Path

OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_COMPILE": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


def borrow_libraries(folder):
    """Make `folder` a home for links to every installed package but this project's own."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        is_ours = path.name.split("-")[0] in ("grade", "grader", "exercises", "reference")
        if not is_ours and path.suffix != ".pth" and not (folder / path.name).exists():
            (folder / path.name).symlink_to(path)
    return folder


def install(folder, wheel):
    """The Python of a new environment, into which pip has installed `wheel`."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    borrow_libraries(*folder.glob("lib/*/site-packages"))
    command = [python, "-I", "-m", "pip", "install", "--quiet", wheel]
    subprocess.run(command, env={**os.environ, **OFFLINE}, check=True, capture_output=True)
    return python
