"""Where a cell's time went, on the CPU and on the GPU, by function and by line.

In IPython, `%load_ext nbprof` gives `%%profile` and `%%line_profile`. In any code, use
`with nbprof.profile():` or `with nbprof.line_profile():`.
"""

from importlib import import_module as _import_module

# Not from `typing`: under `python -m nbprof`, its imports would be looked for in the user's folder first.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from nbprof._ipython._extension import load_ipython_extension, unload_ipython_extension
    from nbprof._options import ProfileOptions, options
    from nbprof._recording._blocks import line_profile, profile
    from nbprof._recording._session import step
    from nbprof._results._cells import cells
    from nbprof._results._diff import Diff, diff
    from nbprof._results._history import history, last
    from nbprof._results._profile import Profile, load, merge

__all__ = [
    "Diff",
    "Profile",
    "ProfileOptions",
    "cells",
    "diff",
    "history",
    "last",
    "line_profile",
    "load",
    "load_ipython_extension",
    "merge",
    "options",
    "profile",
    "step",
    "unload_ipython_extension",
]

# Each name's module is imported at its first use, so that a kernel starts without the profiler's weight.
_HOMES = {
    "_recording._blocks": ("line_profile", "profile"),
    "_results._cells": ("cells",),
    "_results._diff": ("Diff", "diff"),
    "_ipython._extension": ("load_ipython_extension", "unload_ipython_extension"),
    "_results._history": ("history", "last"),
    "_options": ("ProfileOptions", "options"),
    "_results._profile": ("Profile", "load", "merge"),
    "_recording._session": ("step",),
}

if not TYPE_CHECKING:
    del TYPE_CHECKING

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(_import_module(f"nbprof.{module}"), name))
        raise AttributeError(f"module 'nbprof' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
