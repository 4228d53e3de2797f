"""The rows of the line view, and the code that runs them."""

import ast
import inspect
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType
from typing import Any, NamedTuple

from nbprof._core import tracer
from nbprof._sources import _matching, _sources
from nbprof._sources._matching import Match, Matcher
from nbprof._sources._sources import Source


class Listing:
    """The rows of one cell or file. It may gain more while the program runs."""

    def __init__(self, recording: tracer.Recording, source: Source) -> None:
        self.source = source
        self.matcher = Matcher(source)
        self.rows: dict[int, int] = {}
        """By typed line."""
        self.is_whole = False
        """All code from this text is wanted, and not only some functions."""
        self._recording = recording

    def show(self, lines: Iterable[int], *, is_traced: bool = True) -> None:
        new = [line for line in lines if line not in self.rows]
        if new:
            rows = [(line, self.source.typed[line - 1]) for line in new]
            first = self._recording._add_rows(self.source.file, rows, next(iter(self.rows.values()), -1))
            self.rows.update(zip(new, range(first, first + len(new)), strict=True))
            self._recording._set_traced(first, first + len(new), is_traced)

    def show_all(self, *, is_traced: bool = True) -> None:
        self.show(range(1, len(self.source.typed) + 1), is_traced=is_traced)


class Text(NamedTuple):
    """Statements as the tracer knows them."""

    number: int
    rows: list[int]
    """For each line of the code from `first_line` on, or -1."""
    first_line: int
    listing: Listing


class Traced(NamedTuple):
    code: CodeType
    text: Text
    namespace: Mapping[str, Any]

    @property
    def is_function(self) -> bool:
        return bool(self.code.co_flags & inspect.CO_OPTIMIZED) and not self.code.co_name.startswith(("<", "__annotate"))

    def rows(self) -> list[int]:
        """From its first line to its last."""
        first, end = self.code.co_firstlineno, _sources.last_line(self.code) + 1
        span = self.text.rows[max(first - self.text.first_line, 0) : max(end - self.text.first_line, 0)]
        return [row for row in span if row >= 0]


class Listings:
    """All that one recording traces."""

    def __init__(self, recording: tracer.Recording) -> None:
        self._recording = recording
        self._by_file: dict[str, list[Listing]] = {}  # by the name that code has for its file
        self._by_name: dict[str, list[Traced]] = {}
        self.traced: dict[int, Traced] = {}
        """By the id of the code."""
        self._copies: dict[str, list[Traced]] = {}
        self._read: set[str] = set()
        self.names: set[str] = set()
        """Of traced functions and of whole files. New code that has one of them may be a copy."""

    def __iter__(self) -> Iterator[Traced]:
        return iter(list(self.traced.values()))

    def get(self, code: CodeType) -> Traced | None:
        return self.traced.get(id(code))

    def named(self, name: str) -> list[Traced]:
        return self._by_name.get(name, [])

    def copies_named(self, name: str) -> list[Traced]:
        return self._copies.get(name, [])

    def knows(self, code: CodeType) -> bool:
        """Whether it shares a file or a name with anything here, or may be a copy that hides its file."""
        file, name = code.co_filename, code.co_name
        return name in self.names or file in self._by_file or (is_nameless(file) and _may_be_a_copy(code))

    def add(self, source: Source) -> Listing:
        listing = Listing(self._recording, source)
        self._by_file.setdefault(source.file, []).append(listing)
        return listing

    def of_file(self, file: str) -> list[Listing]:
        return self._by_file.get(file, [])

    def whole(self) -> list[Listing]:
        groups = list(self._by_file.values())  # another thread may add a cell
        return list({id(each): each for group in groups for each in group if each.is_whole}.values())

    def versions(self, file: str, namespace: dict[str, Any]) -> list[Listing]:
        """For each text that code from `file` may have come from. A listing has no rows until it shows some."""
        if file not in self._read:
            self._read.add(file)
            for source in _sources.versions(file, namespace):
                if all(known.source.python != source.python for known in self.of_file(file)):
                    self.add(source)
        return [listing for listing in self.of_file(file) if listing.source.python]

    def alias(self, file: str, listing: Listing) -> None:
        self._by_file.setdefault(file, []).append(listing)

    def add_text(self, listing: Listing, tree: ast.Module | None, rows: list[int], first_line: int = 0) -> Text:
        return Text(self._recording._add_text(tree, rows, first_line), rows, first_line, listing)

    def trace(
        self,
        code: CodeType,
        text: Text,
        namespace: Mapping[str, Any],
        *,
        top_level: bool = False,
        is_copy: bool = False,
    ) -> None:
        """With the code inside it."""
        self._recording._add_code(code, text.number, top_level)
        for each in _sources.nested_codes(code):
            if id(each) not in self.traced:
                self.traced[id(each)] = traced = Traced(each, text, namespace)
                (self._copies if is_copy else self._by_name).setdefault(each.co_name, []).append(traced)
                if each.co_name != "<module>":  # which each statement of a cell is, and each import
                    self.names.add(each.co_name)

    def trace_match(self, code: CodeType, listing: Listing, match: Match, namespace: Mapping[str, Any]) -> None:
        listing.show(match.lines)
        lines = range(min(match.numbers), max(match.numbers) + 1)
        rows = [listing.rows.get(match.numbers.get(line, 0), -1) for line in lines]
        self.trace(code, self.add_text(listing, match.tree, rows, lines.start), namespace)

    def trace_from(self, listings: Iterable[Listing], code: CodeType, namespace: Mapping[str, Any]) -> bool:
        """In the first of these that it was compiled from. False if there is none."""
        for listing in () if self.get(code) else listings:
            if match := listing.matcher.find(code):
                self.trace_match(code, listing, match, namespace)
                break
        return self.get(code) is not None

    def original_of(self, code: CodeType) -> Traced | None:
        """Traced code that `code` is a copy of. cloudpickle, for one, leaves a copy no file name."""
        file = code.co_filename
        if code.co_name.startswith("<module>"):
            return None
        namesakes = (each for each in self.named(code.co_name) if file == each.code.co_filename or is_nameless(file))
        return next((each for each in namesakes if _matching.is_copy(code, each.code)), None)


def _may_be_a_copy(code: CodeType) -> bool:
    """A function, or the `exec` of a whole text. An `eval` of one line is too common to look at."""
    return not code.co_name.startswith("<") or (code.co_name == "<module>" and _sources.last_line(code) > 1)


def is_nameless(file: str) -> bool:
    """A stand-in for a file's name, such as "<string>", that is not the name of a cell."""
    return not file or (file.startswith("<") and not file.startswith(("<ipython-input", "<%", "<frozen ")))
