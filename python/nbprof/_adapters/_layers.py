"""Shows the layer recording where torch calls a module, a compiled function and its compiler."""

import contextlib
import functools
import importlib
import inspect
import sys
import threading
from collections.abc import Callable
from types import CodeType
from typing import Any

from nbprof._core import layers as _native

# The views take 4 and 3, cProfile has 2, and 1 and 0 are for coverage and debuggers.
_TOOL_IDS = (5, 3, 4, 1, 0)

# What torch.compile returns: the second name is that of older releases.
_COMPILED_WRAPPERS = ("compile_wrapper", "_fn")


def _show_samples(torch: Any) -> None:
    """The calls that tracer/layers/torch/layout.c expects."""
    tensor, deep = torch.empty(7, 11, 13, dtype=torch.int16), torch.empty(1, 2, 1, 2, 1, 2, dtype=torch.float64)
    values = (123456789, tensor, None, True, 0.5, 1 + 2j, "text", torch.device("meta"), [1, 2], (3, 4, 5, 6))
    handle = torch.autograd._record_function_with_args_enter("nbprof", *values, (deep, False))
    torch.autograd._record_function_with_args_exit(handle)
    # Called directly, since backward() would start autograd's threads.
    deep.requires_grad_().clone().clone().grad_fn(deep.detach())


@functools.cache
def _why_ops_are_unreadable(torch: Any) -> str | None:
    failures: list[Exception] = []

    def learn() -> None:
        try:
            _native.learn(lambda: _show_samples(torch))
        except Exception as error:
            failures.append(error)

    # A new thread is outside the user's no_grad, inference_mode and other modes.
    thread = threading.Thread(target=learn, name="nbprof layers")
    thread.start()
    thread.join()
    return str(failures[0]) if failures else None


def _code_of(function: Any) -> CodeType | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code if isinstance(code, CodeType) else None


def _module_call(torch: Any) -> CodeType:
    """The code that each call of a module runs, with the module in `self`."""
    code = _code_of(torch.nn.Module.__call__)
    if code is None or code.co_varnames[:1] != ("self",):
        raise TypeError("Module.__call__ is not a plain Python method")
    return code


class Layers:
    """The layers of one recording. Raises ValueError without a torch whose modules can be watched."""

    def __init__(self, max_events: int, note: Callable[[str], None]) -> None:
        try:
            self._torch: Any = importlib.import_module("torch")
        except (ImportError, OSError) as error:
            raise ValueError(f"--layers needs torch, which cannot be imported: {error}") from None
        version = getattr(self._torch, "__version__", "of no version")
        try:
            self._module_call = _module_call(self._torch)
            self._disable_modes = self._torch._C.DisableTorchFunction
        except (AttributeError, TypeError) as error:
            raise ValueError(f"--layers cannot watch the modules of torch {version}: {error}") from None
        self._max_events = max_events
        self._note = note
        self._is_open = False
        self._tool = -1
        self._undo = contextlib.ExitStack()
        if reason := _why_ops_are_unreadable(self._torch):
            note(f"Ops and backward time were not measured with torch {version}: {reason}.")

    def open(self) -> None:
        """Do the slow part of starting."""
        self._is_open = _native.open(self._disable_modes, self._watch_compiler)
        if not self._is_open:
            self._note("No layers were recorded, because another profile of layers was running.")
            return
        self._undo.callback(_native.close)
        self._listen()
        self._watch(_native.CALLS_MODULE, self._module_call)
        if loader := _code_of(getattr(self._torch, "compile", None)):
            self._watch(_native.LOADS_COMPILER, loader)
        self._watch_compiler()

    def start(self) -> None:
        if self._is_open:
            _native.start(self._max_events)

    def stop(self) -> None:
        if self._is_open and not _native.stop():
            self._note("Another profiler took Python's profile hook, so the modules that ran after that are missing.")

    def close(self) -> None:
        self._is_open = False
        self._undo.close()

    def _listen(self) -> None:
        if sys.version_info >= (3, 12):
            monitoring, events = sys.monitoring, sys.monitoring.events
            self._tool = tool = next((tool for tool in _TOOL_IDS if monitoring.get_tool(tool) is None), -1)
            if tool < 0:
                raise RuntimeError("other tools have taken all the ids of sys.monitoring")
            monitoring.use_tool_id(tool, "nbprof")
            self._undo.callback(monitoring.free_tool_id, tool)
            for event in (events.PY_START, events.PY_RETURN, events.PY_UNWIND):
                monitoring.register_callback(
                    tool, event, _native.on_enter if event == events.PY_START else _native.on_leave
                )
                self._undo.callback(monitoring.register_callback, tool, event, None)
            monitoring.set_events(tool, events.PY_UNWIND)
            self._undo.callback(monitoring.set_events, tool, 0)
        elif threading.getprofile() is None:
            threading.setprofile(_native.on_new_thread)
            self._undo.callback(threading.setprofile, None)

    def _watch(self, role: int, code: CodeType) -> None:
        _native.watch(role, code)
        if sys.version_info >= (3, 12):
            monitoring = sys.monitoring
            monitoring.set_local_events(self._tool, code, monitoring.events.PY_START | monitoring.events.PY_RETURN)
            self._undo.callback(monitoring.set_local_events, self._tool, code, 0)

    def _watch_compiler(self) -> None:
        """Importing the compiler takes seconds, so this waits until the program has."""
        context = getattr(sys.modules.get("torch._dynamo.eval_frame"), "_TorchDynamoContext", None)
        maker = _code_of(context.__call__) if context else None
        for constant in maker.co_consts if maker else ():
            if isinstance(constant, CodeType) and constant.co_name in _COMPILED_WRAPPERS:
                self._watch(_native.CALLS_COMPILED, constant)
        if compiler := _code_of(getattr(sys.modules.get("torch._dynamo.convert_frame"), "_compile", None)):
            self._watch(_native.COMPILES, compiler)
