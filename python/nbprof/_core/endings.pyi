from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")

def watch(save: Callable[[str], None], /) -> None:
    """Call `save` with the cause, on any thread, before a signal, os._exit or os.exec* ends this process."""

def unwatch() -> None: ...
def call_undisturbed(function: Callable[[], _T], /) -> _T:
    """A signal that comes during the call takes effect after it."""
