"""The request that output belongs to. Tasks and threads inherit it from the code that starts them."""

import json
import threading
from concurrent.futures.thread import _WorkItem
from contextvars import Token
from typing import Any

from nbprof.kernel import _wire

Json = dict[str, Any]

# Each starts one lasting thread, on first use, that then writes for whichever cell is running.
_MODULES_WITH_SHARED_THREADS = frozenset({"ipyparallel.client.client", "tqdm._monitor"})

_decode = json.JSONDecoder().raw_decode


def parse(part: str) -> Json:
    """C has checked it already."""
    return {} if part == "{}" else _decode(part.lstrip())[0] or {}


class Message(Json):
    """A request in the shape that libraries know from jupyter_client."""

    def __init__(self, request: _wire.Request) -> None:
        header = parse(request.header)
        super().__init__(
            header=header,
            msg_id=header.get("msg_id"),
            msg_type=header.get("msg_type"),
            parent_header=parse(request.parent_header),
            metadata=parse(request.metadata),
            content=parse(request.content),
            buffers=[memoryview(buffer) for buffer in request.buffers],
        )
        self.request = request

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def get_parent() -> Json:
    request = _wire.current_request()
    return Message(request) if request else {}


def _request_for(header: Json) -> _wire.Request:
    """The current request if it matches, since one made from a header has no content and no sender to ask."""
    current = _wire.current_request()
    if current and parse(current.header).get("msg_id") == header.get("msg_id"):
        return current
    return _wire.Request(header)


def set_parent_for_now(parent: Json | None) -> Token[_wire.Request | None]:
    """As set_parent, until the token is given to `reset_parent`."""
    if isinstance(parent, Message):
        return _wire.request_variable.set(parent.request)
    return _wire.request_variable.set(_request_for(parent.get("header", parent)) if parent else None)


def reset_parent(token: Token[_wire.Request | None]) -> None:
    _wire.request_variable.reset(token)


def set_parent(parent: Json | None) -> None:
    """Sends the calling task's or thread's further output to `parent`, a message or its header."""
    set_parent_for_now(parent)


def pass_on_to_threads() -> None:
    """A thread works for the cell that starts it, and a pool's thread for the cell that submitted its job."""
    for owner, name, adopts in [
        (threading.Thread, "start", False),
        (_WorkItem, "__init__", False),
        (_WorkItem, "run", True),
    ]:
        setattr(owner, name, _wire.Handover(getattr(owner, name), adopts=adopts, exempt=_MODULES_WITH_SHARED_THREADS))
