"""Completes the rows that the sampler made. It knows a line only by its file and its number."""

import ast
import contextlib
import functools
import linecache
import os
import sys
import warnings

from nbprof._core.profile import Data
from nbprof._sources import _sources
from nbprof._sources._sources import Source


def cell_number(file: str) -> int | None:
    """The n of the latest In[n] that has the text of `file`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    history = getattr(shell, "history_manager", None)
    entry = linecache.cache.get(file, ())
    # A cell has no time of change, or no file. It has one without the other under IPython 7, and under a debugger.
    if history is None or len(entry) != 4 or (entry[1] and os.path.exists(file)):
        return None
    lines = "".join(entry[2]).rstrip("\n").splitlines()
    inputs = history.input_hist_parsed
    candidates = (n for n in range(len(inputs) - 1, 0, -1) if lines and inputs[n].startswith(lines[0]))
    return next((n for n in candidates if inputs[n].splitlines() == lines), None)


@functools.lru_cache(maxsize=8)
def _functions_in(python: str) -> dict[str, list[range]]:
    found: dict[str, list[range]] = {}
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        for node in ast.walk(ast.parse(python)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                first = min(each.lineno for each in (node, *node.decorator_list))
                found.setdefault(node.name, []).append(range(first, (node.end_lineno or first) + 1))
    return found


def _fits(source: Source, seen: set[tuple[str, int]]) -> bool:
    """Whether each of these lines lies in a function of its name. A file may have been edited since it was loaded."""
    if not os.path.exists(source.file):
        return True
    spans = _functions_in(source.python)
    return all(name.startswith("<") or any(line in span for span in spans.get(name, ())) for name, line in seen)


def add_sources(data: Data) -> None:
    tables = {table: data.rows(table) for table in ("frames", "inner_lines")}
    seen: dict[str, set[tuple[str, int]]] = {row["file"]: set() for row in tables["inner_lines"] if not row["source"]}
    for row in tables["frames"]:
        if not row["source"]:
            seen.setdefault(row["file"], set()).add((row["function"].rpartition(".")[2], row["line"]))
    sources = {}
    for file, lines in seen.items():
        versions = list(_sources.versions(file, {}))
        sources[file] = next((source for source in versions if _fits(source, lines)), None)
        if versions and not sources[file]:
            data.note(f"{file} has changed since it was loaded, so its lines are shown without their source.")
    for table, rows in tables.items():
        for index, row in enumerate(rows):
            source = None if row["source"] else sources[row["file"]]
            if source and 0 < row["line"] <= len(source.numbers):
                line = source.numbers[row["line"] - 1]
                data.set_row(table, index, line=line, source=source.typed[line - 1])
    data.number_cells(cell_number)
