"""One shell's thread: an asyncio loop that serves a lane's requests in turn, and comms even while a cell awaits."""

import asyncio
import contextvars
import errno
import os
import select
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

from nbprof.kernel import _parent, _requests, _wire
from nbprof.kernel._execute import Execution
from nbprof.kernel._parent import Json
from nbprof.kernel._running import describe_error, running_cell

_T = TypeVar("_T")
_STUCK_SECONDS = 0.3


class Worker:
    def __init__(self, shell: Any, lane: _wire.Lane) -> None:
        self.loop = asyncio.new_event_loop()
        # One context for all requests, so that what a cell sets, such as numpy's print options, lasts.
        self.context = contextvars.Context()
        self._shell = shell
        self._lane = lane
        self._busy = False
        self._was_interrupted = False  # since the request was taken, and before its code could be
        self._awaiting: tuple[Execution, asyncio.Task[Json]] | None = None

    def serve(self) -> None:
        """Returns when the lane has ended."""
        self._watch()
        while self._busy or not self._lane.has_ended():
            asyncio.set_event_loop(self.loop)
            try:
                self.loop.run_forever()
            # asyncio passes the first two on from any task or callback, and a cell may stop the loop.
            # The IndexError is asyncio's own, when nest_asyncio has emptied its queue from inside a cell.
            except (KeyboardInterrupt, SystemExit, IndexError):
                pass
            except BaseException as error:
                if self.loop.is_closed() or getattr(error, "errno", None) in (errno.EBADF, errno.EINVAL):
                    raise  # the loop itself is broken
                # From a signal's handler, such as that of an alarm which has outlived its cell.
                self.loop.call_exception_handler({"message": "Exception between cells", "exception": error})
        self.loop.remove_reader(self._lane.fileno())

    def _watch(self) -> None:
        self.loop.add_reader(self._lane.fileno(), self._on_readable)

    def _on_readable(self) -> None:
        # Anew, because a cell may run the loop from inside this call, whose context cannot be entered twice.
        self._watch()
        if self._busy:
            if message := self._lane.take_aside(True):
                self.context.copy().run(self._handle_aside, message)
            return
        self._was_interrupted = False
        if request := self._lane.take():
            self._busy = True
            self.context.run(self._handle, request)
        elif self._lane.has_ended():
            self.loop.stop()

    def serve_one_comm(self) -> None:
        """For a cell that keeps the loop from running, and polls. It may do so from any thread."""
        if self._busy and (message := self._lane.take_aside(False)):
            self.context.copy().run(self._handle_aside, message)

    def _call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        return function(*arguments)

    def _call_aside(self, function: Callable[..., object], *arguments: Any) -> None:
        function(*arguments)

    def _handle_aside(self, message: _wire.Request) -> None:
        """The running cell may be waiting for this very message, such as a widget's new value."""
        _wire.request_variable.set(message)
        running_cell.set(None)
        try:
            self._call_aside(_requests.HANDLERS[message.type], self._shell, _parent.Message(message))
        except (Exception, SystemExit) as error:
            _wire.log(f"{message.type} failed: {error!r}")
        finally:
            self._lane.finish(message, {})

    def _handle(self, request: _wire.Request) -> None:
        _wire.request_variable.set(request)
        execution = None
        try:
            if request.type != "execute_request":
                handler = _requests.HANDLERS[request.type]
                self._finish(request, {"status": "ok"} | self._call(handler, self._shell, _parent.Message(request)))
                return
            execution = Execution(self._shell, request)
            outcome = self._call(execution.run, lambda: self._was_interrupted)
            if isinstance(outcome, dict):
                self._finish(request, outcome, execution)
            else:
                # Not through the loop's task factory: an eager one would run the cell inside this call.
                task = asyncio.Task(outcome, loop=self.loop, context=self.context)
                self._awaiting = execution, task
                task.add_done_callback(lambda _: self._finish_awaited(request, execution, task), context=self.context)
                if self._was_interrupted:
                    self._cancel_cell()
        except BaseException as error:
            self._fail(request, error, execution)

    def _cancel_cell(self) -> None:
        if self._awaiting:
            execution, task = self._awaiting
            execution.cell.interrupted = True
            task.cancel()

    def _finish_awaited(self, request: _wire.Request, execution: Execution, task: asyncio.Task[Json]) -> None:
        self._awaiting = None
        try:
            self._call(lambda: None)  # takes SIGINT back, if the cell set a handler of its own
            self._finish(request, task.result(), execution)
        except BaseException as error:
            self._fail(request, error, execution)

    def _fail(self, request: _wire.Request, error: BaseException, execution: Execution | None) -> None:
        if isinstance(error, Exception):
            _wire.log(f"{request.type} failed: {error!r}")
        self._finish(
            request, execution.fail(error) if execution else {"status": "error", **describe_error(error, [])}, execution
        )

    def _finish(self, request: _wire.Request, reply: Json, execution: Execution | None = None) -> None:
        if not _wire.is_connected():
            os._exit(reply.get("status") == "error")  # a forked child has run off the end of its cell
        self._busy = False
        self._lane.finish(request, reply, bool(execution and execution.stops_on_error and reply["status"] == "error"))


