"""Changes to modules that are too slow to import before a cell asks for them."""

import sys
import types
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class _Patcher:
    """An import hook that changes a few modules just after they have run."""

    def __init__(self, patches: dict[str, Callable[[Any], object]]) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._patches or not (spec := PathFinder.find_spec(name, path)) or not spec.loader:
            return None
        run = spec.loader.exec_module

        def run_and_patch(module: types.ModuleType) -> None:
            run(module)
            if patch := self._patches.get(module.__name__):
                patch(module)

        spec.loader.exec_module = run_and_patch  # type: ignore[method-assign]
        return spec


def patch_on_import(patches: dict[str, Callable[[Any], object]]) -> None:
    """Calls each patch with the module of its name, at once if that is imported already."""
    sys.meta_path.insert(0, _Patcher(patches))
    for name, patch in patches.items():
        if module := sys.modules.get(name):
            patch(module)


class StandIn:
    """Passes `isinstance` for a class of ipykernel's too, once that has been imported, as a proxy or a mock does."""

    _stands_in_for: type | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._stands_in_for or type(self)

    def __dir__(self) -> list[str]:
        """The default would list the other class's names."""
        return sorted({*dir(type(self)), *vars(self)})
