"""Saves the running profiles when the process ends before they do: by a signal, os._exit, os.exec* or a plain exit."""

import atexit
import os
from collections.abc import Callable

from nbprof._core import endings as _native
from nbprof._results import _report

Save = Callable[[str], None]
"""Ends a profile with the note that it is given, and writes its files."""

_saves: dict[Save, tuple[int, bool]] = {}  # each with its process, and whether a plain exit calls it too


def guard(save: Save, *, at_exit: bool = True) -> None:
    _saves[save] = os.getpid(), at_exit
    _native.watch(_save_all)


def release(save: Save) -> None:
    if _saves.pop(save, None) and not _own_saves():
        _native.unwatch()


def _own_saves() -> list[Save]:
    """The latest first. A forked child leaves those of its parent alone."""
    return [save for save, (process, _) in reversed(list(_saves.items())) if process == os.getpid()]


def _call(save: Save, note: str) -> None:
    try:
        save(note)
    except Exception as error:  # the other profiles can still be saved
        _report.warn(f"The profile could not be saved: {error}")


def _save_all(cause: str) -> None:
    for save in _own_saves():
        _call(save, f"This profile is partial: the process was ended by {cause}.")


@atexit.register
def _save_unfinished() -> None:
    """As for a `with` block in a daemon thread, or in a generator that was never run to its end."""
    for save in _own_saves():
        if _saves.get(save, (0, False))[1]:
            _call(save, "This profile is partial: the program ended before the profile did.")
            release(save)
