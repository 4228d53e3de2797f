"""Hands the cells' text to C, which quotes their lines while Python cannot run."""

import linecache
import os
import struct
import sys

from nbprof._core import cell as _native
from nbprof._core import texts

CellText = tuple[str, str, int, bytes]
"""Its file, its text as typed, its n, and unless they are the same the typed line for each compiled one, as C ints."""

_shared: set[str] = set()


def for_c(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "")


def cell_text(file: str, typed: str, python: str, number: int, lines_above: int = 0) -> CellText:
    """`python` is what IPython made of `typed`, or of what follows its first `lines_above`."""
    lines = _native.split(typed)
    found = _native.line_numbers(_native.split(python), lines[lines_above:])
    numbers = [min(line + lines_above, len(lines)) for line in found]
    return for_c(file), for_c(typed), number, struct.pack(f"{len(numbers)}i", *numbers)


def typed_line(text: CellText, line: int) -> int:
    numbers = memoryview(text[3]).cast("i")
    return int(numbers[line - 1]) if 0 < line <= len(numbers) else line


def share_history() -> None:
    """All cells so far that may have defined code."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if (history := getattr(shell, "history_manager", None)) is None:
        return
    inputs = zip(history.input_hist_parsed, history.input_hist_raw, strict=False)
    by_python = {python.rstrip("\n"): (number, typed) for number, (python, typed) in enumerate(inputs) if number}
    for file, entry in list(linecache.cache.items()):
        if file not in _shared and len(entry) == 4 and not (entry[1] and os.path.exists(file)):
            python = "".join(entry[2])
            if found := by_python.get(python.rstrip("\n")):
                _shared.add(file)
                texts.keep(cell_text(file, found[1], python, found[0]))
