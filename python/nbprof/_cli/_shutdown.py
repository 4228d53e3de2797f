"""What Python does between a program's last line and its own exit. We do it sooner, so that it is recorded too."""

import atexit
import contextlib
import sys
import threading
from typing import NoReturn


def flush_streams() -> None:
    for name in "stderr", "stdout", "__stdout__":
        with contextlib.suppress(Exception):  # Python tries again at its exit, and complains then
            getattr(sys, name).flush()


def _complain(text: object) -> None:
    with contextlib.suppress(Exception):
        print(text, file=sys.stderr or sys.__stderr__)


def show_ending(error: BaseException | None) -> int:
    """Show what ended the program, as Python would. Returns the exit status."""
    flush_streams()
    if error is None:
        return 0
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return error.code or 0
        _complain(error.code)
        return 1
    sys.last_type, sys.last_value, sys.last_traceback = details = type(error), error, error.__traceback__
    if sys.version_info >= (3, 12):
        sys.last_exc = error
    try:
        sys.excepthook(*details)
    except SystemExit as request:
        return show_ending(request)
    except BaseException as failure:
        traceback = failure.__traceback__ and failure.__traceback__.tb_next
        _complain("Error in sys.excepthook:")
        sys.__excepthook__(type(failure), failure.with_traceback(traceback), traceback)
        _complain("\nOriginal exception was:")
        sys.__excepthook__(*details)
    return 1


def run_what_remains() -> None:
    """Wait for the threads, then run the atexit handlers. multiprocessing ends its children by the same two calls.

    Joining the threads one by one would hang on an executor that was left open.
    """
    try:
        getattr(sys.modules.get("threading", threading), "_shutdown", bool)()
    except BaseException as error:  # Ctrl-C ends the wait, and leaves the exit status as it was
        _complain("Exception ignored on threading shutdown:")
        sys.__excepthook__(type(error), error, error.__traceback__)
        threading._shutdown = bool  # type: ignore[attr-defined]  # or Python would wait once more
    atexit._run_exitfuncs()


def die_of_interrupt() -> NoReturn:
    """Python then ends by the signal, which tells a calling shell to stop too. The traceback was shown before."""
    sys.excepthook = lambda *unused: None
    raise KeyboardInterrupt
