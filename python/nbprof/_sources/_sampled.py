"""Completes the rows that the sampler made. It knows a line only by its file and its number."""

import ast
import contextlib
import functools
import itertools
import linecache
import os
import re
import sys
import warnings
from collections.abc import Callable
from types import ModuleType

from nbprof._core.profile import Data
from nbprof._sources import _callables, _sources
from nbprof._sources._callables import is_a
from nbprof._sources._matching import Matcher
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


def _moved_lines(source: Source, seen: set[tuple[str, int]]) -> dict[int, int] | None:
    """The typed line for each of these, by the code that the file's module has now. None if any is in doubt.

    %autoreload leaves functions with the line numbers of an earlier text, and numbers an edited one from 1.
    """
    namespaces = (_callables.variables(each) for each in list(sys.modules.values()) if is_a(each, ModuleType))
    namespace = next((each for each in namespaces if each.get("__file__") == source.file), {})
    matcher, names = Matcher(source._replace(can_change=True)), {name for name, _ in seen}
    numbers: dict[tuple[str, int], set[int]] = {}
    for function in _callables.defined_in(namespace, (source.file,)):
        inside = {code.co_name for code in _sources.nested_codes(function.__code__)} & names
        if inside and (match := matcher.find(function.__code__)):
            for name, line in itertools.product(inside, match.numbers):
                numbers.setdefault((name, line), set()).add(match.numbers[line])
    found: dict[int, set[int]] = {}
    for name, line in seen:
        if name != "<module>" and (name, line) not in numbers:
            return None
        found.setdefault(line, set()).update(numbers.get((name, line), {line}))
    return {line: min(typed) for line, typed in found.items()} if all(len(it) == 1 for it in found.values()) else None


def _find_text(file: str, seen: set[tuple[str, int]], data: Data) -> tuple[Source, dict[int, int]] | None:
    """The text, and the typed line for each line number."""
    versions = list(_sources.versions(file, {}))
    may_have_moved = "IPython.extensions.autoreload" in sys.modules and os.path.exists(file)
    if versions and may_have_moved and (moved := _moved_lines(versions[0], seen)):
        return versions[0], moved
    if source := next((source for source in versions if _fits(source, seen)), None):
        return source, dict(enumerate(source.numbers, 1))
    if versions:
        data.note(f"{file} has changed since it was loaded, so its lines are shown without their source.")
    return None


def _loop_around(typed: list[str], line: int) -> str | None:
    """The keyword of the innermost loop that repeats this line, within its function. A comprehension is a `for`."""
    if re.search(r"\bfor\b.*\bin\b", typed[line - 1].partition("#")[0]):
        return "for"
    depth = sys.maxsize
    for text in reversed(typed[:line]):
        start = re.match(r"(\s*)(?:async )?([^\s#)\]}]\w*)", text)
        if start and len(start[1]) < depth:
            if start[2] in ("for", "while"):
                return start[2]
            if start[2] in ("def", "class") or not start[1]:
                break
            depth = len(start[1])
    return None


def add_sources(data: Data, number_of: Callable[[str], int | None] = cell_number) -> None:
    tables = {table: data.rows(table) for table in ("frames", "inner_lines", "memory_lines")}
    lone_lines = tables["inner_lines"] + tables["memory_lines"]
    seen: dict[str, set[tuple[str, int]]] = {row["file"]: set() for row in lone_lines if not row["source"]}
    for row in tables["frames"]:
        lines = seen.setdefault(row["file"], set())
        if not row["source"]:
            lines.add((row["function"].rpartition(".")[2], row["line"]))
    texts = {file: _find_text(file, lines, data) for file, lines in seen.items()}
    for table, rows in tables.items():
        for index, row in enumerate(rows):
            text = None if row["source"] else texts[row["file"]]
            if text and (line := text[1].get(row["line"])):
                data.set_row(table, index, line=line, source=text[0].typed[line - 1])
    for index, row in enumerate(data.rows("frames")):
        typed = text[0].typed if (text := texts[row["file"]]) else []
        if 0 < row["line"] <= len(typed) and (loop := _loop_around(typed, row["line"])):
            data.set_row("frames", index, loop=loop)
    data.number_cells(number_of)
