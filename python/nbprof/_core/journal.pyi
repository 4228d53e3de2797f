from collections.abc import Callable
from typing import TypeAlias, final

from nbprof._core.profile import Data

_CellText: TypeAlias = tuple[str, str, int, bytes]

@final
class WatchedCell:
    """A recording that waits for a cell of the calling thread. Raises OSError where the sampler is forbidden."""

    def __new__(cls, origins: list[tuple[str, int]], adapters: dict[str, object], /) -> WatchedCell: ...
    def begin(self, cell: _CellText, timed_lines_above: int, /) -> bool:
        """False if it has been used, or if the threads are no longer those that it knows. It then takes a new one."""

    def add_body(self, body: _CellText, timed_lines_above: int, /) -> None:
        """A magic is about to run a part of the cell under another file name."""

    def awaits(self, line: int, /) -> None:
        """The statement on that line, as Python numbers it, has a top-level await. 0 for one that has none."""

    def stop(self) -> None:
        """The statements have ended."""

    def end(self) -> tuple[int, int, int] | None:
        """So have the outputs. Gives the resident bytes at the start, peak and end, or None for a short cell."""

    def result(self, reads_files: bool, /) -> Data | None:
        """None if it took no sample."""

def open(record: bytes, heading: str, oom_counter: bytes, outlasts_forks: bool, /) -> None:
    """Start the thread. tracer/journal/status.h describes the first three. Raises OSError."""

def close() -> None: ...
def is_open() -> bool:
    """False in a forked child."""

def take_error() -> int:
    """Once: the errno value of what ended the status record. Otherwise 0."""

def unsampled(cell: _CellText, /) -> Data:
    """The profile of a short cell: its lines, with no figures."""

def after_cell(function: Callable[[], None], /) -> Callable[[object], None]:
    """A callback for IPython that no debugger sees. An interrupt has nothing left to end, and only repeats it."""
