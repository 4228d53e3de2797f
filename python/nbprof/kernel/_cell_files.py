"""Each cell's file name: a hash of its text, which JupyterLab's debugger works out for itself."""

import atexit
import functools
import os
import tempfile

from IPython.core.compilerop import CachingCompiler

from nbprof.kernel import _wire

HASH_SEED = 0x6E627072
# numba and joblib know a cell by this prefix of its folder, and only then cache its functions.
FOLDER = os.path.join(tempfile.gettempdir(), f"ipykernel_{os.getpid()}_{os.urandom(4).hex()}", "")


def path_of(code: str) -> str:
    return f"{FOLDER}{_wire.murmur2(code.encode(errors='replace'), HASH_SEED)}.py"


def _remove_folder() -> None:
    import shutil

    if _wire.is_connected():
        shutil.rmtree(FOLDER, ignore_errors=True)


@functools.cache
def _make_folder() -> None:
    os.mkdir(FOLDER, 0o700)
    atexit.register(_remove_folder)


def write(code: str) -> str:
    """Only the debugger needs the file to exist."""
    _make_folder()
    with open(path_of(code), "w", encoding="utf-8", errors="replace", newline="") as file:
        file.write(code)
    return file.name


class Compiler(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        # VS Code's interactive window names its cells so.
        return os.environ.get("IPYKERNEL_CELL_NAME") or path_of(raw_code)
