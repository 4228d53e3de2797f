"""The kernel's own Python threads, and which cell the other threads write to."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures.thread import _WorkItem
from types import FrameType

from nbprof.kernel import _wire


def start_thread(role: str, run: Callable[[], object], *, runs_user_code: bool = False) -> None:
    thread = threading.Thread(target=run, name=f"nbprof-{role}", daemon=True)
    vars(thread)["_nbprof_request"] = None
    # debugpy neither lists nor pauses threads that are marked so.
    vars(thread).update(pydev_do_not_trace=not runs_user_code, is_pydev_daemon_thread=not runs_user_code)
    thread.start()


def _is_own_code(frame: FrameType) -> bool:
    if frame.f_globals.get("__name__") == "__main__":
        return True
    from nbprof._sources import _origins

    return _origins.is_own_file(frame.f_code.co_filename)


def _is_started_by_own_code(thread: threading.Thread) -> bool:
    """Looks past a library's `start` that only leads to this thread's: a subclass's method, or a wrapper."""
    frame = sys._getframe().f_back
    while frame and not _is_own_code(frame):
        code = frame.f_code
        if "start" not in code.co_name or not code.co_argcount or frame.f_locals.get(code.co_varnames[0]) is not thread:
            return False
        frame = frame.f_back
    return frame is not None


def pass_on_requests() -> None:
    """A thread that the user starts works for that cell, and so does a job that is submitted to an executor.

    A library's thread, such as a logger's or a pool's, serves later cells too, so it works for the one that is running.
    """
    for owner, name, handover in [
        (threading.Thread, "start", _wire.Handover(threading.Thread.start, only_if=_is_started_by_own_code)),
        (_WorkItem, "__init__", _wire.Handover(_WorkItem.__init__)),
        (_WorkItem, "run", _wire.Handover(_WorkItem.run, adopts=True)),
    ]:
        setattr(owner, name, handover)
