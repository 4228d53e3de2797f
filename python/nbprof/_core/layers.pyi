from collections.abc import Callable
from contextlib import AbstractContextManager
from types import CodeType

CALLS_MODULE: int
CALLS_COMPILED: int
COMPILES: int
LOADS_COMPILER: int

def learn(show_samples: Callable[[], None], /) -> None:
    """Learn to read this torch's ops, or raise OSError. Until then, only modules are recorded."""

def open(disable_modes: Callable[[], AbstractContextManager[object]], on_compiler: Callable[[], None], /) -> bool:
    """Claim the process's one layer recording. False if it is taken; then call nothing below."""

def watch(role: int, code: CodeType, /) -> None:
    """Say which function of torch has one of the roles above."""

def start(max_events: int, /) -> None: ...
def stop() -> bool:
    """The recorder that this thread stops next gets the rows. False if another tool took our hook."""

def close() -> None: ...
def on_enter(code: CodeType, /, *event: object) -> None: ...
def on_leave(code: CodeType, /, *event: object) -> None: ...
def on_new_thread(*event: object) -> None:
    """For threading.setprofile, on Python 3.11."""
