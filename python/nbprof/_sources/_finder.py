"""Finds the code that the line view traces beyond the cell's statements: before the run, and as it is entered."""

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import CodeType, FrameType, ModuleType
from typing import Any

from nbprof._core import tracer
from nbprof._sources import _callables, _dynamo, _origins, _unseen
from nbprof._sources._callables import is_a
from nbprof._sources._listings import Listing, Listings, is_nameless
from nbprof._sources._requests import Request
from nbprof._sources._unseen import Unseen

_MOST_COPIES = 2000  # each one is kept alive, with its counters
_LOCK_SECONDS = 5  # its holder may be waiting for an import that this thread is in

# Before Python 3.12, hearing of entries takes a hook that slows all code down.
_HEARING_IS_FREE = sys.version_info >= (3, 12)

_CHANGED = "its source is missing, or has changed since it was loaded"


def _key(code: CodeType) -> tuple[str, str, int]:
    return code.co_filename, code.co_qualname, code.co_firstlineno


class Finder:
    def __init__(self, recording: tracer.Recording, listings: Listings, *, follows: bool, samples: bool) -> None:
        self.unseen = Unseen(recording, listings, has_counts=not samples)
        self._recording = recording
        self._listings = listings
        self._follows = follows
        self._samples = samples
        self._requests: list[Request] = []
        self._waiting: list[Request] = []
        self._entered: set[tuple[str, str, int]] = set()  # while a name is waited for
        self._unstarted: set[int] = set()  # the namespaces, by id, of modules whose own code is about to run
        self._is_own: dict[str, bool] = {}
        self._block: tuple[dict[str, Any], tuple[str]] | None = None  # its globals and its file
        self._copies = 0
        self._needs_all = self._hears_all = self._hears_copies = self._has_failed = False
        self._lock = threading.RLock()

    def check(self, requests: list[Request], *, waits_for_anything: bool) -> None:
        """Take on what -f and -m name. It adds no rows yet. Raises ValueError."""
        for request in requests:
            if not (request.is_plausible or waits_for_anything):
                raise request.refusal()
            for target in request.targets:
                if (reason := self._obstacle(request, target)) and not request.waits:
                    raise request.refusal(reason)
        self._requests += requests
        self._waiting += [request for request in requests if request.waits]

    def _obstacle(self, request: Request, target: object) -> str | None:
        if request.is_module:
            namespace = _callables.variables(target) if is_a(target, ModuleType) else {}
            if not str(namespace.get("__file__")).endswith(".py"):
                return "it is not a module with Python source"
            return None if self._text_of_module(namespace) else _CHANGED
        functions = _callables.functions_of(target)
        if not functions:
            return "it is not a function or class written in Python"
        for function in functions:
            versions = self._listings.versions(function.__code__.co_filename, function.__globals__)
            if self._listings.get(function.__code__) or any(each.matcher.find(function.__code__) for each in versions):
                return None
        return _CHANGED

    def _text_of_module(self, namespace: dict[str, Any]) -> Listing | None:
        """Functions from before a reload may still be alive. The text must fit those that the module has now."""
        codes = [each.__code__ for each in _callables.defined_in(namespace, _files_of(namespace))]
        versions = self._listings.versions(namespace["__file__"], namespace)
        return next((each for each in versions if all(map(each.matcher.find, codes))), None)

    def _trace_module(self, namespace: dict[str, Any]) -> bool:
        listing = self._text_of_module(namespace) if str(namespace.get("__file__")).endswith(".py") else None
        if listing and not listing.is_whole:
            listing.is_whole = True
            listing.show_all()
            self._listings.alias(_files_of(namespace)[1], listing)
            self._trace_defined_in(namespace, _files_of(namespace))
        return listing is not None

    def _trace_defined_in(self, namespace: dict[str, Any], files: tuple[str, ...]) -> None:
        for function in _callables.defined_in(namespace, files):
            self._trace_in_whole(function.__code__, namespace)

    def _trace_in_whole(self, code: CodeType, namespace: Mapping[str, Any]) -> bool:
        listings = [each for each in self._listings.of_file(code.co_filename) if each.is_whole]
        return self._listings.trace_from(listings, code, namespace)

    def _trace_code(self, code: CodeType, namespace: dict[str, Any]) -> bool:
        return self._listings.trace_from(self._listings.versions(code.co_filename, namespace), code, namespace)

    def trace_functions_of(self, target: object) -> bool:
        functions = _callables.functions_of(target)
        self.unseen.note_compilers(functions)
        return sum(self._trace_code(each.__code__, each.__globals__) for each in functions) > 0

    def _meet(self, request: Request, target: object) -> None:
        known = {id(traced.code) for traced in self._listings} if self._entered else set()
        if not request.is_module:
            request.is_met |= self.trace_functions_of(target)
        elif is_a(target, ModuleType):
            namespace = _callables.variables(target)
            request.is_met |= self._trace_module(namespace)
            if request.is_met and getattr(namespace.get("__spec__"), "_initializing", False):
                self._unstarted.add(id(namespace))
        for traced in self._listings if self._entered else ():
            if id(traced.code) not in known and _key(traced.code) in self._entered:
                self.unseen.add(traced, _unseen.LATE)

    def start(self, frame: FrameType | None) -> None:
        """`frame` is that of a `with` block."""
        for request in self._requests:
            for target in request.targets:
                self._meet(request, target)
            request.targets = []
        names_module = any(each.is_module for each in self._requests)
        self._needs_all = bool(self._follows or self._waiting or names_module or frame)
        self._hears_all = self._needs_all and (_HEARING_IS_FREE or not self._samples)
        self._hears_copies = self._hears_all or not self._samples
        self._block = (frame.f_globals, (frame.f_code.co_filename,)) if frame else None
        if self._block and self._samples:  # in case entries cannot be heard
            self._trace_defined_in(*self._block)
        if self._hears_all or self._follows or self._waiting:
            self._recording._listen(self._on_entry)
            self._meet_running(frame)
        elif self._hears_copies:
            self._listings.names.update(listing.source.file for listing in self._listings.whole())
            self._recording._listen(self._on_entry, self._listings.names)

    def _meet_running(self, own: FrameType | None) -> None:
        """Frames that are under way are not entered."""
        tops = sys._current_frames() | {threading.get_ident(): own}
        running: dict[int, FrameType] = {}
        for frame in tops.values():
            while frame:
                running[id(frame.f_code)], frame = frame, frame.f_back
        for each in running.values():
            if not self._listings.get(each.f_code):
                self._consider(each.f_code, each.f_globals)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No other thread adds code meanwhile."""
        is_locked = self._recording._is_live and self._lock.acquire(timeout=_LOCK_SECONDS)
        try:
            yield
        finally:
            if is_locked:
                self._lock.release()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """The user's objects can answer anything. Other errors may be the program's own, from a signal handler."""
        try:
            yield
        except (AttributeError, LookupError, ReferenceError, TypeError, ValueError):
            self._has_failed = True

    def _on_entry(self, code: CodeType, namespace: dict[str, Any]) -> bool:
        """It runs on any thread, in the middle of the program. Returns whether to go on."""
        is_followed = self._follows and self._is_own_file(code.co_filename)
        if id(code) in self._listings.traced or not (self._waiting or is_followed or self._listings.knows(code)):
            return True
        with self._guarded(), self.paused():  # another thread may have ended the recording, and freed it
            if not self._recording._is_live:
                return True
            try:
                self._meet_waiting()
                self._consider(code, namespace)
            except RuntimeError:
                if self._recording._is_live:  # or else another thread gave up waiting for the lock, and closed it
                    raise
            if self._waiting:
                self._entered.add(_key(code))
                self._unstarted.discard(id(namespace))
        awaits_code = bool(self._unstarted) or not all(request.is_met for request in self._waiting)
        return self._hears_copies or self._follows or awaits_code

    def _meet_waiting(self) -> None:
        for request in self._waiting:
            for target in request.new_targets():
                self._meet(request, target)

    def _consider(self, code: CodeType, namespace: dict[str, Any]) -> None:
        code = _dynamo.original_of(code) or code
        if _dynamo.is_continuation(code):
            return
        for request in self._waiting:
            if not (request.is_module and request.is_met) and request.names(code, dict.get(namespace, "__name__")):
                request.is_met |= (
                    self._trace_module(namespace) if request.is_module else self._trace_code(code, namespace)
                )
        if self._listings.get(code) or self._trace_copy(code, namespace) or self._trace_in_whole(code, namespace):
            return
        if is_nameless(code.co_filename) and code.co_name == "<module>":
            whole = (each for each in self._listings.whole() if each.matcher.is_whole_text(code))
            self._listings.trace_from(whole, code, namespace)
        elif is_nameless(code.co_filename) and not code.co_name.startswith("<"):
            self._trace_nameless(code, namespace)
        is_followed = self._follows and self._is_own_file(code.co_filename)
        is_named = not (code.co_name.startswith("<") or code.co_filename.startswith("<magic-timeit"))
        if is_followed and not self._trace_code(code, namespace) and is_named:
            self.unseen.tell(_unseen.NO_SOURCE, code.co_qualname)
        self._suspect_replacement(code)

    def _trace_nameless(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """It may be a copy of a function that has yet to run itself, and so is not traced yet."""
        for listing in (each for each in self._listings.whole() if each.matcher.lines_named(code.co_name)):
            if match := listing.matcher.find_moved(code):
                self._listings.trace_match(code, listing, match, namespace)
                return
            if not code.co_name.startswith("__"):
                self.unseen.suspect_untraced(listing, code.co_name)

    def _is_own_file(self, file: str) -> bool:
        if file not in self._is_own:
            self._is_own[file] = _origins.is_own_file(file)
        return self._is_own[file]

    def _trace_copy(self, code: CodeType, namespace: dict[str, Any]) -> bool:
        original = self._listings.original_of(code)
        if original and self._copies < _MOST_COPIES:
            self._copies += 1
            self._listings.trace(code, original.text, namespace, is_copy=True)
        elif original:
            self.unseen.add(original, _unseen.TOO_MANY)
        return original is not None

    def _suspect_replacement(self, code: CodeType) -> None:
        """For code that stays untraced, and has the name of some that is traced."""
        file, name = code.co_filename, code.co_name
        if self._listings.get(code) or any(each.matcher.find(code) for each in self._listings.of_file(file)):
            return
        namesakes = [each for each in self._listings.named(name) if each.is_function]
        for traced in namesakes:
            if traced.code.co_filename == file and code.co_qualname in (name, traced.code.co_qualname):
                self.unseen.add(traced, _unseen.REPLACED)
            elif is_nameless(file) and not name.startswith("__"):  # such as a dataclass's __init__
                self.unseen.suspect(traced)
        for listing in self._listings.of_file(file):
            if listing.is_whole and (lines := listing.matcher.lines_named(name)):
                self.unseen.blank(listing.rows[line] for line in lines)
                self.unseen.tell(_unseen.REPLACED, file if name == "<module>" else code.co_qualname)

    def settle(self) -> None:
        """After the recording has stopped."""
        with self._guarded():
            self._meet_waiting()
            for request in (each for each in self._waiting if not each.is_met):
                reasons = (self._obstacle(request, target) for target in request.current_targets())
                reason = next(reasons, None) or "nothing of that name appeared during the run"
                self.unseen.tell(f"{{}} was not traced: {reason}.", request.label)
        with self._guarded():
            if self._block and any(name in sys.modules for name in _callables.COMPILERS):
                self._trace_defined_in(*self._block)  # a function that only ran compiled was never entered
            self.unseen.settle(heard_copies=self._hears_copies)
        has_missed = self._has_failed or self._recording._has_missed_entries()
        if has_missed or (self._needs_all and not self._hears_all):
            self.unseen.doubt(even_traced=has_missed)


def _files_of(namespace: Mapping[str, Any]) -> tuple[str, str]:
    """The code of a frozen module, such as posixpath, does not name its file."""
    return namespace["__file__"], f"<frozen {namespace.get('__name__')}>"
