"""Counts the calls that cuml.accel and cudf.pandas route to the GPU or the CPU.

Neither library's public profiler tells the line: cuml.accel's gives totals, and cudf.pandas's takes over sys.settrace.
So we use the hooks that those profilers use themselves, and cuml.accel's totals where its hooks have changed.
"""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, Protocol

from nbprof._core.tracer import retry_on_interrupt


class Counter(Protocol):
    """What the collector gives us. It is also a cuml.accel Callback."""

    def routing_hook(self, original: Callable[..., Any], first_operand: int, /) -> Callable[..., Any]: ...
    def fallback_hook(self, original: Callable[..., Any], /) -> Callable[..., Any]: ...
    def add_sum(self, name: str, on_gpu: bool, calls: int, seconds: float, reason: str | None = None, /) -> None: ...


def _hook_cuml(counter: Counter, undo: ExitStack) -> bool:
    profilers = sys.modules.get("cuml.accel.profilers")
    callbacks = getattr(profilers, "_CALLBACKS", None)
    interface = getattr(profilers, "Callback", None)
    methods = {name for name in dir(interface) if name.startswith("_on_")}
    if not isinstance(callbacks, list) or methods != {"_on_gpu_call", "_on_cpu_call"}:
        with suppress(Exception):  # Whatever else has changed in this version, its note says enough.
            results = undo.enter_context(sys.modules["cuml.accel"].profile(quiet=True))
            undo.callback(_add_cuml_totals, counter, results.method_calls)
        return False
    callbacks.append(counter)
    undo.enter_context(suppress(ValueError))
    undo.callback(callbacks.remove, counter)
    return True


def _add_cuml_totals(counter: Counter, totals: dict[str, Any]) -> None:
    with suppress(AttributeError, TypeError, ValueError):
        for name, stats in list(totals.items()):
            counter.add_sum(name, True, stats.gpu_calls, stats.gpu_time)
            counter.add_sum(name, False, stats.cpu_calls, stats.cpu_time)
            for reason in sorted(stats.fallback_reasons):
                counter.add_sum(name, False, 0, 0, reason)


def _replace(name: str, original: object, hook: object) -> None:
    """Swaps a function in each module of cudf.pandas that has imported it."""
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("cudf.pandas.") and getattr(module, "__dict__", {}).get(name) is original:
            setattr(module, name, hook)


def _hook_cudf(counter: Counter, undo: ExitStack) -> bool:
    proxies = sys.modules.get("cudf.pandas.fast_slow_proxy")
    route = getattr(proxies, "_fast_slow_function_call", None)
    # Its parameters are the function, in later versions a transfer block, and then *operands.
    first_operand = getattr(getattr(route, "__code__", None), "co_argcount", 0)
    if not route or not first_operand:
        return False
    hooks = [("_fast_slow_function_call", route, counter.routing_hook(route, first_operand))]
    if fall_back := getattr(proxies, "_slow_function_call", None):
        hooks.append(("_slow_function_call", fall_back, counter.fallback_hook(fall_back)))
    for name, original, hook in hooks:
        _replace(name, original, hook)
        undo.callback(_replace, name, hook, original)
    return True


# Each accelerator's module, how to hook it, and the attribute that says whether it is active.
ACCELERATORS = {"cuml.accel": (_hook_cuml, "enabled"), "cudf.pandas": (_hook_cudf, "LOADED")}


def _is_active(name: str) -> bool:
    module = sys.modules.get(name)
    active = module and getattr(module, ACCELERATORS[name][1], True)
    return bool(active() if callable(active) else active)


class Hooks:
    """The adapter of the RAPIDS collector. It imports nothing, and notices an accelerator that the cell loads."""

    def __init__(self) -> None:
        self._undo = ExitStack()
        self._gaps = dict.fromkeys(ACCELERATORS, "were not counted: another profile was already counting them")

    def install(self, counter: Counter) -> None:
        """Hook the accelerators that are imported, active or not, so that one switched on in the cell is counted."""
        with ExitStack() as undo:
            for name, (hook, _) in ACCELERATORS.items():
                if not sys.modules.get(name):
                    self._gaps[name] = "were not counted: it was loaded during the profile. Load it in an earlier cell"
                elif hook(counter, undo):
                    del self._gaps[name]
                else:
                    version = getattr(sys.modules.get(name.partition(".")[0]), "__version__", "unknown")
                    self._gaps[name] = f"are on no line, and may be missing: nbprof does not know version {version}"
            self._undo = undo.pop_all()

    @retry_on_interrupt
    def remove(self) -> None:
        self._undo.close()

    def notes(self) -> list[str]:
        return [f"The calls that {name} routed {gap}." for name, gap in self._gaps.items() if _is_active(name)]
