"""Real installs that need no network: each library is a wheel that points to the one at hand."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata

from grader.release.files import zip_of


def offline_index(folder):
    """The environment variables under which pip finds those wheels, and nothing else."""
    folder.mkdir(parents=True)
    for name in {re.match(r"[\w-]+", line)[0] for line in metadata.requires("grade")} - {"grade"}:
        try:
            version = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue  # it is for another system, or an extra
        stem = f"{name.replace('-', '_')}-{version}"
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        files = {
            "borrowed.pth": sysconfig.get_path("purelib"),
            f"{stem}.dist-info/METADATA": about,
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
            f"{stem}.dist-info/RECORD": "",
        }
        wheel = zip_of({path: text.encode() for path, text in files.items()})
        (folder / f"{stem}-py3-none-any.whl").write_bytes(wheel)
    return {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(folder),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }


def install(folder, wheel):
    """The Python of a new environment, into which pip has installed `wheel`."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    command = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", wheel]
    subprocess.run(command, env=offline_index(folder / "index"), check=True)
    return python
