"""Helpers that find out what root may do here, and that run a command with less."""

import os
import shlex
import subprocess
import sys


def may_mount():
    is_root = sys.platform == "linux" and os.geteuid() == 0
    return is_root and subprocess.run(["unshare", "--mount", "true"]).returncode == 0


def dropping(capability):
    """The start of a command line that takes a capability from root. Others do not have it."""
    drop = ["setpriv", f"--bounding-set=-{capability}", f"--inh-caps=-{capability}"]
    return drop if os.geteuid() == 0 else []


def without(capability, folder, python=sys.executable):
    """A script in `folder` that runs `python` without a capability."""
    script = folder / "python"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([*dropping(capability), python])} "$@"')
    script.chmod(0o755)
    return script
