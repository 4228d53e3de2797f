"""JupyterLab's debugger: Jupyter's own requests are answered here, the rest by debugpy.

Follows "Debug request" in the Jupyter messaging spec, and the Debug Adapter Protocol.
"""

import ast
import asyncio
import functools
import importlib.util
import os
import select
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from IPython.core.inputtransformer2 import leading_empty_lines

from nbprof.kernel import _cell_files, _parent, _wire
from nbprof.kernel._adapter import Adapter
from nbprof.kernel._parent import Json
from nbprof.kernel._threads import start_thread
from nbprof.kernel._variables import Variables, is_users

_ATTACH_SECONDS = 60
# What runs around each cell. A step past the cell's last line must not end there.
_MACHINERY = ("nbprof", "IPython", "traitlets", "comm", "decorator", "matplotlib_inline")


class _Refused(Exception):
    """Becomes a response without success."""


def _start_debugpy() -> tuple[str, int]:
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")
    try:
        import debugpy
    except ImportError:
        raise _Refused("the debugger needs debugpy: pip install debugpy") from None
    debugpy.configure(subProcess=False)
    address: tuple[str, int] = debugpy.listen(("127.0.0.1", 0))
    return address


def _rules(*, with_libraries: bool) -> list[Json]:
    """Where debugpy may stop. The first rule that matches decides; without one, justMyCode does."""
    specs = filter(None, map(importlib.util.find_spec, _MACHINERY))
    hidden = [f"{Path(spec.origin or '').parent}/**" if spec.parent else spec.origin for spec in specs]
    shown = ["**/site-packages/**", "**/dist-packages/**"] if with_libraries else []
    return [{"path": path, "include": path in shown} for path in hidden + shown]


