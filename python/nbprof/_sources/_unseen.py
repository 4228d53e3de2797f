"""Decides which lines may have run without being traced. They show as not measured, never as 0."""

import ast
import functools
import re
import sys
from collections.abc import Iterable
from types import FunctionType

from nbprof._core import tracer
from nbprof._sources import _callables, _dynamo, _names
from nbprof._sources._listings import Listing, Listings, Traced

_MOST_NAMES = 5

REPLACED = (
    "The code of {} was replaced during the run, as by a reload or a decorator, and does not fit the text. "
    "The new code's lines were not traced, and its time is on the calling line."
)
LATE = "The lines of {} have no counts, because that code ran before its name was defined. Name it by its module."
TOO_MANY = "The lines of {} have no counts, because too many copies of that code ran."
NO_SOURCE = "{} ran, and was not traced: its source is missing, or has changed since it was loaded."
_BY_TORCH = (
    "torch.compile has compiled {}. Lines that ran compiled, there and in what is called from there, were not "
    "traced, and their time is on the calling line."
)
_INLINED = (
    "No line of {} was seen to run. torch.compile is in use, and lines that it has inlined into compiled code are "
    "not traced."
)
_COMPILED = (
    "{} is compiled by LIBRARY, which leaves no Python to trace. Only runs in Python are counted, and the time of "
    "the compiled code is on the calling line."
)
_MAYBE_COMPILED = "No line of {} was seen to run. LIBRARY is in use, and may have run it compiled."
_NOT_HEARD = "Some code could not be traced as it began, so lines that were not seen to run have no figures."


def _bound_to(traced: Traced) -> object:
    """What the function's name stands for now."""
    first, *attributes = traced.code.co_qualname.split(".")
    node: ast.expr = ast.Name(first)
    for attribute in attributes:
        node = ast.Attribute(node, attribute)
    found = _names.look_up(node, traced.namespace)
    return None if _callables.is_a(found, _names.Missing) else found


@functools.lru_cache(maxsize=8)
def _arguments_in(text: str) -> set[str]:
    return set(re.findall(r"[(,]\s*(?:\w+=)?(?:\w+\.)*(\w+)\s*(?=[,)])", text))


def _may_be_handed_over(traced: Traced) -> bool:
    """Whether its text passes it to a call, or to a decorator whose result cannot be looked at."""
    code, listing = traced.code, traced.text.listing
    if code.co_name in _arguments_in("\n".join(listing.source.typed)):
        return True
    first = traced.rows()[:1] if "<locals>" in code.co_qualname else []
    lines = (listing.source.typed[line - 1] for line, row in listing.rows.items() if row in first)
    return bool(first) and next(lines).lstrip().startswith("@")


class Unseen:
    def __init__(self, recording: tracer.Recording, listings: Listings, *, has_counts: bool) -> None:
        self._recording = recording
        self._listings = listings
        self._has_counts = has_counts
        self._names: dict[str, dict[str, None]] = {}  # for each sentence, those to put in it
        self._suspects: dict[int, Traced] = {}
        self._untraced_suspects: dict[tuple[Listing, str], None] = {}
        self._compilers: dict[int, str] = {}

    def tell(self, sentence: str, name: str) -> None:
        self._names.setdefault(sentence, {})[name] = None

    def blank(self, rows: Iterable[int]) -> None:
        """Those of them where nothing was seen."""
        for row in rows:
            self._recording._set_traced(row, row + 1, False)

    def add(self, traced: Traced, sentence: str) -> None:
        self.tell(sentence, traced.code.co_qualname)
        if sentence in (LATE, TOO_MANY):
            for row in traced.rows():
                self._recording._drop_hits(row)
        self.blank(traced.rows())

    def suspect(self, traced: Traced) -> None:
        """Code of its name ran, from no file. That was a wrapper if this runs too, and may be a copy if not."""
        self._suspects[id(traced.code)] = traced

    def suspect_untraced(self, listing: Listing, name: str) -> None:
        """The same for a function that would be traced if it ran."""
        self._untraced_suspects[listing, name] = None

    def note_compilers(self, functions: dict[FunctionType, str | None]) -> None:
        for function, compiler in functions.items():
            if compiler:
                self._compilers[id(function.__code__)] = compiler

    def _has_run(self, traced: Traced) -> bool:
        return self._recording._has_run(traced.code)

    def _is_idle(self, traced: Traced) -> bool:
        """Neither it nor a copy was seen to run."""
        name, last = traced.code.co_name, traced.rows()[-1:]
        ran = (each for each in self._listings.named(name) + self._listings.copies_named(name) if self._has_run(each))
        return self._has_counts and not self._has_run(traced) and all(each.rows()[-1:] != last for each in ran)

    def _find_compiled(self, functions: list[Traced]) -> None:
        loaded = [name for name in _callables.COMPILERS if name in sys.modules]
        for namespace in {id(each.namespace): each.namespace for each in functions}.values() if loaded else ():
            for value in list(namespace.values()):
                if _callables.compiler_of(value):
                    self.note_compilers(_callables.functions_of(value))
        # torch.jit comes with every import of torch, and seldom compiles.
        suspect = next((name for name in loaded if name != "torch.jit"), None)
        for traced in functions if loaded else ():
            bound = _bound_to(traced)
            self.note_compilers(_callables.functions_of(bound))
            if compiler := self._compilers.get(id(traced.code)) or _callables.compiler_of(bound):
                self.add(traced, _COMPILED.replace("LIBRARY", compiler))
            elif _dynamo.has_compiled(traced.code):
                self.add(traced, _BY_TORCH)
            elif not self._is_idle(traced):
                continue
            elif _dynamo.has_compiled_anything():  # torch keeps no list of the functions that it inlined
                self.add(traced, _INLINED)
            elif suspect and _may_be_handed_over(traced):
                self.add(traced, _MAYBE_COMPILED.replace("LIBRARY", suspect))

    def _find_replaced(self, functions: list[Traced]) -> None:
        """For a run that heard of no copies."""
        for traced in functions:
            old = traced.code
            now = (function.__code__ for function in _callables.functions_of(_bound_to(traced)))
            if any(new.co_qualname == old.co_qualname and not self._listings.get(new) for new in now):
                self.add(traced, REPLACED)

    def doubt(self, *, even_traced: bool) -> None:
        """For a run that did not hear of all the code that it should have: any function may have run."""
        traced = {row for each in self._listings if each.is_function for row in each.rows()}
        bodies = {
            listing.rows[line]
            for listing in self._listings.whole()
            for node in listing.matcher.functions()
            for line in listing.source.numbers[node.lineno : node.end_lineno]
        }
        self.blank(bodies | traced if even_traced else bodies - traced)
        if even_traced or bodies - traced:
            self.tell(_NOT_HEARD, "")

    def settle(self, *, heard_copies: bool) -> None:
        """After the run."""
        functions = [traced for traced in self._listings if traced.is_function]
        for traced in self._suspects.values():
            if self._is_idle(traced):
                self.add(traced, REPLACED)
        for listing, name in self._untraced_suspects:
            if all(self._is_idle(each) for each in self._listings.named(name) if each.text.listing is listing):
                self.blank(listing.rows[line] for line in listing.matcher.lines_named(name))
                self.tell(REPLACED, name)
        self._find_compiled(functions)
        if not heard_copies:
            self._find_replaced(functions)

    def notes(self) -> list[str]:
        def listed(names: list[str]) -> str:
            return ", ".join(names[:_MOST_NAMES]) + f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)

        return [sentence.replace("{}", listed(list(names))) for sentence, names in self._names.items()]
