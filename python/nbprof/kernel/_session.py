"""The part of jupyter_client's Session through which libraries publish, as `kernel.session`."""

import contextvars
import datetime
from collections.abc import Iterable
from typing import Any

from nbprof.kernel import _parent, _wire
from nbprof.kernel._parent import Json


class Session:
    username = "kernel"

    @property
    def session(self) -> str:
        return _wire.session_id()

    def msg_header(self, msg_type: str) -> Json:
        return {
            "msg_id": _wire.new_id(),
            "msg_type": msg_type,
            "session": self.session,
            "username": self.username,
            "date": datetime.datetime.now(datetime.UTC),
            "version": _wire.PROTOCOL_VERSION,
        }

    def msg(
        self,
        msg_type: str,
        content: Json | None = None,
        parent: Json | None = None,
        header: Json | None = None,
        metadata: Json | None = None,
    ) -> Json:
        """A message for `send`. `parent` is a message or its header."""
        header = header or self.msg_header(msg_type)
        return {
            "header": header,
            "msg_id": header["msg_id"],
            "msg_type": header["msg_type"],
            "parent_header": dict(parent.get("header", parent)) if parent else {},
            "content": content or {},
            "metadata": metadata or {},
        }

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
    ) -> Json:
        """Publishes a message, and returns it. Without a parent, it answers the current request."""
        if isinstance(msg_or_type, str):
            message = self.msg(msg_or_type, content, parent, header, metadata)
        else:
            message = msg_or_type
            parent, buffers = message.get("parent_header"), buffers or message.get("buffers")
        context = contextvars.copy_context()
        if parent:
            context.run(_parent.set_parent, parent)
        header = message["header"]
        parts = message.get("content") or {}, message.get("metadata"), buffers
        context.run(_wire.publish, header["msg_type"], *parts, header.get("msg_id"))
        return message
