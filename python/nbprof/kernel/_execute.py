"""An execute request, from its code to its reply."""

import asyncio
import functools
import inspect
import json
import sys
from collections.abc import Callable, Coroutine
from typing import Any

from IPython.core.async_helpers import _asyncio_runner
from IPython.core.interactiveshell import InteractiveShell

from nbprof.kernel import _parent, _streams, _wire
from nbprof.kernel._parent import Json
from nbprof.kernel._running import RunningCell, describe_error, running_cell

_numbers_in_use: set[int | None] = set()
_STOCK_METHODS = {name: getattr(InteractiveShell, name) for name in ("run_cell", "_run_cell")}


@functools.cache
def _cell_keywords(shell_class: Any) -> set[str]:
    """Those of cell_id and cell_meta that this version of IPython takes."""
    return {"cell_id", "cell_meta"} & set(inspect.signature(shell_class.run_cell_async).parameters)


def _is_run_cell_wrapped(shell: Any) -> bool:
    """VS Code and some extensions wrap it. Otherwise a cell goes round it, which spares two passes over its source."""
    for name, stock in _STOCK_METHODS.items():  # noqa: SIM110 (every cell comes this way)
        if getattr(getattr(shell, name), "__func__", None) is not stock:
            return True
    return False


def _describe_briefly(error: BaseException) -> Json:
    """For an error whose frames are all the kernel's."""
    described = describe_error(error, [])
    return described | {"traceback": [f"{described['ename']}: {described['evalue']}".removesuffix(": ")]}


def _evaluate(shell: Any, expressions: Json) -> Json:
    """A value that cannot be sent becomes an error under its own key, as one that cannot be computed does."""
    results: Json = shell.user_expressions(expressions)
    for key, result in results.items():
        try:
            results[key] = json.loads(_wire.to_json(result))  # kept, because converting uses up an iterator
        except Exception as error:
            results[key] = {"status": "error", **_describe_briefly(error)}
    return results


class Execution:
    def __init__(self, shell: Any, request: _wire.Request) -> None:
        self._shell = shell
        self._content = content = _parent.parse(request.content)
        self._code: str = content["code"]
        self._silent = bool(content.get("silent"))
        self._store_history = not self._silent and content.get("store_history") not in (False, 0)
        # Older IPythons count a cell when it ends, so one in another subshell would repeat its number in the history.
        self._store_history &= shell.execution_count not in _numbers_in_use
        self.stops_on_error = not self._silent and content.get("stop_on_error") not in (False, 0)
        metadata = _parent.parse(request.metadata)
        known = {"cell_id": metadata.get("cellId"), "cell_meta": metadata}
        self._keywords = {name: known[name] for name in _cell_keywords(type(shell))}  # type: ignore[arg-type]
        self._keywords.update(store_history=self._store_history, silent=self._silent)
        counted = self._store_history and self._code and not self._code.isspace()
        self.cell = RunningCell(number=shell.execution_count if counted else None)
        _numbers_in_use.add(self.cell.number)
        running_cell.set(self.cell)

    def run(self, was_interrupted: Callable[[], bool]) -> Json | Coroutine[Any, Any, Json]:
        """Runs the cell and returns its reply. For a cell that awaits, returns a coroutine that does so."""
        shell, code = self._shell, self._code
        if not self._silent:
            _wire.publish("execute_input", {"code": code, "execution_count": shell.execution_count})
        if was_interrupted():
            raise KeyboardInterrupt
        try:
            transformed, failure = shell.transform_cell(code), None
        except Exception:
            transformed, failure = code, sys.exc_info()
        source = {"transformed_cell": transformed, "preprocessing_exc_tuple": failure}
        # Asking IPython compiles the cell once more, which most cells can be spared.
        awaits = ("await" in transformed or "async" in transformed) and shell.should_run_async(code, **source)
        if shell.trio_runner or (shell.loop_runner is not _asyncio_runner if awaits else _is_run_cell_wrapped(shell)):
            return self._reply(shell.run_cell(code, **self._keywords))
        coroutine = self._run_transformed(source)
        if awaits:
            return coroutine
        try:
            coroutine.send(None)
        except StopIteration as end:
            reply: Json = end.value
            return reply
        coroutine.close()
        raise RuntimeError("the cell awaited, although its source has no top-level await")

    async def _run_transformed(self, source: Json) -> Json:
        shell, result = self._shell, None
        try:
            result = await shell.run_cell_async(self._code, **self._keywords, **source)
        finally:
            shell.events.trigger("post_execute")
            if not self._silent:
                shell.events.trigger("post_run_cell", result)
        return self._reply(result)

    def _reply(self, result: Any) -> Json:
        if result.success and self.cell.result_error:
            return self._failure(self.cell.result_error)
        if result.success:
            asked = self._content.get("user_expressions")
            return self._complete({"status": "ok", "user_expressions": _evaluate(self._shell, asked) if asked else {}})
        error = result.error_in_exec if result.error_before_exec is None else result.error_before_exec
        if isinstance(error, asyncio.CancelledError) and self.cell.interrupted:
            error = KeyboardInterrupt()
        return self._failure(describe_error(error, self.cell.error["traceback"] if self.cell.error else []))

    def fail(self, error: BaseException) -> Json:
        """The reply when `error` struck outside the user's code, where IPython does not catch it."""
        if isinstance(error, asyncio.CancelledError) and self.cell.interrupted:
            error = KeyboardInterrupt()
        self._shell._after_failure(error)
        described = _describe_briefly(error)
        _wire.publish("error", described)
        return self._failure(described)

    def _failure(self, error: Json) -> Json:
        return self._complete({"status": "error", "user_expressions": {}, **error})

    def _complete(self, reply: Json) -> Json:
        _streams.flush_python_buffers()
        _numbers_in_use.discard(self.cell.number)
        payloads = self._shell.payload_manager
        reply["payload"] = list(payloads.read_payload())
        if reply["payload"]:
            payloads.clear_payload()
        reply["execution_count"] = self.cell.number or self._shell.execution_count - 1
        return reply
