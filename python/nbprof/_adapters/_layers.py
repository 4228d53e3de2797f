"""Shows the layer recording where torch calls a module, a compiled function and its compiler."""

import functools
import importlib
import inspect
import sys
import threading
from collections.abc import Callable
from types import CodeType
from typing import Any

from nbprof._core import layers as _native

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
    """The adapter of the layers' collector. Raises ValueError without a torch whose modules can be watched."""

    def __init__(self, note: Callable[[str], None]) -> None:
        try:
            self._torch: Any = importlib.import_module("torch")
        except (ImportError, OSError) as error:
            raise ValueError(f"--layers needs torch, which cannot be imported: {error}") from None
        version = getattr(self._torch, "__version__", "of no version")
        try:
            self._module_call = _module_call(self._torch)
            self.disable_modes = self._torch._C.DisableTorchFunction
            """Makes a context in which the user's torch function modes do not see us read a parameter."""
        except (AttributeError, TypeError) as error:
            raise ValueError(f"--layers cannot watch the modules of torch {version}: {error}") from None
        if reason := _why_ops_are_unreadable(self._torch):
            note(f"Ops and backward time were not measured with torch {version}: {reason}.")

    def functions(self) -> list[tuple[int, CodeType]]:
        """Those to watch, each with its role. Importing the compiler takes seconds, so that is left to the program."""
        context = getattr(sys.modules.get("torch._dynamo.eval_frame"), "_TorchDynamoContext", None)
        maker = _code_of(context.__call__) if context else None
        inner = [constant for constant in (maker.co_consts if maker else ()) if isinstance(constant, CodeType)]
        found = {
            _native.CALLS_MODULE: self._module_call,
            _native.LOADS_COMPILER: _code_of(getattr(self._torch, "compile", None)),
            _native.CALLS_COMPILED: next(
                (code for code in reversed(inner) if code.co_name in _COMPILED_WRAPPERS), None
            ),
            _native.COMPILES: _code_of(getattr(sys.modules.get("torch._dynamo.convert_frame"), "_compile", None)),
        }
        return [(role, code) for role, code in found.items() if code]
