"""The context managers `profile` and `line_profile`."""

import contextlib
import sys
from collections import ChainMap
from types import FrameType
from typing import Any

from nbprof import _options
from nbprof._core.tracer import retry_on_interrupt
from nbprof._recording import _reporting
from nbprof._recording._recording import Recording
from nbprof._recording._session import Session
from nbprof._results._profile import Profile
from nbprof._sources import _sources


def _add_own_file(recording: Recording, frame: FrameType, view: str) -> None:
    file = frame.f_code.co_filename
    source = _sources.of_code(frame.f_code, frame.f_globals)
    recording.is_script = frame.f_globals.get("__file__") == file
    try:
        recording.add_whole(source or _sources.of_text(file, ""))
    except (SyntaxError, ValueError):
        source = None
        recording.add_text(None, [])
    if source is None and view == "lines":
        recording.note(f"The block's lines were not traced: the source of {file} is missing, or has changed.")
    recording.add_code(frame.f_code, top_level=frame.f_code.co_name.startswith(("<module>", "<cell line")))
    if source is None:
        return
    codes = _sources.codes_in(file) if view == "lines" else []
    caller = frame.f_back
    while caller:
        codes += [caller.f_code] if caller.f_code.co_filename == file else []
        caller = caller.f_back
    for code in codes:
        if source.is_origin_of(code):
            recording.add_code(code, top_level=False)


class _Block(contextlib.AbstractContextManager[Profile]):
    def __init__(self, view: str, given: dict[str, Any]) -> None:
        self._view = view
        self._given = given
        self._entered: list[tuple[Session, _options.ProfileOptions]] = []

    def __enter__(self) -> Profile:
        frame = sys._getframe(1)
        while frame.f_globals is vars(contextlib) and frame.f_back:
            frame = frame.f_back
        namespace = ChainMap(frame.f_locals, frame.f_globals) if self._names_something() else {}
        options = _options.resolve(self._given, namespace)
        recording = Recording(options, {self._view}, namespace)
        session = Session(options, magic=False, recording=recording)
        if session.records:
            recording.outermost = frame.f_code
            _add_own_file(recording, frame, self._view)
        try:
            _reporting.begin(session, [(self._view, options)])
            self._entered.append((session, options))
        except KeyboardInterrupt:
            session.end()
            raise
        return session.profile

    def _names_something(self) -> bool:
        """Before Python 3.13, reading a frame's locals keeps their values alive. So only do it for a reason."""
        defaults = _options._defaults()
        return bool(self._given.keys() & {"functions", "modules", "options"} or defaults.functions or defaults.modules)

    @retry_on_interrupt
    def __exit__(self, *_: object) -> None:
        if self._entered:
            session, options = self._entered[-1]
            session.end()
            self._entered.pop()
            _reporting.deliver(session, [(self._view, options)], when_idle=False)


def profile(**options: Any) -> contextlib.AbstractContextManager[Profile]:
    """Profile a `with` block by function. The `Profile` that it gives is filled when the block ends.

    The keywords are the attributes of `ProfileOptions`, and `options` takes one to start from.
    """
    return _Block("functions", options)


def line_profile(**options: Any) -> contextlib.AbstractContextManager[Profile]:
    """Profile a `with` block by line, over the block's own file or cell. Otherwise like `profile`."""
    return _Block("lines", options)
