from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar, final

_T = TypeVar("_T")

VERSION: str
PROTOCOL_VERSION: str
request_variable: ContextVar[Request | None]

@final
class Request:
    """A message that came in. Its four parts are JSON texts, already checked."""

    type: str
    header: str
    parent_header: str
    metadata: str
    content: str
    buffers: list[bytes]
    def __new__(cls, header: dict[str, Any], /) -> Request: ...

@final
class Lane:
    """The oldest queue that no thread serves yet: the main, service and debug lanes, then the subshells'."""

    def fileno(self) -> int: ...
    def has_ended(self) -> bool: ...
    def take(self) -> Request | None: ...
    def take_aside(self, mute: bool, /) -> Request | None:
        """A comm message, while an earlier request is still being served.

        If there is none, `mute` keeps the descriptor quiet until there is, or until that request is finished.
        """

    def finish(self, request: Request, content: dict[str, Any], abort_waiting: bool = False, /) -> None: ...

@final
class Handover:
    """A method that first leaves the current request on its object, or adopts the one that was left there.

    Where `only_if` says False of the object, it leaves none, so that the object works for whichever cell is running.
    """

    def __new__(
        cls, method: Callable[..., Any], /, *, adopts: bool = False, only_if: Callable[[Any], bool] | None = None
    ) -> Handover: ...

@final
class Stream:
    def __init__(self, descriptor: int, /) -> None: ...
    def write(self, text: str, /) -> int: ...
    def flush(self) -> None: ...

def open(connection_file: str, /) -> int:
    """Returns the descriptor for faulthandler."""

def listen(kernel_info: dict[str, Any], /) -> None: ...
def stop() -> None: ...
def remove_at_shutdown(path: str, /) -> None: ...
def is_connected() -> bool:
    """False in a forked child."""

def session_id() -> str: ...
def new_id() -> str:
    """For a message."""

def log(line: str, /) -> None: ...
def to_json(value: object, /) -> bytes: ...
def murmur2(data: bytes, seed: int, /) -> int: ...
def current_request() -> Request | None: ...
def publish(
    msg_type: str,
    content: Any,
    metadata: Any = None,
    buffers: Iterable[Any] | None = None,
    msg_id: str | None = None,
    /,
) -> bool:
    """Returns False in a forked child, which cannot."""

def outlet() -> object | None:
    """For C code that updates a display of the current request without the GIL: see base/outlet.h."""

def ask(request: Request, content: dict[str, Any], /) -> Request: ...
def interruptibly(handler_afterwards: object, function: Callable[..., _T], /, *arguments: Any) -> _T: ...
def uninterruptibly(function: Callable[[], _T], /) -> _T: ...
