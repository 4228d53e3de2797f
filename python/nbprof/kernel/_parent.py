"""The request that output belongs to. Tasks inherit it from the code that starts them, and so do some threads."""

import contextlib
import datetime
import json
from contextvars import Token
from typing import Any

from nbprof.kernel import _wire

Json = dict[str, Any]

_decode = json.JSONDecoder().raw_decode


def parse(part: str) -> Json:
    """C has checked it already."""
    return {} if part == "{}" else _decode(part.lstrip())[0] or {}


def _parse_header(part: str) -> Json:
    header = parse(part)
    with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):
        date = datetime.datetime.fromisoformat(header["date"])
        header["date"] = date if date.tzinfo else date.astimezone()
    return header


class Message(Json):
    """A request in the shape that libraries know from jupyter_client."""

    def __init__(self, request: _wire.Request) -> None:
        header = _parse_header(request.header)
        super().__init__(
            header=header,
            msg_id=header.get("msg_id"),
            msg_type=header.get("msg_type"),
            parent_header=_parse_header(request.parent_header),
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


def get_parent_header() -> Json:
    request = _wire.current_request()
    return _parse_header(request.header) if request else {}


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


header_property = property(lambda _: get_parent_header(), lambda _, header: set_parent(header))
"""The `parent_header` of a stream or a display publisher."""
