import ast
from collections.abc import Callable
from types import CodeType
from typing import TypeVar, final

from nbprof._core.profile import Data

LIBRARY: int
OWN: int
MACHINERY: int
PLUMBING: int

_Method = TypeVar("_Method", bound=Callable[..., None])

def retry_on_interrupt(method: _Method, /) -> _Method:
    """For a method that must reach its end: after a KeyboardInterrupt it is called once more, and that is raised."""

@final
class Recorder:
    def __new__(
        cls,
        *,
        lines: bool,
        calls: bool,
        sample: bool,
        sample_interval_ns: int,
        max_events: int,
        device: str,
        cupti_path: str | None,
        max_device_records: int,
        origins: list[tuple[str, int]],
    ) -> Recorder:
        """`max_events` is 0 for no timeline. The first of `origins` that starts a file's name says whose it is."""

    def add_rows(self, file: str, rows: list[tuple[int, str]], /) -> int:
        """Add rows to the line view, each a line's number and text. Returns the index of the first."""

    def set_traced(self, first: int, end: int, is_traced: bool, /) -> None:
        """Rows start as not traced: where nothing is seen they show as not measured, and not as 0."""

    def add_text(self, tree: ast.Module | None, rows: list[int], /) -> int:
        """Add a parsed text, with the row of each of its lines from line 0, or -1. Returns its number."""

    def add_code(self, code: CodeType, text: int, is_top_level: bool, /) -> None:
        """Trace `code` and the code inside it, which were compiled from that text."""

    def start(self, outermost: CodeType | None, /) -> None:
        """`outermost` is the running code that a `with` block stands in."""

    def halt(self) -> None:
        """End the run, if it has not ended."""

    def stop(self) -> Data:
        """Halt, wait for the device, and close. A second call gives the same."""

    def close(self) -> None: ...
    def elapsed_ns(self) -> int: ...
    def current_line(self) -> int | None:
        """The row of the innermost traced line that the calling thread is on."""
