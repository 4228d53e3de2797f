"""Keeps the modules that nbprof imported apart from the program's own of the same name, such as a token.py."""

import contextlib
import sys
import types
from collections.abc import Iterator, Set
from importlib.machinery import PathFinder
from types import ModuleType

_IN_THE_INTERPRETER = ("built-in", "frozen")  # found before anything on sys.path


def _origin(name: str) -> str | None:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "origin", None)


def _imported_by_nbprof() -> set[str]:
    """Top-level names. sys.modules is in the order in which imports ended, and Python's own start ends with `site`."""
    names = list(sys.modules)
    start = names.index("site" if "site" in names and not sys.flags.no_site else "__main__")
    return {name for name in names[start + 1 :] if "." not in name} - {"__main__", "nbprof"}


def _take_out(packages: Set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}


def _load_lazy_imports(packages: Set[str]) -> None:
    """Those of the loaded modules that lead into `packages`. Such an import tells its name only in its repr."""
    for module in list(sys.modules.values()) if packages else ():
        for name, value in list(vars(module).items()) if type(module) is ModuleType else ():
            is_lazy = type(value) is getattr(types, "LazyImportType", None)
            if is_lazy and repr(value).split("'")[1].partition(".")[0] in packages:
                getattr(module, name)


class Shadowing:
    """Create it before the program's folder goes on sys.path."""

    def __init__(self) -> None:
        self._own_path = sys.path[0 if sys.flags.safe_path else 1 :]
        self._hidden: dict[str, ModuleType] = {}
        self._folder: str | None = None

    def put_first(self, folder: str) -> None:
        """Put `folder` at the head of sys.path, and forget our modules that Python would now find there."""
        self._folder = folder
        sys.path[:] = self._own_path
        promised = {name.partition(".")[0] for name in getattr(sys, "lazy_modules", ())}
        _load_lazy_imports({name for name in promised & sys.stdlib_module_names if self._file_of(name)})
        sys.path[:] = [folder, *self._own_path]
        names = {name for name in _imported_by_nbprof() if _origin(name) not in _IN_THE_INTERPRETER}
        self._hidden = _take_out({name for name in names if self._file_of(name) not in (None, _origin(name))})

    def _file_of(self, name: str) -> str | None:
        spec = None if self._folder is None else PathFinder.find_spec(name, [self._folder])
        return spec.origin if spec else None

    @contextlib.contextmanager
    def undone(self) -> Iterator[None]:
        """For a report, whose imports must get the standard `random`, even after the program has got its own."""
        standard = sys.stdlib_module_names & set(sys.modules)
        shadowed = {name for name in standard if _origin(name) and self._file_of(name) == _origin(name)}
        path, theirs = sys.path, _take_out(shadowed | self._hidden.keys())
        sys.path = list(self._own_path)
        sys.modules.update(self._hidden)
        try:
            yield
        finally:
            sys.path = path
            sys.modules.update(theirs)
