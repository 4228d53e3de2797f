"""Turns a cell with profiling magics into Python. `magics/cell/` has the rules, and this asks IPython for the rest."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from IPython.core.interactiveshell import InteractiveShell

from nbprof._core import cell as _native
from nbprof._ipython import _internals

_TIME_MAGIC = re.compile(r"%%time\b")


class Magic(NamedTuple):
    name: str
    line: str


class Translation(NamedTuple):
    """Python for a cell, or for the body of a magic in it. See `nbp_translation` in magics/cell/header.h."""

    cell: str
    """The whole cell, as it was typed."""
    python: str
    magics: list[Magic]
    other_magic: str | None = None
    magics_below: tuple[Magic, ...] = ()

    def lines(self) -> list[str]:
        return _native.split(self.python)

    def first_word(self) -> str:
        return _native.first_line(self.cell).split()[0]

    def expanded_magics(self, namespace: Mapping[str, Any]) -> list[Magic]:
        """All that share one recording, with their variables filled in."""
        return [Magic(name, expand(line, namespace)) for name, line in (*self.magics, *self.magics_below)]

    @staticmethod
    def is_marked(source: str) -> bool:
        """Whether IPython made `source` from a translation, and not from other text."""
        return source.startswith(_native.MARKER)


def expand(line: str, namespace: Mapping[str, Any]) -> str:
    """Fill in `$name` and `{name}` in the options that `line` starts with."""
    return _native.expand_variables(line, lambda name: str(namespace[name]) if name in namespace else None)


def _clean(shell: InteractiveShell, text: str) -> str:
    lines = _native.split(text)
    for transform in shell.input_transformers_cleanup:
        if getattr(transform, "__module__", "").startswith("IPython."):
            lines = transform(lines)
    return "".join(lines)


def _to_python(shell: InteractiveShell, text: str) -> str:
    lines = _native.split(text)
    try:
        python = shell.input_transformer_manager.do_token_transforms(lines)
        if len(python) == 1 and shell.prefilter_manager:
            with shell.builtin_trap:
                return str(shell.prefilter_manager.prefilter_lines(python[0])).rstrip("\n") + "\n"
    except Exception:
        return text  # IPython meets the same error next, and reports it
    return _native.align(python, lines)


def _find_cell(text: str, running: list[str]) -> tuple[str, str, int]:
    """The cell that `text` belongs to, the text to translate, and how many lines of the cell stand above that."""
    cell, lines_above = text, 0
    for candidate in running:
        if lines_above := _native.lines_above(text, candidate):
            cell, text = candidate, _native.without_blank_top(text)
            break
    return cell, text, lines_above


def translate(shell: InteractiveShell, text: str, running: list[str], earlier: list[Translation]) -> Translation | None:
    """None for text that has nothing to do with a profile.

    `text` may be the body of a magic in one of the `running` cells. `earlier` holds what has been translated of those.
    Both lists start with the outermost.
    """
    cell, text, lines_above = _find_cell(text, running)
    above = [each for each in earlier if lines_above and each.cell == cell]
    if restored := _native.restore_magics(text):
        cell = text = restored
    if not above and "profile" not in _native.first_line(text):
        return None
    python, magics, other, below = _native.translate(
        text, lines_above, partial(_clean, shell), partial(_to_python, shell)
    )
    if not (above or magics) and Translation.is_marked(python):
        return None
    if _TIME_MAGIC.search(cell):
        _internals.require(_internals.UNDER_TIME)
    if above and above[-1].magics_below:
        magics = []  # they are recording already
    return Translation(cell, python, list(map(Magic._make, magics)), other or None, tuple(map(Magic._make, below)))
