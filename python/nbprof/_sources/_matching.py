"""Finds which lines of a text a code object stands for, also where it was not compiled from the text as it is."""

import ast
import copy
import functools
import textwrap
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from nbprof._sources import _sources
from nbprof._sources._sources import Source

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Span = tuple[int, int, int, int]


class Match(NamedTuple):
    tree: ast.Module
    """The code's statements, at the positions that the code has for them."""
    numbers: dict[int, int]
    """The typed line for each of the code's own line numbers."""
    lines: range
    """The typed lines to show."""


def _spans(code: CodeType, shift: int = 0) -> set[_Span]:
    return {
        (line + shift, end_line + shift, column, end_column)
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    }


def is_copy(code: CodeType, original: CodeType, shift: int = 0) -> bool:
    """Whether `code` has all the expressions of `original`, `shift` lines further down. It may have gained some."""
    first, last = original.co_firstlineno + shift, _sources.last_line(original) + shift
    return (
        code.co_name == original.co_name
        and first <= code.co_firstlineno <= _sources.last_line(code) <= last
        and _spans(original, shift) <= _spans(code)
        and set(original.co_names) <= {*code.co_names, *code.co_freevars}
    )


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.excepthandler | ast.match_case):
            yield child
            yield from _statements(child)


def _first_line(node: _Definition) -> int:
    return min(each.lineno for each in (node, *node.decorator_list))


def _line_of(statement: ast.AST) -> int:
    line: int = getattr(statement, "pattern", statement).lineno  # type: ignore[union-attr]
    return line


class Matcher:
    """For one text, which it parses once, and only if needed."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @functools.cached_property
    def _tree(self) -> ast.Module | None:
        try:
            return self.source.parse()
        except (SyntaxError, ValueError):
            return None

    @functools.cached_property
    def _definitions(self) -> dict[str, list[_Definition]]:
        found: dict[str, list[_Definition]] = {}
        for node in _statements(self._tree) if self._tree else ():
            if isinstance(node, _Definition):
                found.setdefault(node.name, []).append(node)
        return found

    def functions(self) -> list[_Definition]:
        return [node for nodes in self._definitions.values() for node in nodes if not isinstance(node, ast.ClassDef)]

    def lines_named(self, name: str) -> list[int]:
        """The typed lines of all definitions of this name. For "<module>", all lines."""
        if name == "<module>":
            return self.source.numbers
        nodes = self._definitions.get(name, ())
        return [line for node in nodes for line in self.source.numbers[node.lineno - 1 : node.end_lineno]]

    def _definition_at(self, name: str, line: int) -> _Definition | None:
        nodes = self._definitions.get(name, ())
        return next((node for node in nodes if _first_line(node) <= line <= node.lineno), None)

    def _match(self, statements: list[ast.stmt], first: int, last: int, shift: int = 0) -> Match | None:
        numbers = dict(enumerate(self.source.numbers[first - 1 : last], first + shift))
        if not numbers:
            return None
        return Match(ast.Module(statements, []), numbers, range(min(numbers.values()), max(numbers.values()) + 1))

    def find(self, code: CodeType) -> Match | None:
        if self._tree is None:
            return None
        if not self.source.is_origin_of(code):
            return self.find_moved(code) or self._find_unparsed(code) if self.source.can_change else None
        if code.co_name.startswith(("<module>", "<cell line")):
            return self._match(self._tree.body, 1, len(self.source.numbers))
        if node := self._definition_at(code.co_name, code.co_firstlineno):
            return self._match([node], _first_line(node), node.end_lineno or node.lineno)
        is_expression = code.co_name.startswith(("<", "__annotate"))
        return self._match([], code.co_firstlineno, _sources.last_line(code)) if is_expression else None

    def is_whole_text(self, code: CodeType) -> bool:
        """As for `exec(open(file).read())`. The first test spares most code a compilation of the text."""
        mentions = all(name in self.source.python for name in code.co_names if not name.startswith("__"))
        return mentions and self.source._replace(can_change=True).is_origin_of(code)

    def find_moved(self, code: CodeType) -> Match | None:
        """A function that a decorator compiled anew, or that an edit above it has moved since it was compiled."""
        for twin in self.source.codes_named(code.co_name):
            node = self._definition_at(twin.co_name, twin.co_firstlineno)
            shift = _sources.last_line(code) - _sources.last_line(twin)
            is_it = shift == 0 or twin.co_qualname == code.co_qualname
            if node and is_it and is_copy(code, twin, shift):
                moved = ast.increment_lineno(copy.deepcopy(node), shift) if shift else node
                return self._match([moved], _first_line(node), node.end_lineno or node.lineno, shift)
        return None

    def _find_unparsed(self, code: CodeType) -> Match | None:
        """%autoreload compiles an edited function alone, from `ast.unparse`. A method gets a class around it."""
        for node in self._definitions.get(code.co_name, ()):
            python = ast.unparse(node)
            if "." in code.co_qualname:
                python = f"class _:\n{textwrap.indent(python, '    ')}"
            alone = Matcher(_sources.of_text(code.co_filename, python)._replace(can_change=True))
            if alone.source.is_origin_of(code) and (found := alone._definition_at(node.name, code.co_firstlineno)):
                pairs = zip((found, *_statements(found)), (node, *_statements(node)), strict=True)
                # Of several statements that were typed on one line, only the first counts.
                first_on = {_line_of(typed): _line_of(new) for new, typed in reversed(list(pairs))}
                numbers = {new: typed for typed, new in first_on.items()}
                lines = range(_first_line(node), (node.end_lineno or node.lineno) + 1)
                return Match(ast.Module([found], []), numbers, lines)
        return None
