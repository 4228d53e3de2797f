"""The object that libraries find as `get_ipython().kernel`, and the threads that it runs."""

import functools
import importlib.util
import logging
import selectors
import sys
from collections.abc import Generator, Iterable
from typing import Any

import comm
import IPython

from nbprof.kernel import _parent, _requests, _streams, _wire
from nbprof.kernel._parent import Json
from nbprof.kernel._patches import StandIn
from nbprof.kernel._session import Session
from nbprof.kernel._threads import start_thread
from nbprof.kernel._worker import MainWorker, Worker


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            for line in self.format(record).splitlines():
                _wire.log(line)
        except Exception:
            self.handleError(record)


class _Done:
    """What a method returns that some callers await, and others do not."""

    def __await__(self) -> Generator[None]:
        yield from ()


class Kernel(StandIn):
    implementation = "nbprof"
    session = Session()
    iopub_socket = None  # libraries pass it to send_response
    _parent_header = property(lambda _: _parent.get_parent())  # ipywidgets 7's name for the request

    raw_input = staticmethod(_streams.ask_line)
    getpass = staticmethod(_streams.ask_password)

    def __init__(self, shell: Any, connection_file: str) -> None:
        self.shell = shell
        self.connection_file = connection_file
        self.comm_manager = comm.get_comm_manager()
        self._main = MainWorker(shell, _wire.Lane())
        self._service_lane = _wire.Lane()
        self._debug_lane = _wire.Lane()
        self._parent_ident = {"shell": None, "control": None}  # libraries pass it to set_parent
        # jupyter_ui_poll replaces this entry to hold cells back. Nothing reads it, since they wait their turn anyway.
        self.shell_handlers: dict[str, object] = {"execute_request": None}

    def get_parent(self, channel: str | None = None) -> Json:
        return _parent.get_parent()

    def set_parent(self, ident: object, parent: Json, channel: str = "shell") -> None:
        _parent.set_parent(parent)

    def send_response(
        self,
        stream: object,
        msg_or_type: Json | str,
        content: Json | None = None,
        ident: object = None,
        buffers: Iterable[Any] | None = None,
        track: bool = False,
        header: Json | None = None,
        metadata: Json | None = None,
        channel: str | None = None,
    ) -> Json:
        """Publishes a message for the current request."""
        parent = _parent.get_parent_header()
        return self.session.send(stream, msg_or_type, content, parent, ident, buffers, track, header, metadata)

    def _answer(self, msg_type: str, **content: Any) -> Json:
        return {"status": "ok"} | _requests.HANDLERS[msg_type](self.shell, {"content": content})

    def do_complete(self, code: str, cursor_pos: int | None = None) -> Json:
        """VS Code calls this and `do_inspect` from a thread, where other front ends send a request."""
        return self._answer("complete_request", code=code, cursor_pos=cursor_pos)

    def do_inspect(
        self, code: str, cursor_pos: int | None = None, detail_level: int = 0, omit_sections: Iterable[str] = ()
    ) -> Json:
        options = {"detail_level": detail_level, "omit_sections": omit_sections}
        return self._answer("inspect_request", code=code, cursor_pos=cursor_pos, **options)

    def do_is_complete(self, code: str) -> Json:
        return self._answer("is_complete_request", code=code)

    def do_one_iteration(self) -> _Done:
        """Handles one comm message that waits behind the running cell, such as a click on a widget."""
        self._main.serve_one_comm()
        return _Done()

    def do_shutdown(self, restart: bool = False) -> Json:
        """Ends the process after the current cell. A Jupyter server then starts a new one."""
        self._main.loop.call_soon_threadsafe(_wire.stop)
        return {"status": "ok", "restart": restart}

    @functools.cached_property
    def log(self) -> logging.Logger:
        """Writes to the kernel's log, and not to a cell."""
        log = logging.getLogger("nbprof.kernel")
        log.propagate = False
        log.setLevel(self.shell.parent.log_level)
        log.addHandler(_LogHandler())
        return log

    @property
    def io_loop(self) -> Any:
        """The main shell's event loop, as Tornado's."""
        loops, loop = importlib.import_module("tornado.platform.asyncio"), self._main.loop
        return loops.IOLoop._ioloop_for_asyncio.get(loop) or loops.AsyncIOLoop(asyncio_loop=loop, make_current=False)

    @property
    def execution_count(self) -> int:
        return int(self.shell.execution_count)

    @property
    def kernel_info(self) -> Json:
        can_debug = importlib.util.find_spec("debugpy") is not None
        return {
            "status": "ok",
            "protocol_version": _wire.PROTOCOL_VERSION,
            "implementation": self.implementation,
            "implementation_version": _wire.VERSION,
            "language_info": {
                "name": "python",
                "version": sys.version.split()[0],
                "mimetype": "text/x-python",
                "file_extension": ".py",
                "pygments_lexer": "ipython3",
                "codemirror_mode": {"name": "ipython", "version": 3},
                "nbconvert_exporter": "python",
            },
            "banner": f"Python {sys.version}\nIPython {IPython.__version__} in the nbprof kernel. Type ? for help.\n",
            "help_links": [
                {"text": "Python", "url": "https://docs.python.org/{}.{}".format(*sys.version_info)},
                {"text": "IPython", "url": "https://ipython.readthedocs.io/"},
            ],
            "debugger": can_debug,
            "supported_features": ["kernel subshells", *(["debugger"] if can_debug else [])],
        }

    def _listen(self) -> None:
        _wire.publish("status", {"execution_state": "starting"})
        _wire.listen(self.kernel_info)
        start_thread("service", self._serve_control)

    def _serve_control(self) -> None:
        """Starts each subshell's thread, and the debugger's when its first request waits."""
        selector = selectors.PollSelector()
        selector.register(self._service_lane, selectors.EVENT_READ, self._start_subshell)
        selector.register(self._debug_lane, selectors.EVENT_READ, functools.partial(self._start_debugger, selector))
        while (ready := selector.select()) and not self._service_lane.has_ended():
            for key, _ in ready:
                try:
                    key.data()
                except Exception as error:
                    _wire.log(f"a control request failed: {error!r}")

    def _start_debugger(self, selector: selectors.BaseSelector) -> None:
        selector.unregister(self._debug_lane)
        from nbprof.kernel._debugger import Debugger

        Debugger(self.shell, self._main.loop, self._debug_lane)

    def _start_subshell(self) -> None:
        if self._service_lane.take():
            start_thread("subshell", functools.partial(self._serve_subshell, _wire.Lane()), runs_user_code=True)

    def _serve_subshell(self, lane: _wire.Lane) -> None:
        worker = Worker(self.shell, lane)
        worker.serve()
        worker.loop.close()
