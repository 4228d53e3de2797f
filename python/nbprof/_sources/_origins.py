"""Tells the tracer whose code each file is, so that the function view lists the right functions."""

import os
import sys

from nbprof._core import tracer

# Never listed, and neither is what they call, unless that is the user's own code.
_MACHINERY = ("nbprof", "IPython", "ipykernel", "ipyparallel.engine", "xeus_python_shell", "debugpy", "google.colab")

# Kernels run tasks of these on the event loop that a cell awaits on.
_PLUMBING = ("tornado", "zmq", "anyio", "jupyter_client", "prompt_toolkit")

# Cells, and the statements that magics and `nbprof run` compile.
_OWN = ("<ipython-input", "<timed ", "<magic-timeit", "<%", "<stdin", "<python-input", "<nbprof run")


def _folders(packages: tuple[str, ...]) -> list[str]:
    files = (getattr(sys.modules.get(package), "__file__", None) for package in packages)
    return [os.path.dirname(file) + os.sep for file in files if file]


def _library_folders() -> list[str]:
    installed = [f"{folder}{os.sep}" for folder in sys.path if str(folder).endswith(("site-packages", "dist-packages"))]
    return [*_folders(("os",)), *installed]


def is_own_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or (isinstance(file, str) and not file.startswith(tuple(_library_folders())))


def rules() -> list[tuple[str, int]]:
    prefixes = {
        tracer.MACHINERY: _folders(_MACHINERY),
        tracer.PLUMBING: _folders(_PLUMBING),
        tracer.OWN: _OWN,
        tracer.LIBRARY: ["<", *_library_folders()],
    }
    return [(prefix, origin) for origin, group in prefixes.items() for prefix in group]
