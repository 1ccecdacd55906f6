"""Makes a confined process feel like an ordinary, repeatable Jupyter session."""

import builtins
import os
import random
import sys
import tempfile
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import numpy as np
import numpy.random.bit_generator

import grader
from grader.kernel import otter_stub
from grader.kernel.compat import paths
from grader.kernel.keyboard import keyboard
from grader.protocol.messages import NUMPY_RANDOM, OTHER_RANDOM, Start

_PRIVATE_PACKAGES = ("reference", "exercises")
_entropy = random.Random(0)


def prepare(start: Start) -> None:
    scratch, folder = Path(start.scratch), Path(start.folder)
    if start.policy.sandbox != "none":
        paths.activate(start.scratch, start.policy.real_paths)
    os.chdir(folder)
    for variable in ("HOME", "USERPROFILE", "TMPDIR", "TEMP"):
        os.environ[variable] = str(scratch)
    tempfile.tempdir = str(scratch)
    # As in Jupyter, the student's modules come after the standard library and before the rest.
    installed = next((k for k, entry in enumerate(sys.path) if entry.endswith("-packages")), 0)
    sys.path.insert(installed, "")
    sys.meta_path.insert(0, _OwnCopyOnly(folder))
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    otter_stub.install()
    builtins.input = keyboard.input
    vars(grader).update(check=_nothing, check_notebook=_nothing)

    random.seed(0)
    np.random.seed(0)
    vars(numpy.random.bit_generator)["randbits"] = _random_bits


def _random_bits(count: int) -> int:
    """The entropy of an unseeded generator, such as `default_rng()`."""
    # Given `random_state=0`, scikit-learn and SciPy ask for entropy and then discard it.
    is_discarded = sys._getframe(1).f_code.co_name == "check_random_state"
    return 0 if is_discarded else _entropy.getrandbits(count)


def random_states() -> dict[str, object]:
    """The state of each global generator."""
    _, key, *position = np.random.get_state()
    numpy_state = (np.asarray(key).tobytes(), position)
    return {NUMPY_RANDOM: numpy_state, OTHER_RANDOM: (random.getstate(), _entropy.getstate())}


class _OwnCopyOnly:
    """An import hook that refuses the installed solutions and checks, even unconfined."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = str(scratch)

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if fullname not in _PRIVATE_PACKAGES:
            return None
        if spec := PathFinder.find_spec(fullname, [self.scratch]):
            return spec
        raise ImportError(f"`{fullname}` cannot be imported in a notebook that is graded")


def _nothing(*args: object, **kwargs: object) -> None:
    pass
