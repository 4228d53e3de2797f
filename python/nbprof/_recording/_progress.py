"""What a profile gives before it ends: a live report, and checkpoints of its files. C's threads make both."""

import contextlib
import contextvars
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from nbprof._core.profile import Data
from nbprof._core.progress import Reporter
from nbprof._core.tracer import Recording
from nbprof._options import ProfileOptions, setting
from nbprof._results import _consoles, _export, _report, _saving
from nbprof._sources import _cell_texts

Reports = Sequence[tuple[str | None, ProfileOptions]]
Request = tuple[str, str | None, str | None, int | None, int | None, float | None]

_RENDERED_AS = {"text": "text", "html": "page"}
_LONGEST_INTERVAL_SECONDS = 10**9
# The plain form is also all that a client sees if it ignores updates, and was not recognised as a console.
_PLACEHOLDER = {
    "text/plain": "Running... If no report replaces this line, `import nbprof; nbprof.last()` shows it afterwards.",
    "text/html": "<p>Running...</p>",
}


def _request(format: str, view: str | None, options: ProfileOptions) -> Request:
    return format, view, options.sort, options.limit, options.depth, options.min_share


def _files(reports: Reports, outputs: Sequence[str]) -> Iterator[tuple[str, str, str | None, ProfileOptions]]:
    """Each file that the end will write: its name, its format if the name tells that, its view and its options."""
    for view, options in reports:
        for file in (*outputs, *filter(None, [options.dump])):
            known = _export.format_of(os.fspath(file))
            yield os.fspath(file), known.name if known else "", view, options
        if options.text_file is not None:
            yield os.fspath(options.text_file), "text", view, options


class _Display:
    """The place in a notebook that the live report has, and that the final one takes over."""

    def __init__(self) -> None:
        from IPython.core.getipython import get_ipython
        from IPython.display import DisplayHandle

        from nbprof._ipython._patching import patch

        self.is_cleared = False
        self.handle: Any = DisplayHandle()
        self.undo = contextlib.ExitStack()
        self._publisher = publisher = get_ipython().display_pub  # type: ignore[union-attr]
        self._context = contextvars.copy_context()
        self.handle.display(_PLACEHOLDER, raw=True)
        clear = publisher.clear_output

        def clear_output(*arguments: object, **keywords: object) -> object:
            self.is_cleared = True
            return clear(*arguments, **keywords)

        patch(publisher, "clear_output", clear_output, self.undo)

    def place(self) -> object:
        """Only our kernel can publish without the GIL."""
        return getattr(self._publisher, "_native_outlet", lambda: None)() or self._update

    def _update(self, text: str, html: str) -> None:
        bundle, transient = {"text/plain": text, "text/html": html}, {"display_id": self.handle.display_id}
        self._context.run(self._publisher.publish, bundle, {}, transient=transient, update=True)


class Progress:
    """For one session. `steps` is that session's own list, and `stem` its files' name in the save folder."""

    def __init__(
        self, reports: Reports, outputs: Sequence[str], rank: int, steps: list[tuple[int, int, int]], stem: str | None
    ) -> None:
        self.written: list[str] = []
        """The checkpoints, once it has stopped."""
        self._reporter = Reporter()
        self._rank, self._steps = rank, steps
        self._display: _Display | None = None
        self._side_file: str | None = None
        self._is_wanted = False
        seconds = min(setting(options, "checkpoint_seconds") for _, options in reports)
        if seconds:
            self._plan_checkpoints(reports, outputs, stem, min(seconds, _LONGEST_INTERVAL_SECONDS) * 10**9)
        shown = [(view, options) for view, options in reports if not options.quiet]
        if any(options.live for _, options in shown):
            self._plan_live(_request("text", *shown[0]))

    def _plan_checkpoints(self, reports: Reports, outputs: Sequence[str], stem: str | None, interval_ns: int) -> None:
        def save_to(path: str, *, gzip: bool = True, replace: bool = True, report: Request | None = None) -> None:
            self._reporter.save_to(path, interval_ns, gzip, replace, report)
            self._is_wanted = True

        has_profile, others = stem is not None, []
        if stem is not None:
            save_to(f"{stem}.nbprof", replace=False)
        for file, format, view, options in _files(reports, outputs):
            path = _saving.absolute(_saving.own_name(file, self._rank, options))
            if os.path.exists(path) and not _export.is_replaceable(path):
                continue
            if format == "nbprof":
                has_profile = True
                save_to(path)
            elif format in _RENDERED_AS:
                save_to(path, gzip=path.lower().endswith(".gz"), report=_request(_RENDERED_AS[format], view, options))
            else:
                others.append(path)
        if others and not has_profile:  # other tools' formats cannot say that they are partial
            self._side_file = f"{others[0]}.partial.nbprof"
            save_to(self._side_file)

    def _plan_live(self, request: Request) -> None:
        if _report.is_captured():
            return
        if _consoles.sent_this_cell():
            _report.warn("This console cannot update its output, so --live shows only the final report.")
        elif _report.takes_displays():
            self._display = _Display()
            self._reporter.show_in(self._display.place(), self._display.handle.display_id, request)
            self._is_wanted = True
        elif _report.is_terminal(sys.stdout) and os.environ.get("TERM") != "dumb":
            self._reporter.show_in(sys.stdout.fileno(), "", request)
            self._is_wanted = True

    def follow(self, recording: Recording, notes: list[str], earlier: Data | None, *, is_script: bool) -> None:
        """Just before the recording starts. `earlier` is what the run's earlier recordings gave."""
        if self._is_wanted:
            _cell_texts.share_history()
            if not self._reporter.follow(recording, notes, self._steps, earlier, self._rank, is_script):
                notes.append("There was no live report and no checkpoint, because the system gave them no thread.")

    def stop(self) -> None:
        self.written = self._reporter.stop()
        if self._display:
            self._display.undo.close()

    def take_display(self) -> _report.Replace | None:
        """Once: what replaces the live report. None if there is none, or the cell has cleared it away."""
        display, self._display = self._display, None
        if display is None or display.is_cleared:
            return None
        return lambda bundle: display.handle.update(bundle, raw=True)

    def remove_side_file(self) -> None:
        """After the real files are written."""
        if self._side_file and self._side_file in self.written:
            with contextlib.suppress(OSError):
                os.unlink(self._side_file)
