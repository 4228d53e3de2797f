"""Finds the text that code was compiled from: a file, or an earlier cell as it was typed."""

import ast
import contextlib
import functools
import linecache
import re
import sys
import tokenize  # noqa: F401 (linecache would import it as a profile starts, and a child forked just then would hang)
import warnings
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, NamedTuple

from nbprof._core import cell as _native

_QUIET_FILE = "<nbprof source>"
_IGNORE_OURS: Any = ("ignore", None, Warning, re.compile(_QUIET_FILE), 0)


def compile_quietly(source: str | ast.Module, flags: int = 0) -> Any:
    """The user saw the warnings when the text was first compiled.

    This may run in the middle of the program, where `catch_warnings` would affect other threads, and make Python
    forget which warnings it has shown.
    """
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_OURS)
    try:
        return compile(source, _QUIET_FILE, "exec", flags, dont_inherit=True)
    finally:
        with contextlib.suppress(ValueError):
            filters.remove(_IGNORE_OURS)


class Source(NamedTuple):
    file: str
    typed: list[str]
    python: str
    numbers: list[int]
    """The typed line of each line of `python`."""
    can_change: bool = False
    """Python compiled the text under this name as it stood then, with no import hook in between."""

    def parse(self) -> ast.Module:
        tree: ast.Module = compile_quietly(self.python, ast.PyCF_ONLY_AST)
        return tree

    def is_origin_of(self, code: CodeType) -> bool:
        """Whether the lines of `code` are those of this text."""
        if self.can_change:
            return any(_shape(code) == _shape(twin) for twin in self.codes_named(code.co_name))
        span = self.numbers[code.co_firstlineno - 1 : last_line(code)]
        return code.co_name.startswith("<") or any(code.co_name in self.typed[line - 1] for line in span)

    def codes_named(self, name: str) -> list[CodeType]:
        """From a fresh compilation of the text."""
        return _codes_by_name(self.python).get(name, [])


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_codes(constant)


def last_line(code: CodeType) -> int:
    return max((end or line or 0 for line, end, _, _ in code.co_positions()), default=code.co_firstlineno)


def _shape(code: CodeType) -> object:
    return code.co_firstlineno, code.co_names, frozenset(code.co_positions())


@functools.lru_cache(maxsize=8)
def _codes_by_name(python: str) -> dict[str, list[CodeType]]:
    found: dict[str, list[CodeType]] = {}
    with contextlib.suppress(SyntaxError, ValueError):
        for code in nested_codes(compile_quietly(python, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)):
            found.setdefault(code.co_name, []).append(code)
    return found


def typed_lines(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in _native.split(text)]


def of_text(file: str, text: str) -> Source:
    typed = typed_lines(text)
    return Source(file, typed, text, list(range(1, len(typed) + 1)))


def _as_typed(python: str) -> tuple[str, str] | None:
    """The cell that IPython turned into `python`, and that Python with its form feeds intact."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    history = getattr(shell, "history_manager", None)
    if history is not None:
        lines = python.rstrip("\n").splitlines()
        for parsed, raw in zip(reversed(history.input_hist_parsed), reversed(history.input_hist_raw), strict=False):
            if parsed[:1] == python[:1] and parsed.splitlines() == lines:
                return raw, parsed
    return None


def _can_change(file: str, namespace: dict[str, Any]) -> bool:
    if file == "<string>":  # every exec has this name, and 3.13 keeps the text of -c under it
        return True
    loader = namespace.get("__loader__")
    return namespace.get("__file__") == file and (loader is None or type(loader) is SourceFileLoader)


def versions(file: str, namespace: dict[str, Any]) -> Iterator[Source]:
    """The texts that code from `file` may have come from: what is on disk now, and what was read from it before."""
    earlier = "".join(linecache.getlines(file, namespace))
    linecache.checkcache(file)
    for text in dict.fromkeys(filter(None, ["".join(linecache.getlines(file, namespace)), earlier])):
        if (can_change := _can_change(file, namespace)) or (cell := _as_typed(text)) is None:
            source = of_text(file, text)
            if text.startswith(_native.MARKER):  # a profiled cell that is not in the history
                source = source._replace(typed=[line.removeprefix(f"{_native.MARKER} ") for line in source.typed])
            yield source._replace(can_change=can_change)
        else:
            typed = typed_lines(cell[0])
            numbers = _native.line_numbers(_native.split(cell[1]), _native.split(cell[0]))
            yield Source(file, typed, cell[1], [min(number, len(typed)) for number in numbers])


def of_code(code: CodeType, namespace: dict[str, Any]) -> Source | None:
    """None when the source is gone, or has changed."""
    return next((source for source in versions(code.co_filename, namespace) if source.is_origin_of(code)), None)
