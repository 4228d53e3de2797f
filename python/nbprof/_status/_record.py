"""The status records in Jupyter's runtime folder. tracer/journal/status.c keeps this process's own up to date."""

import atexit
import contextlib
import json
import os
import stat
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_PREFIX, _SUFFIX = "nbprof-", ".status"
_KEPT_SECONDS = 7 * 24 * 3600
_MOST_BYTES = 1 << 16

_SPOT = {"cell": int, "line": int, "bytes": int, "file": str, "source": str}
_CELL = {"number": int, "start_ns": int, "line_start_ns": int, "shows_outputs": bool, "lines": [_SPOT]}
_SHAPE = {
    **{"pid": int, "started": int, "machine": str, "name": str, "oom_counter": str, "oom_kills": int},
    **{"resident_bytes": int, "written_ns": int, "cells": [_CELL], "growth": [_SPOT]},
}

Status = dict[str, Any]
"""A record's content, as `_SHAPE` has it. One that a later kernel has taken over also has "was_out_of_memory",
and "was_told" once that kernel has printed it."""


class Kernel(NamedTuple):
    """What only our own kernel offers."""

    connection_file: str
    log: Callable[[str], None]
    remove_at_shutdown: Callable[[str], None]


def folder() -> str:
    """As jupyter_core finds it on Linux. That is slow to import, and need not be installed."""
    data = os.environ.get("XDG_DATA_HOME") or os.path.join(os.path.realpath(os.path.expanduser("~")), ".local", "share")
    jupyter = os.environ.get("JUPYTER_DATA_DIR") or os.path.join(data, "jupyter")
    return os.path.abspath(os.environ.get("JUPYTER_RUNTIME_DIR") or os.path.join(jupyter, "runtime"))


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except (OSError, ValueError):
        return ""


def machine() -> str:
    """Names the boot and the container, within which process ids mean something. A home folder may serve many."""
    boot = _read("/proc/sys/kernel/random/boot_id").strip() or os.uname().nodename
    with contextlib.suppress(OSError):
        return f"{boot} {os.readlink('/proc/self/ns/pid')}"
    return os.uname().nodename