class Debugger:
    def __init__(self, shell: Any, main_loop: asyncio.AbstractEventLoop, lane: _wire.Lane) -> None:
        self._shell = shell
        self._main_loop = main_loop
        self._lane = lane
        self._adapter: Adapter | None = None
        self._initialized = threading.Event()
        self._breakpoints: dict[str, list[Json]] = {}
        self._paused: frozenset[int] = frozenset()
        self._variables = Variables()
        self._undo: list[Callable[[], object]] = []
        self._handlers: dict[str, Callable[[Json], Json]] = {
            "initialize": self._initialize,
            "attach": self._attach,
            "configurationDone": lambda _: {},  # sent already, as part of attach
            "disconnect": self._disconnect,
            "debugInfo": self._debug_info,
            "dumpCell": lambda arguments: {"sourcePath": _cell_files.write(arguments["code"])},
            "source": lambda arguments: {"content": Path(arguments["source"]["path"]).read_text("utf-8", "replace")},
            "setBreakpoints": self._set_breakpoints,
            "variables": self._variables_of,
            "inspectVariables": self._inspect_variables,
            "richInspectVariables": self._rich_inspect,
            "copyToGlobals": self._copy_to_globals,
            "modules": self._modules,
        }
        shell.events.register("pre_run_cell", lambda _: self._variables.forget())
        start_thread("debugger", self._serve)

    def _serve(self) -> None:
        """Taking a request publishes `busy`, so the next is taken only after this one's `idle`."""
        waiting = select.poll()
        waiting.register(self._lane, select.POLLIN)
        while not self._lane.has_ended() and waiting.poll():
            if not (request := self._lane.take()):
                continue
            content = _parent.parse(request.content)
            command = content["command"]
            handler = self._handlers.get(command) or functools.partial(self._forward, command)
            response = {"type": "response", "seq": content["seq"], "request_seq": content["seq"], "command": command}
            try:
                self._lane.finish(
                    request, response | {"success": True, "body": handler(content.get("arguments") or {})}
                )
            except BaseException as error:
                cause = str(error) if isinstance(error, _Refused) else repr(error)
                self._lane.finish(request, response | {"success": False, "message": cause, "body": {}})

    def _send(self, command: str, arguments: Json) -> Future[Json]:
        if not self._adapter:
            raise _Refused(f"{command} needs a debugger that has been started")
        return self._adapter.send(command, arguments)

    def _body_of(self, pending: Future[Json]) -> Json:
        response = pending.result()
        if not response["success"]:
            raise _Refused(response.get("message", "debugpy refused the request"))
        return response.get("body") or {}

    def _forward(self, command: str, arguments: Json) -> Json:
        return self._body_of(self._send(command, arguments))

    def _on_event(self, event: Json) -> None:
        name, body = event["event"], event.get("body", {})
        if name == "initialized":
            self._initialized.set()
        elif name == "stopped":
            self._paused |= {body["threadId"]}
        elif name == "continued":
            self._paused = frozenset() if body.get("allThreadsContinued") else self._paused - {body["threadId"]}
        _wire.publish("debug_event", event)

    @functools.cached_property
    def _address(self) -> tuple[str, int]:
        """debugpy starts once in a process, and traces the thread that starts it."""

        async def start() -> tuple[str, int]:
            return _start_debugpy()

        return asyncio.run_coroutine_threadsafe(start(), self._main_loop).result()

    def _initialize(self, arguments: Json) -> Json:
        if not self._adapter:
            hook = sys.breakpointhook
            self._adapter = Adapter(self._address, self._on_event)
            self._undo.append(lambda: setattr(sys, "breakpointhook", hook))
            sys.breakpointhook = sys.modules["debugpy"].breakpoint
            # Breakpoints are set by the lines as typed, so blank ones at the top must stay.
            steps = self._shell.input_transformer_manager.cleanup_transforms
            if leading_empty_lines in steps:
                self._undo.append(
                    functools.partial(steps.insert, steps.index(leading_empty_lines), leading_empty_lines)
                )
                steps.remove(leading_empty_lines)
        return self._forward("initialize", arguments)

    def _attach(self, arguments: Json) -> Json:
        if not self._adapter:
            raise _Refused("attach needs a debugger that has been started")
        host, port = self._address
        rules = _rules(with_libraries=not arguments.get("justMyCode"))
        settings = {"justMyCode": True, "rules": rules} | arguments | {"connect": {"host": host, "port": port}}
        attached = self._send("attach", settings)
        # debugpy answers only when it is configured, but JupyterLab configures only when it is answered.
        attached.add_done_callback(lambda _: self._initialized.set())
        if not self._initialized.wait(_ATTACH_SECONDS):
            raise _Refused(f"debugpy did not attach within {_ATTACH_SECONDS} seconds")
        if not attached.done():
            self._forward("configurationDone", {})
        return self._body_of(attached)

    def _disconnect(self, arguments: Json) -> Json:
        if not self._adapter:
            return {}
        try:
            return self._forward("disconnect", arguments | {"terminateDebuggee": False})
        finally:
            self._adapter.close()
            self._adapter, self._breakpoints, self._paused = None, {}, frozenset()
            self._initialized.clear()
            while self._undo:
                self._undo.pop()()

    def _debug_info(self, _: Json) -> Json:
        return {
            "isStarted": self._adapter is not None,
            "hashMethod": "Murmur2",
            "hashSeed": _cell_files.HASH_SEED,
            "tmpFilePrefix": _cell_files.FOLDER,
            "tmpFileSuffix": ".py",
            "breakpoints": [{"source": path, "breakpoints": each} for path, each in self._breakpoints.items()],
            "stoppedThreads": sorted(self._paused),
            "richRendering": True,
            "exceptionPaths": ["Python Exceptions"],
            "copyToGlobals": True,
        }

    def _set_breakpoints(self, arguments: Json) -> Json:
        body = self._forward("setBreakpoints", arguments)
        # debugpy moves a breakpoint to a line that has code.
        pairs = zip(arguments.get("breakpoints", ()), body["breakpoints"], strict=False)
        self._breakpoints[arguments["source"]["path"]] = [
            asked | {"line": placed.get("line", asked["line"])} for asked, placed in pairs
        ]
        return body

    def _variables_of(self, arguments: Json) -> Json:
        if (reference := arguments["variablesReference"]) in self._variables:
            return {"variables": self._variables.of_reference(reference)}
        return {
            "variables": [each for each in self._forward("variables", arguments)["variables"] if is_users(each["name"])]
        }

    def _inspect_variables(self, _: Json) -> Json:
        return {"variables": self._variables.of_namespace(self._shell.user_ns, self._shell.user_ns_hidden)}

    def _rich_inspect(self, arguments: Json) -> Json:
        name = arguments["variableName"]
        if not name.isidentifier():  # such as debugpy's group "special variables"
            data, metadata = {}, {}
        elif self._paused and "frameId" in arguments:
            expression = f"__import__('IPython').get_ipython().display_formatter.format({name})"
            in_frame = {"expression": expression, "frameId": arguments["frameId"], "context": "clipboard"}
            data, metadata = ast.literal_eval(self._forward("evaluate", in_frame)["result"])
        else:
            data, metadata = self._shell.display_formatter.format(self._shell.user_ns[name])
        return {"data": data, "metadata": metadata}

    def _copy_to_globals(self, arguments: Json) -> Json:
        source, target = arguments["srcVariableName"], arguments["dstVariableName"]
        if not (source.isidentifier() and target.isidentifier()):
            raise _Refused("srcVariableName and dstVariableName must be names of variables")
        copy = {"expression": f"globals()[{target!r}]", "value": source, "frameId": arguments["srcFrameId"]}
        return self._forward("setExpression", copy)

    def _modules(self, arguments: Json) -> Json:
        # Past the module's own hooks, which would make a lazy one load.
        files = {
            name: object.__getattribute__(module, "__dict__").get("__file__")
            for name, module in sys.modules.copy().items()
            if issubclass(type(module), type(sys))
        }
        rows = [{"id": name, "name": name, "path": path} for name, path in files.items() if str(path).endswith(".py")]
        wanted = rows[arguments.get("startModule") or 0 :][: arguments.get("moduleCount") or None]
        return {"modules": wanted, "totalModules": len(rows)}