def _is_in_callback(frame: FrameType | None) -> bool:
    """Whether the loop is running a task or a callback, other than those of this file."""
    while frame and frame.f_globals is not globals():
        if frame.f_code is asyncio.Handle._run.__code__:
            return True
        frame = frame.f_back
    return False


class MainWorker(Worker):
    """The main thread's, which is the one that interrupts reach."""

    def __init__(self, shell: Any, lane: _wire.Lane) -> None:
        super().__init__(shell, lane)
        self._waiting_since: float | None = None  # of an interrupt, for the loop to get to it
        asyncio.set_event_loop(self.loop)
        signal.signal(signal.SIGINT, self._on_interrupt)

    def _call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        return _wire.interruptibly(self._on_interrupt, function, *arguments)

    def _call_aside(self, function: Callable[..., object], *arguments: Any) -> None:
        if threading.current_thread() is not threading.main_thread():
            function(*arguments)
            return
        try:
            _wire.interruptibly(signal.getsignal(signal.SIGINT), function, *arguments)
        except KeyboardInterrupt:
            signal.raise_signal(signal.SIGINT)  # it was meant for the cell too

    def _on_interrupt(self, _: int, frame: FrameType | None) -> None:
        """Handles SIGINT while the loop has control: between requests, and in a cell that awaits.

        An exception in asyncio's own code can lose a task's next step, and with it a reply. So this raises only
        inside the cell's coroutine, or in what has kept the loop for long.
        """
        self._was_interrupted = True
        task = asyncio.current_task(self.loop)
        if not _wire.is_connected() or self._is_in_cell(task):
            raise KeyboardInterrupt
        in_background = task is not None or _is_in_callback(frame)
        now = time.monotonic()
        if in_background and now - (self._waiting_since or now) >= _STUCK_SECONDS:
            raise KeyboardInterrupt
        if self._awaiting or (in_background and select.select([self._lane], [], [], 0)[0]):
            self._waiting_since = self._waiting_since or now
            # A task or a callback that has control is left alone if it soon gives that back.
            timer = threading.Timer(_STUCK_SECONDS, self._repeat_interrupt)
            timer.name, timer.daemon = "nbprof-interrupt", True
            self.loop.call_soon_threadsafe(self._cancel, self._awaiting, timer)
            if in_background:
                timer.start()

    def _is_in_cell(self, task: asyncio.Task[Any] | None) -> bool:
        """A task is also the current one while asyncio schedules what follows its step."""
        if not task or not self._awaiting or task is not self._awaiting[1]:
            return False
        return bool(getattr(task.get_coro(), "cr_running", False))

    def _repeat_interrupt(self) -> None:
        if self._waiting_since:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _cancel(self, awaiting: tuple[Execution, asyncio.Task[Json]] | None, timer: threading.Timer) -> None:
        timer.cancel()
        self._waiting_since = None
        if awaiting is self._awaiting:
            self._cancel_cell()