def _process(pid: int | str) -> tuple[int, int] | None:
    """Its start time and its resident bytes, from proc_pid_stat(5). None once it has ended."""
    fields = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    if len(fields) < 22 or fields[0] in "ZX":
        return None
    return int(fields[19]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")


def oom_kills(counter: str) -> int:
    """-1 where there is no such counter."""
    counts = dict(line.partition(" ")[::2] for line in _read(counter).splitlines())
    return int(count) if (count := counts.get("oom_kill", "")).isdecimal() else -1


def _oom_counter() -> str:
    """The file in which this process's cgroup counts out-of-memory kills. A container may see that as the root."""
    for line in _read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            root, name = ("/sys/fs/cgroup/memory", "oom_control") if controllers else ("/sys/fs/cgroup", "events")
            for counter in f"{root}{path.rstrip('/')}/memory.{name}", f"{root}/memory.{name}":
                if oom_kills(counter) >= 0 and (counter.startswith(root + path) or not os.path.isdir(root + path)):
                    return counter
    return ""


def _has_shape(value: object, shape: object) -> bool:
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(_has_shape(value.get(key), part) for key, part in shape.items())
    if isinstance(shape, list):
        return isinstance(value, list) and all(_has_shape(item, shape[0]) for item in value)
    return type(value) is shape and not (isinstance(value, int) and abs(value) >= 2**63)


class Found(NamedTuple):
    path: str
    status: Status | None
    """None for a damaged record."""
    age_seconds: float

    @property
    def is_here(self) -> bool:
        return self.status is not None and self.status["machine"] == machine()

    @property
    def resident_bytes(self) -> int | None:
        """None unless its process is running, on this machine."""
        process = _process(self.status["pid"]) if self.status and self.is_here else None
        return process[1] if self.status and process and process[0] == self.status["started"] else None


def _load(path: str) -> Found | None:
    """None for what is not a file of this user's."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        about = os.fstat(descriptor)
        if not stat.S_ISREG(about.st_mode) or about.st_uid != os.geteuid():
            return None
        content = os.pread(descriptor, _MOST_BYTES, 0)
        for _ in range(5):  # its kernel may be writing it
            if content == (content := os.pread(descriptor, _MOST_BYTES, 0)):
                break
    finally:
        os.close(descriptor)
    try:
        status = json.loads(content)
    except (ValueError, RecursionError):
        status = None
    return Found(path, status if _has_shape(status, _SHAPE) else None, time.time() - about.st_mtime)


def find() -> Iterator[Found]:
    """All of this user's records."""
    where = folder()
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(where):
            if name.startswith(_PREFIX) and name.endswith(_SUFFIX):
                with contextlib.suppress(OSError):
                    if found := _load(os.path.join(where, name)):
                        yield found


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def _stem(kernel: Kernel | None) -> str:
    """A kernel that restarts has the same connection file, and knows its last record by this."""
    key = f"{zlib.crc32(os.fsencode(kernel.connection_file)):08x}" if kernel else "shell"
    return os.path.join(folder(), f"{_PREFIX}{key}-")


def complaint(error: OSError) -> str:
    return f"no status record is kept, for `nbprof status` and for after a kill: {folder()}: {error.strerror}"


def _remove_at_exit(path: str, kernel: Kernel | None) -> None:
    process = os.getpid()
    atexit.register(lambda: _remove(path) if os.getpid() == process else None)
    if kernel:
        kernel.remove_at_shutdown(path)


def _amend(found: Found, **fields: bool) -> None:
    if found.status:
        found.status.update(fields)
        with contextlib.suppress(OSError), open(found.path, "r+", encoding="utf-8") as file:
            json.dump(found.status, file, separators=(",", ":"))
            file.truncate()


def mark_as_told(found: Found, kernel: Kernel) -> None:
    """The record then stays for `nbprof status` while this kernel lives. Until then, it outlives any restart."""
    _amend(found, was_told=True)
    _remove_at_exit(found.path, kernel)


def was_out_of_memory(found: Found) -> bool:
    status = found.status or {}
    if "was_out_of_memory" in status or not found.is_here:
        return status.get("was_out_of_memory") is True
    return bool(0 <= status["oom_kills"] < oom_kills(status["oom_counter"]))


def clear_leftovers(kernel: Kernel | None) -> Found | None:
    """Returns the record of the kernel that this one replaces, if that was killed in a cell and nobody was told."""
    stem, killed = _stem(kernel), None
    for found in sorted(find(), key=lambda each: -each.age_seconds):
        status, is_ours = found.status, kernel is not None and found.path.startswith(stem)
        if found.resident_bytes is not None:
            if is_ours and status and status["pid"] == os.getpid():  # from before this process called exec
                _remove(found.path)
            continue
        if kernel and is_ours and not status:
            kernel.log(f"the last kernel's status record is damaged, and was removed: {found.path}")
        if kernel and is_ours and status and status["cells"] and "was_told" not in status:
            if killed:
                _remove(killed.path)
            # The cgroup's count may rise again, for another process.
            _amend(found, was_out_of_memory=was_out_of_memory(found))
            killed = found
        elif is_ours or found.age_seconds > _KEPT_SECONDS or (status and found.is_here and not status["cells"]):
            _remove(found.path)
    return killed


class Record:
    """This process's own. Where it cannot be written, there is none, and `log` is told."""

    def __init__(self, kernel: Kernel | None, log: Callable[[str], None]) -> None:
        self._pid, self._counter = os.getpid(), _oom_counter()
        self._path = f"{_stem(kernel)}{self._pid}-{os.urandom(4).hex()}{_SUFFIX}"
        name = os.environ.get("JPY_SESSION_NAME") or (os.path.basename(kernel.connection_file) if kernel else "IPython")
        started, _ = _process("self") or (0, 0)
        self._heading = {"pid": self._pid, "started": started, "machine": machine(), "name": name[-200:]}
        self._heading["oom_counter"] = self._counter
        idle = {"oom_kills": -1, "resident_bytes": -1, "written_ns": time.time_ns(), "cells": [], "growth": []}
        try:
            os.makedirs(folder(), 0o700, exist_ok=True)
            with open(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="ascii") as file:
                file.write(json.dumps(self._heading | idle, separators=(",", ":")))
        except OSError as error:
            self.remove()
            self._path = ""
            log(complaint(error))
        else:
            _remove_at_exit(self._path, kernel)

    def for_the_journal(self) -> tuple[bytes, str, bytes]:
        heading = json.dumps(self._heading, separators=(",", ":")).removesuffix("}")
        return os.fsencode(self._path), heading, os.fsencode(self._counter)

    def remove(self) -> None:
        if os.getpid() == self._pid:
            _remove(self._path)
