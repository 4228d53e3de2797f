"""Puts a profile's report where the user is: a notebook, a terminal or a file. C renders it."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TextIO

from nbprof._core import report
from nbprof._core.profile import Data
from nbprof._results import _consoles, _highlight

# No report passes 500 kB. In a notebook, its two forms share that.
_FILE_BYTES = 490_000
_HTML_BYTES = 380_000
_PLAIN_BYTES = 90_000

# One character for one, so that columns stay aligned where the stream cannot encode ours.
_ASCII = str.maketrans("█▉▊▋▌▍▎▏µ×±→↳", "#####|||ux~>>")

Renderer = Callable[..., str]
"""Takes a format ("text", "html" or "page") and the keywords of `report.render`."""

Replace = Callable[[dict[str, str]], object]
"""Takes a new bundle for a display."""


@dataclass(frozen=True)
class Style:
    """Which rows a report shows, and in what order."""

    sort: str | None = None
    limit: int | None = None
    depth: int | None = None
    min_share: float | None = None


@dataclass(frozen=True)
class Shown:
    """A report that the user has been shown."""

    render: Renderer
    replace: Replace | None
    """None for a report that was printed, or went to a console."""


def text(data: Data, view: str | None, style: Style) -> str:
    """The report as plain text. A limit that the user set is met, whatever the size."""
    return _renderer(data, view, style)("text", max_bytes=_FILE_BYTES if style.limit is None else 0)


def bundle(data: Data, view: str | None, style: Style) -> dict[str, str]:
    """The report by MIME type, for a notebook."""
    return bundle_of(_renderer(data, view, style))


def page(data: Data, view: str | None, style: Style) -> str:
    """The report as one self-contained HTML page."""
    return _renderer(data, view, style)("page", max_bytes=_FILE_BYTES, highlight=_highlight.spans)


def show(
    data: Data, view: str | None, style: Style, *, below: Sequence[Shown] = (), replace: Replace | None = None
) -> Shown:
    """Display the report in a notebook, and print it anywhere else. It repeats no note of those that it is `below`.

    With `replace`, it takes the place of a live report.
    """

    def render(format: str, **keywords: object) -> str:
        said = "".join(earlier.render("text", max_bytes=_PLAIN_BYTES) for earlier in below)
        return _renderer(data, view, style)(format, said=said, **keywords)

    if replace is None:
        return show_with(render)
    replace(bundle_of(render))
    return Shown(render, replace)


def bundle_of(render: Renderer) -> dict[str, str]:
    # IPython's console prints the plain form of a cell's result.
    width = _width(sys.stdout) if is_terminal(sys.stdout) and not takes_displays() else 0
    return {
        "text/plain": render("text", width=width, max_bytes=_PLAIN_BYTES),
        "text/html": render("html", max_bytes=_HTML_BYTES, highlight=_highlight.spans),
    }


def show_with(render: Renderer) -> Shown:
    if not takes_displays():
        _print(render)
        return Shown(render, None)
    from IPython.display import DisplayHandle

    handle, first = DisplayHandle(), bundle_of(render)
    handle.display(first, raw=True)
    if is_captured():  # %%capture keeps the bundle itself, and would take an update for one more output
        return Shown(render, first.update)
    return Shown(render, None if _consoles.sent_this_cell() else partial(handle.update, raw=True))


def show_outputs(reports: list[Shown]) -> None:
    """Bring one profile's reports up to date with the time of its outputs. Printed ones get a sentence below."""
    for shown in reports:
        if shown.replace:
            shown.replace(bundle_of(shown.render))
    if printed := next((shown for shown in reports if not shown.replace), None):
        _print(partial(printed.render, view="outputs"))


def _print(render: Renderer) -> None:
    if sys.stdout is not None:
        print(_fitted(render, sys.stdout), end="", flush=True)


def print_to(stream: TextIO, data: Data, view: str | None, style: Style) -> None:
    stream.write(_fitted(_renderer(data, view, style), stream))


def warn(message: str) -> None:
    """One line on standard error. A log that is closed, or on a full disk, must not stop the job."""
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            print(f"nbprof: {message}", file=sys.stderr)


def _fitted(render: Renderer, stream: TextIO) -> str:
    """The text, fitted to the width, colours and encoding of `stream`."""
    colour = is_terminal(stream) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    shown = render("text", width=_width(stream), colour=colour, highlight=_highlight.spans if colour else None)
    encoding = getattr(stream, "encoding", None) or "utf-8"
    try:
        shown.encode(encoding)
    except UnicodeEncodeError:
        return shown.translate(_ASCII).encode(encoding, "replace").decode(encoding)
    return shown


def is_terminal(stream: TextIO) -> bool:
    return bool(getattr(stream, "isatty", bool)())


def _width(stream: TextIO) -> int:
    """The narrower of the terminal and COLUMNS, which may be stale; 0 where there is neither."""
    widths = []
    with suppress(KeyError, ValueError):
        widths.append(int(os.environ["COLUMNS"]))
    with suppress(AttributeError, OSError, ValueError):
        widths.append(os.get_terminal_size(stream.fileno()).columns)
    return min((width for width in widths if 0 < width < 2**31), default=0)


def _renderer(data: Data, view: str | None, style: Style) -> Renderer:
    return partial(report.render, data, view=view, **vars(style))


def takes_displays() -> bool:
    """Whether displays go to a front end or to %%capture. IPython's own publisher only prints them."""
    if "IPython" not in sys.modules:
        return False
    from IPython.core.displaypub import DisplayPublisher
    from IPython.core.getipython import get_ipython

    shell = get_ipython()
    return shell is not None and type(shell.display_pub).publish is not DisplayPublisher.publish


def is_captured() -> bool:
    """Whether displays go to %%capture."""
    if not takes_displays():
        return False
    from IPython.core.displaypub import CapturingDisplayPublisher
    from IPython.core.getipython import get_ipython

    return isinstance(getattr(get_ipython(), "display_pub", None), CapturingDisplayPublisher)
