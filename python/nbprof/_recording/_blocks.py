"""The context managers `profile` and `line_profile`."""

import contextlib
import sys
import threading
from collections import ChainMap
from dataclasses import dataclass
from types import FrameType
from typing import Any, NamedTuple

from nbprof import _options
from nbprof._core.tracer import retry_on_interrupt
from nbprof._recording import _reporting
from nbprof._recording._recording import Recording
from nbprof._recording._session import Session
from nbprof._results._profile import Profile
from nbprof._sources import _sources


def _add_own_file(recording: Recording, frame: FrameType, source: _sources.Source | None, view: str) -> None:
    """The file's other functions are traced as they are entered."""
    file = frame.f_code.co_filename
    recording.is_script = frame.f_globals.get("__file__") == file
    try:
        recording.add_whole(source or _sources.of_text(file, ""))
    except (SyntaxError, ValueError):
        source = None
        recording.add_text(None, [])
    if source is None and view == "lines":
        recording.note(f"The block's lines were not traced: the source of {file} is missing, or has changed.")
    recording.add_code(frame.f_code, top_level=frame.f_code.co_name.startswith(("<module>", "<cell line")))
    caller = frame.f_back
    while source and caller:
        if caller.f_code.co_filename == file and source.is_origin_of(caller.f_code):
            recording.add_code(caller.f_code, top_level=False)
        caller = caller.f_back


def _user_frame(frame: FrameType) -> FrameType:
    while frame.f_globals is vars(contextlib) and frame.f_back:
        frame = frame.f_back
    return frame


class _User(NamedTuple):
    """Who entered a block or leaves it."""

    frame: int
    task: int
    thread: int

    @classmethod
    def of(cls, frame: FrameType) -> "_User":
        task, asyncio = None, sys.modules.get("asyncio")
        with contextlib.suppress(RuntimeError, AttributeError):  # no loop is running, or asyncio is half imported
            task = asyncio and asyncio.current_task()
        return cls(id(frame), id(task), threading.get_ident())

    def likeness(self, other: "_User") -> tuple[bool, ...]:
        """A frame's id may be used again, as when a wrapper's `__enter__` enters the block."""
        return self.thread == other.thread, self.task == other.task, self.frame == other.frame


@dataclass(eq=False)
class _Entry:
    user: _User
    session: Session
    options: _options.ProfileOptions
    is_delivered: bool = False


class _Block(contextlib.AbstractContextManager[Profile]):
    """Several tasks or threads may be inside one at the same time."""

    def __init__(self, view: str, given: dict[str, Any]) -> None:
        self._view = view
        self._given = given
        self._entries: list[_Entry] = []

    def __enter__(self) -> Profile:
        frame = _user_frame(sys._getframe(1))
        namespace = ChainMap(frame.f_locals, frame.f_globals) if self._names_something() else frame.f_globals
        options = _options.resolve(self._given, namespace)
        source = _sources.of_code(frame.f_code, frame.f_globals) if options.enable else None
        recording = Recording(options, {self._view}, namespace, source.python if source else "")
        session = Session(options, magic=False, recording=recording)
        if session.records:
            recording.block_frame = frame
            _add_own_file(recording, frame, source, self._view)
        entry = _Entry(_User.of(frame), session, options)
        try:
            _reporting.begin(session, [(self._view, options)])
            self._entries.append(entry)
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
        entries = self._entries[::-1]
        if len(entries) > 1:
            user = _User.of(_user_frame(sys._getframe(1)))
            entries.sort(key=lambda entry: entry.user.likeness(user), reverse=True)
        for entry in entries[:1]:
            entry.session.end()
            if not entry.is_delivered:  # after an interrupt this runs again, and must find the same entry
                entry.is_delivered = True
                _reporting.deliver(entry.session, [(self._view, entry.options)], when_idle=False)
            self._entries.remove(entry)


def profile(**options: Any) -> contextlib.AbstractContextManager[Profile]:
    """Profile a `with` block by function. The `Profile` that it gives is filled when the block ends.

    The keywords are the attributes of `ProfileOptions`, and `options` takes one to start from.
    """
    return _Block("functions", options)


def line_profile(**options: Any) -> contextlib.AbstractContextManager[Profile]:
    """Profile a `with` block by line, over the block's own file or cell. Otherwise like `profile`."""
    return _Block("lines", options)
