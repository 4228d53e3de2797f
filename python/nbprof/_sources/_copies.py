"""Notices traced functions that ran as other code, whose lines would otherwise show a false 0.

The tracer knows code by identity. A reload, `types.coroutine` and `torch.compile` all run other code objects.
"""

import contextlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any, NamedTuple

from nbprof._core.profile import Data
from nbprof._sources import _callables, _sources

_MOST_NAMES = 5
_DEF = re.compile(r"\s*(async\s+)?def\b")  # under a decorator, its hits are those of the definition


class _Watched(NamedTuple):
    code: CodeType
    namespace: Mapping[str, Any]
    row_of: Callable[[int], int | None]
    bound_to: int | None
    """For a function that is yet to be defined: the id of what its name stood for before."""


def _bound_to(code: CodeType, namespace: Mapping[str, Any]) -> int:
    return id(namespace.get(code.co_qualname.partition(".")[0]))


def _was_compiled(code: CodeType) -> bool:
    frames = getattr(sys.modules.get("torch._dynamo"), "eval_frame", None)
    entries_of = getattr(frames, "_debug_get_cache_entry_list", None)
    return bool(entries_of and entries_of(code))


def _has_compiled_anything() -> bool:
    return bool(getattr(getattr(sys.modules.get("torch._dynamo.convert_frame"), "output_codes", None), "seen", None))


def _shows_no_hits(watched: _Watched, rows: list[dict[str, Any]]) -> bool:
    lines = {line for _, _, line in watched.code.co_lines() if line and line > watched.code.co_firstlineno}
    body = (rows[row] for row in map(watched.row_of, lines) if row is not None)
    return {row["hits"] for row in body if not _DEF.match(row["source"])} == {0}


def _names(found: list[_Watched]) -> str:
    names = list(dict.fromkeys(each.code.co_qualname for each in found))
    return ", ".join(names[:_MOST_NAMES]) + (f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES))


class Copies:
    def __init__(self) -> None:
        self._watched: dict[int, _Watched] = {}

    def watch(self, code: CodeType, namespace: Mapping[str, Any], row_of: Callable[[int], int | None]) -> None:
        """Watch `code` and the functions inside it. `row_of` gives the row of a line of its source."""
        is_defined = bool(code.co_flags & inspect.CO_OPTIMIZED)
        for each in _sources.nested_codes(code):
            if each.co_flags & inspect.CO_OPTIMIZED and not each.co_name.startswith("<"):
                bound_to = None if is_defined else _bound_to(each, namespace)
                self._watched.setdefault(id(each), _Watched(each, namespace, row_of, bound_to))

    def _was_replaced(self, watched: _Watched) -> bool:
        old = watched.code
        return _bound_to(old, watched.namespace) != watched.bound_to and any(
            id(new) not in self._watched and (new.co_filename, new.co_qualname) == (old.co_filename, old.co_qualname)
            for new in _callables.codes_named(old.co_qualname, watched.namespace)
        )

    def unseen_rows(self, note: Callable[[str], None]) -> Iterator[int]:
        """The rows that may have run without being traced."""
        replaced, compiled = [], []
        for watched in self._watched.values():
            with contextlib.suppress(Exception):  # the user's objects can answer anything
                if self._was_replaced(watched):
                    replaced.append(watched)
                elif _was_compiled(watched.code):
                    compiled.append(watched)
        if replaced:
            note(
                f"The code of {_names(replaced)} was replaced during the run, as by a reload. The new code's lines "
                "were not traced, and its time is on the calling line."
            )
        if compiled:
            note(
                f"torch.compile has compiled {_names(compiled)}. Lines that ran compiled, there and in what is called "
                "from there, were not traced, and their time is on the calling line."
            )
        for code, _, row_of, _ in replaced + compiled:
            rows = map(row_of, range(code.co_firstlineno, _sources.last_line(code) + 1))
            yield from (row for row in rows if row is not None)

    def note_inlined(self, data: Data) -> None:
        """torch keeps no list of the functions that it inlined, so any that has no hits may be one."""
        rows = data.rows("lines") if self._watched and _has_compiled_anything() else []
        if rows and (idle := [watched for watched in self._watched.values() if _shows_no_hits(watched, rows)]):
            data.note(
                f"No line of {_names(idle)} was seen to run. torch.compile is in use, and lines that it has inlined "
                "into compiled code are not traced."
            )
