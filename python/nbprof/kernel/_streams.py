"""sys.stdout, sys.stderr, input() and getpass(), as the notebook sees them."""

import builtins
import getpass
import io
import sys
from typing import Any

from IPython.core.error import StdinNotImplementedError

from nbprof.kernel import _parent, _wire


class _Descriptor(io.FileIO):
    def close(self) -> None:
        """Stays open, for a text wrapper closes its buffer when it is collected."""


class OutStream(io.TextIOBase):
    encoding = "utf-8"
    errors = "backslashreplace"
    line_buffering = False

    def __init__(self, name: str, descriptor: int) -> None:
        self.name = name
        self.buffer = _Descriptor(descriptor, "w", closefd=False)
        stream = _wire.Stream(descriptor)
        # On the instance, so that a print runs no Python frame.
        vars(self).update(write=stream.write, flush=stream.flush)

    def fileno(self) -> int:
        return self.buffer.fileno()

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Stays open, for later cells need it."""

    def reconfigure(self, **_: Any) -> None:
        """Scripts call this to get UTF-8 and timely output, which they have already."""

    set_parent = staticmethod(_parent.set_parent)
    parent_header = _parent.header_property


def flush_python_buffers() -> None:
    """Empties any streams that a cell has put in the place of ours."""
    for stream in (sys.stdout, sys.stderr):
        if stream and type(stream) is not OutStream:
            try:  # noqa: SIM105 (every display comes this way)
                stream.flush()
            except Exception:
                pass


def _ask(prompt: object, password: bool) -> str:
    request = _wire.current_request()
    if not (request and _wire.is_connected() and _parent.parse(request.content).get("allow_stdin")):
        raise StdinNotImplementedError("input was asked for, but this front end cannot answer here")
    flush_python_buffers()
    answer = _wire.ask(request, {"prompt": str(prompt), "password": password})
    value: str = _parent.parse(answer.content)["value"]
    if value == "\x04":  # how consoles send Ctrl-D
        raise EOFError
    return value


def ask_line(prompt: object = "") -> str:
    """Read a line from the front end."""
    return _ask(prompt, password=False)


def ask_password(prompt: object = "Password: ", stream: object = None, *, echo_char: object = None) -> str:
    """Read a line from the front end, which does not show it."""
    return _ask(prompt, password=True)


def _unbuffered(name: str, descriptor: int) -> io.TextIOWrapper:
    raw = _Descriptor(descriptor, "w", closefd=False)
    raw.name = name
    stream = io.TextIOWrapper(raw, OutStream.encoding, OutStream.errors, write_through=True)
    vars(stream).update(mode="w")
    return stream


def install() -> None:
    for original in (sys.__stdout__, sys.__stderr__):
        if original:
            original.reconfigure(line_buffering=True)
    # Code that goes back to these two must not leave an unfinished line in a buffer.
    vars(sys).update(__stdout__=_unbuffered("<stdout>", 1), __stderr__=_unbuffered("<stderr>", 2))
    sys.stdout, sys.stderr = OutStream("stdout", 1), OutStream("stderr", 2)
    builtins.input = ask_line
    getpass.getpass = ask_password
