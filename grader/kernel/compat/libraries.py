"""Changes to single libraries, each made just after that library is imported."""

from __future__ import annotations

import sys

from grader.kernel.compat import paths

TYPE_CHECKING = False  # importing `typing` would slow every worker's start
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def _ipc() -> Any:
    from grader.kernel.compat import ipc

    return ipc


def _start_methods(context: Any) -> None:
    """Spawn in place of `forkserver`, Python 3.14's default, which listens on a socket."""
    spawn = context._concrete_contexts["forkserver"] = context._concrete_contexts["spawn"]
    if context._default_context._default_context._name == "forkserver":
        context._default_context._default_context = spawn


def _subprocess(subprocess: Any) -> None:
    original = subprocess.Popen.__init__

    def start(self: object, args: Any, *rest: Any, **kwargs: Any) -> None:
        if "cwd" in kwargs:
            kwargs["cwd"] = paths.redirect(kwargs["cwd"])
        original(self, paths.redirect_command(args), *rest, **kwargs)

    subprocess.Popen.__init__ = start


def _numba_cache(caching: Any) -> None:
    """Ignore `cache=True`: numba finds no file for a cell, and the cache would never be read."""
    caching.Cache.__new__ = lambda *args, **kwargs: caching.NullCache()


def _torch(torch: Any) -> None:
    torch.default_generator.manual_seed(0)
    torch.set_num_threads = lambda count: None  # OpenMP's threads would hang every fork
    if sys.platform == "win32":
        return
    paths.replace(torch, "save", paths.with_two_paths)
    # A DataLoader's workers send copies of tensors, as compiled code would open the real /dev/shm.
    torch.UntypedStorage._new_shared = classmethod(
        lambda cls, size, *, device="cpu": cls(size, device=device)
    )
    reducers = sys.modules["multiprocessing.reduction"].ForkingPickler._extra_reducers
    for kind, reducer in list(reducers.items()):
        if getattr(reducer, "__module__", "").startswith("torch."):
            del reducers[kind]


_PATCHES: dict[str, Callable[[Any], None]] = {"numba.core.caching": _numba_cache, "torch": _torch}
if sys.platform != "win32":
    _PATCHES |= {
        "subprocess": _subprocess,
        "_sqlite3": lambda module: paths.replace(module, "connect", paths.with_path),
    }
if sys.platform == "linux":
    _PATCHES |= {
        "_multiprocessing": lambda module: _ipc().patch_semaphores(module),
        "_posixshmem": lambda module: _ipc().patch_shared_memory(module),
        "multiprocessing.connection": lambda module: _ipc().patch_listeners(module),
        "multiprocessing.context": _start_methods,
    }


def install() -> None:
    sys.meta_path.insert(0, _PatchingFinder())
    for name in _PATCHES.keys() & sys.modules.keys():  # a .pth file may have imported it
        _PATCHES[name](sys.modules[name])


class _PatchingFinder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _PATCHES:
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                spec.loader = spec.loader and _PatchingLoader(spec)  # type: ignore[assignment]
                return spec
        return None


class _PatchingLoader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        try:  # noqa: SIM105
            _PATCHES[self._spec.name](module)
        except (AttributeError, KeyError):
            pass  # another version, or a student's module of that name, is left as it is
