"""Tells the tracer whose code each file is, so that the function view lists the right functions.

Own code is the cells, and any file outside the standard library and the installed packages.
"""

import contextlib
import csv
import functools
import os
import re
import sys

from nbprof._core import tracer

# Never listed, and neither is what they call, unless that is the user's own code.
_MACHINERY = ("nbprof", "IPython", "ipykernel", "ipyparallel.engine", "xeus_python_shell", "debugpy", "google.colab")

# Kernels run tasks of these on the event loop that a cell awaits on.
_PLUMBING = ("tornado", "zmq", "anyio", "jupyter_client", "prompt_toolkit")

# Cells, and the statements that magics and `nbprof run` compile.
_OWN = ("<ipython-input", "<timed ", "<magic-timeit", "<%", "<stdin", "<python-input", "<nbprof run")

# Entries of sys.path that hold nothing of the user's. Any other zip archive is as a folder is.
_INSTALLED = re.compile(r"((site|dist)-packages|\.egg|\.whl|/python\d+t?\.zip)$")


def _file_of(module: str) -> str | None:
    """Without waking a module that loads lazily."""
    found = sys.modules.get(module)
    return object.__getattribute__(found, "__dict__").get("__file__") if issubclass(type(found), type(sys)) else None


def _folders(packages: tuple[str, ...]) -> list[str]:
    files = map(_file_of, packages)
    return [os.path.dirname(file) + os.sep for file in files if file]


@functools.lru_cache(maxsize=64)
def _installed_in(folder: str, changed_ns: int) -> list[str]:
    """What `pip install --target` put there. The folder may hold the user's own files too."""
    names = set()
    for entry in (name for name in os.listdir(folder) if name.endswith(".dist-info")):
        with contextlib.suppress(OSError, ValueError), open(f"{folder}/{entry}/RECORD", encoding="utf-8") as record:
            names |= {"".join(row[0].partition("/")[:2]) for row in csv.reader(record) if row}
    return [os.path.join(folder, name) for name in names if name]


def _library_prefixes() -> list[str]:
    prefixes = _folders(("os",))
    for entry in (each for each in sys.path if isinstance(each, str)):
        with contextlib.suppress(OSError, ValueError):
            folder = os.path.abspath(entry)
            if _INSTALLED.search(folder):
                prefixes.append(folder + os.sep)
            elif not folder.startswith(tuple(prefixes)):
                prefixes += _installed_in(folder, os.stat(folder).st_mtime_ns)
    return prefixes


def is_machinery(file: str) -> bool:
    return file.startswith(tuple(_folders(_MACHINERY)))


def is_own_file(file: str) -> bool:
    """As the tracer decides it from `rules`, in tracer/calls/origins.c."""
    if file.startswith("<"):
        return file.startswith(_OWN)
    if "/site-packages/" in file or "/dist-packages/" in file or file.startswith(tuple(_folders(("os",)))):
        return False
    is_library = file.startswith((*_folders(_MACHINERY + _PLUMBING), *_library_prefixes()))
    return not is_library and (os.path.isabs(file) or os.path.exists(file))


def is_own_module(name: str) -> bool:
    file = _file_of(name)
    return name == "__main__" or (isinstance(file, str) and is_own_file(file))


def rules() -> list[tuple[str, int]]:
    prefixes = {
        tracer.MACHINERY: _folders(_MACHINERY),
        tracer.PLUMBING: _folders(_PLUMBING),
        tracer.OWN: _OWN,
        tracer.LIBRARY: ["<", *_library_prefixes()],
    }
    return [(prefix, origin) for origin, group in prefixes.items() for prefix in group]
