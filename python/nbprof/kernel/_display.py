"""IPython's displays and results, as messages."""

# IPython is only partly annotated, and these classes inherit from it.
# mypy: allow-untyped-calls

import threading
from collections.abc import Callable
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher

from nbprof.kernel import _parent, _streams, _wire
from nbprof.kernel._parent import Json
from nbprof.kernel._running import running_cell
from nbprof.kernel._session import Session

Hook = Callable[[Json], Json | None]


class _Outlet(threading.local):
    """Publishes, after the calling thread's hooks have changed or swallowed the message."""

    def __init__(self) -> None:
        self.hooks: list[Hook] = []

    def send(self, msg_type: str, content: Json) -> None:
        if self.hooks:
            message: Json | None = Session().msg(msg_type, content, _parent.get_parent_header())
            for hook in self.hooks:
                message = message and hook(message)
            if not message:
                return
            content = message["content"]
        _streams.flush_python_buffers()
        if not _wire.publish(msg_type, content) and "text/plain" in content.get("data", ()):
            print(content["data"]["text/plain"])


class _Hookable:
    """The methods through which widget libraries catch output in ipykernel."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self._outlet = _Outlet()
        super().__init__(*arguments, **keywords)

    def register_hook(self, hook: Hook) -> None:
        self._outlet.hooks.append(hook)

    def unregister_hook(self, hook: Hook) -> bool:
        if found := hook in self._outlet.hooks:
            self._outlet.hooks.remove(hook)
        return found

    set_parent = staticmethod(_parent.set_parent)
    parent_header = _parent.header_property


class Publisher(_Hookable, DisplayPublisher):
    def publish(
        self,
        data: Json,
        metadata: Json | None = None,
        source: object = None,
        *,
        transient: Json | None = None,
        update: bool = False,
        **_: Any,
    ) -> None:
        self._validate_data(data, metadata)
        content = {"data": data, "metadata": metadata or {}, "transient": transient or {}}
        self._outlet.send("update_display_data" if update else "display_data", content)

    def _native_outlet(self) -> object | None:
        """For a live report. A hook must see each message, so that takes Python."""
        return None if self._outlet.hooks else _wire.outlet()

    def clear_output(self, wait: bool = False) -> None:
        self._outlet.send("clear_output", {"wait": wait})


class ResultHook(_Hookable, DisplayHook):
    exec_result: Any = None  # set twice for each cell, and slow as a trait

    def start_displayhook(self) -> None:
        pass

    def write_output_prompt(self) -> None:
        pass

    def compute_format_data(self, result: object) -> Any:
        cell = running_cell.get()
        earlier = cell and cell.error
        formats = super().compute_format_data(result)
        if cell and cell.error is not earlier:
            cell.result_error = cell.error
        return formats

    def write_format_data(self, format_dict: Json, md_dict: Json | None = None) -> None:
        # A subshell may have run a cell since this one began, and moved the count on.
        count = ((cell := running_cell.get()) and cell.number) or self.prompt_count
        self._outlet.send("execute_result", {"data": format_dict, "metadata": md_dict or {}, "execution_count": count})

    def finish_displayhook(self) -> None:
        pass
