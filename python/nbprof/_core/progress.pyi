from collections.abc import Callable
from typing import TypeAlias, final

from nbprof._core.profile import Data
from nbprof._core.tracer import Recording

_Request: TypeAlias = tuple[str, str | None, str | None, int | None, int | None, float | None]
"""The format, view, sort, limit, depth and min_share of a report."""

@final
class Reporter:
    """Shows and saves a running recording, from threads of its own. Say where before the first `follow`."""

    def save_to(self, path: str, interval_ns: int, gzip: bool, replace: bool, report: _Request | None, /) -> None:
        """Without a report, it is a saved profile."""

    def show_in(self, place: int | Callable[[str, str], object] | object, display_id: str, report: _Request, /) -> None:
        """The place is a terminal's descriptor, a function of the text and the HTML, or our kernel's outlet."""

    def follow(
        self,
        recording: Recording,
        notes: list[str],
        steps: list[tuple[int, int, int]],
        earlier: Data | None,
        rank: int,
        is_script: bool,
        /,
    ) -> bool:
        """Until it ends. The lists may grow meanwhile. Returns False if the system gives no thread."""

    def stop(self) -> list[str]:
        """Returns the files that it has written."""
