import ast
from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

from nbprof._core.profile import Data

HAS_GIL: bool
"""False on a free-threaded Python, unless PYTHON_GIL=1. Every recording is then sampled, and has no probes."""
LIBRARY: int
OWN: int
MACHINERY: int
PLUMBING: int

_Method = TypeVar("_Method", bound=Callable[..., None])

def retry_on_interrupt(method: _Method, /) -> _Method:
    """For a method that must reach its end: after a KeyboardInterrupt it is called once more, and that is raised."""

class Recording:
    """The C half of nbprof._recording._recording.Recording."""

    def __init__(
        self,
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
        adapters: dict[str, object],
        memory: bool = False,
    ) -> None:
        """`max_events` is 0 for no timeline. The first of `origins` that starts a file's name says whose it is.

        `adapters` turns on the collectors that need one, by their names.
        """

    def _add_rows(self, file: str, rows: list[tuple[int, str]], listing: int = ..., /) -> int:
        """Add rows to the line view, each a line's number and text. Returns the index of the first.

        With `listing`, they join the rows that began at that index, and the profile has them all in order.
        """

    def _set_traced(self, first: int, end: int, is_traced: bool, /) -> None:
        """Rows start as not traced: where nothing is seen they show as not measured, and not as 0."""

    def _add_text(self, tree: ast.Module | None, rows: list[int], first_line: int, /) -> int:
        """Add a parsed text, with the row of each of its lines from `first_line` on, or -1. Returns its number."""

    def _add_code(self, code: CodeType, text: int, is_top_level: bool, /) -> None:
        """Trace `code` and the code inside it, which were compiled from that text."""

    def _drop_hits(self, row: int, /) -> None:
        """The row also ran without probes, so its count is not known."""

    def _has_run(self, code: CodeType, /) -> bool:
        """Whether any probe in this code has fired."""

    def _listen(self, callback: Callable[[CodeType, dict[str, Any]], bool], names: set[str] = ..., /) -> None:
        """Before the start: hear of code, and its globals, as it is first entered. See tracer/cpython/entries.h."""

    def _has_missed_entries(self) -> bool: ...
    def _start(self, outermost: CodeType | None, /) -> None:
        """`outermost` is the running code that a `with` block stands in."""

    def _halt(self) -> None:
        """End the run, if it has not ended, and wait for the device."""

    def _result(self) -> Data | None:
        """The profile, or a snapshot if it is still running. None in a forked child, and once it is closed."""

    @property
    def _is_live(self) -> bool:
        """It is running, or can still start."""

    def close(self) -> None:
        """Take every hook out, and free it."""

    def overhead_ns(self) -> int:
        """The probes' calibrated cost so far. 0 unless it is running."""

    def skip_moments(self, skips: bool, /) -> None:
        """While outputs are shown, whose moments come from `Data.add_output`."""
    def elapsed_ns(self) -> int:
        """0 unless it is running."""
