"""Loads the IPython extension, and unloads it."""

import sys
from contextlib import ExitStack

from IPython.core.interactiveshell import InteractiveShell

from nbprof._ipython import _always_on, _cell_run, _hooks, _internals, _magics


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Add the magics to `shell`. `%load_ext nbprof` calls it."""
    if "_nbprof_undo" in vars(shell):
        return
    if complaint := _internals.complaint(_internals.MAGICS, shell):
        print(complaint, file=sys.stderr)
        _magics.register_refusals(shell, complaint)
        return
    upcoming, undo = _cell_run.Upcoming(), ExitStack()
    vars(shell)["_nbprof_undo"] = undo
    _hooks.install(shell, upcoming, undo)
    _magics.register(shell, upcoming, undo)
    _always_on.AlwaysOn(shell, upcoming, undo)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    """Leave `shell` as it was. `%unload_ext nbprof` calls it."""
    if undo := vars(shell).pop("_nbprof_undo", None):
        undo.close()
        _cell_run.note("nbprof was unloaded while the cell ran, so its later lines were not counted.")
