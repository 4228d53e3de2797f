"""The object that libraries find as `get_ipython().kernel`, and the threads that it runs."""

import contextvars
import functools
import importlib.util
import selectors
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import comm
import IPython

from nbprof.kernel import _parent, _streams, _wire
from nbprof.kernel._parent import Json
from nbprof.kernel._threads import start_thread
from nbprof.kernel._worker import MainWorker, Worker

if TYPE_CHECKING:
    from nbprof.kernel._debugger import Debugger


class _Session:
    """The part of jupyter_client's Session through which libraries publish."""

    def send(
        self,
        stream: object,
        msg_or_type: Json | str,
        content: Json | None = None,
        parent: Json | None = None,
        ident: object = None,
        buffers: Iterable[Any] | None = None,
        track: bool = False,
        header: Json | None = None,
        metadata: Json | None = None,
    ) -> None:
        """Publishes under a header of the kernel's own. The message answers `parent`, or else the current request."""
        if isinstance(msg_or_type, str):
            msg_type = msg_or_type
        else:
            message = msg_or_type
            msg_type, content, metadata = message["header"]["msg_type"], message.get("content"), message.get("metadata")
            parent, buffers = message.get("parent_header"), buffers or message.get("buffers")
        context = contextvars.copy_context()
        if parent:
            context.run(_parent.set_parent, parent)
        context.run(_wire.publish, msg_type, content or {}, metadata, buffers)


class Kernel:
    implementation = "nbprof"
    session = _Session()
    iopub_socket = None  # libraries pass it to send_response

    raw_input = staticmethod(_streams.ask_line)
    getpass = staticmethod(_streams.ask_password)

    def __init__(self, shell: Any, connection_file: str) -> None:
        self.shell = shell
        self.connection_file = connection_file
        self.comm_manager = comm.get_comm_manager()
        self._main = MainWorker(shell, _wire.Lane())
        self._service_lane = _wire.Lane()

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
    ) -> None:
        """Publishes a message for the current request."""
        self.session.send(stream, msg_or_type, content, None, ident, buffers, track, header, metadata)

    def do_shutdown(self, restart: bool = False) -> Json:
        """Ends the process after the current cell. A Jupyter server then starts a new one."""
        self._main.loop.call_soon_threadsafe(_wire.stop)
        return {"status": "ok", "restart": restart}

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

    @functools.cached_property
    def _debugger(self) -> "Debugger":
        from nbprof.kernel._debugger import Debugger

        return Debugger(self.shell, self._main.loop, self._service_lane)

    def _serve_control(self) -> None:
        """Serves the two control requests that need Python."""
        lane, selector = self._service_lane, selectors.PollSelector()
        selector.register(lane, selectors.EVENT_READ)
        while not lane.has_ended():
            selector.select()
            if not (request := lane.take()):
                continue
            try:
                if request.type == "debug_request":
                    self._debugger.submit(request)
                else:
                    start_thread("subshell", functools.partial(self._serve_subshell, _wire.Lane()), runs_user_code=True)
            except Exception as error:
                _wire.log(f"{request.type} failed: {error!r}")

    def _serve_subshell(self, lane: _wire.Lane) -> None:
        worker = Worker(self.shell, lane)
        worker.serve()
        worker.loop.close()
