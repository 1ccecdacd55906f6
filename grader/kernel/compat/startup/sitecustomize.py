"""The start of every interpreter that runs a notebook's code, a pool's workers included.

The launcher puts this folder on PYTHONPATH, so Python imports this module by itself.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location


def _load(spec: ModuleSpec | None) -> None:
    if spec and spec.loader:
        sys.modules[spec.name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    _load(PathFinder.find_spec("sitecustomize"))  # Homebrew's Python relies on its own
    libraries = os.environ.get("GRADE_LIBRARIES", "").split(os.pathsep)
    sys.path += [folder for folder in libraries if folder and folder not in sys.path]
    # The folder above the package may be a checkout, which a notebook cannot list.
    package = here.rsplit(os.sep, 3)[0]
    _load(spec_from_file_location("grader", os.path.join(package, "__init__.py")))

    from grader.kernel import compat

    compat.install()


_start()
