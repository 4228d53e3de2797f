"""Enters each cell in the journal, whose thread samples it if it lasts. Every cell passes here, so this is kept lean.

Nothing here may fail a cell. Whatever goes wrong turns the journal off, with one line in the log.
"""

import atexit
import os
import re
import sys
import zlib
from contextlib import ExitStack, suppress
from inspect import CO_COROUTINE
from threading import get_ident
from time import perf_counter_ns, time_ns
from types import CodeType
from typing import Any

from nbprof._core import journal as _native
from nbprof._core import texts
from nbprof._core.journal import WatchedCell
from nbprof._core.workers import Watch
from nbprof._ipython._cell_run import CellRun
from nbprof._ipython._patching import patch
from nbprof._results._cell_store import Entry, store
from nbprof._sources import _cell_texts, _origins
from nbprof._status import _record

_TIME_MAGIC = re.compile(r"\s*%%time\b.*\n(\s*\n)?")
# The code of %time and %timeit has no source, so its time belongs to the line of the magic.
_WITHOUT_SOURCE = ("<timed ", "<magic-timeit")


class _Running:
    __slots__ = (
        "drawing_ns",
        "end_ns",
        "entry",
        "failure_ns",
        "result",
        "run",
        "start_ns",
        "stop_ns",
        "text",
        "watch",
        "watched",
    )

    def __init__(
        self, run: CellRun, result: Any, entry: Entry, text: _cell_texts.CellText, spare: tuple[WatchedCell, Watch]
    ) -> None:
        self.run, self.result, self.entry, self.text = run, result, entry, text
        self.watched, self.watch = spare
        self.stop_ns = self.end_ns = 0  # of the statements, and of showing the result
        self.failure_ns = 0  # when its traceback began
        self.drawing_ns: list[int] = []  # when its figures began, and ended
        self.start_ns = perf_counter_ns()

    def compiled(self, node: object, code: CodeType) -> None:
        statement = getattr(node, "body", None) if code.co_flags & CO_COROUTINE else None
        self.watched.awaits(statement[0].lineno if isinstance(statement, list) else 0)

    def await_figures(self, callbacks: list[Any]) -> None:
        """Libraries draw in these. IPython's own, such as %autoreload's, are no output."""

        def note_time() -> None:
            self.drawing_ns.append(perf_counter_ns())
            with suppress(ValueError):
                callbacks.remove(note_time)

        drawing = [
            at for at, each in enumerate(callbacks) if not str(getattr(each, "__module__", "")).startswith("IPython.")
        ]
        if drawing:
            callbacks.insert(drawing[-1] + 1, note_time)
            callbacks.insert(drawing[0], note_time)


class Journal:
    """The constructor raises OSError where cells cannot be sampled."""

    def __init__(self, shell: Any, kernel: _record.Kernel | None) -> None:
        self.is_on = True
        self._shell = shell
        self._log = kernel.log if kernel else shell.log.warning
        self._running: dict[int, _Running] = {}  # by thread: subshells run side by side
        self._spare: tuple[WatchedCell, Watch] | None = None
        self._path: list[str] | None = None
        self._origins: list[tuple[str, int]] = []
        with ExitStack() as undo:
            record = _record.Record(kernel, self._log)
            undo.callback(record.remove)
            _native.open(*record.for_the_journal(), kernel is not None)
            undo.callback(_native.close)
            self.end_cell = _native.after_cell(self._end)
            shell.events.register("post_run_cell", self.end_cell)
            undo.callback(self._unregister)
            self._start_showing = shell.displayhook.start_displayhook
            patch(shell.displayhook, "start_displayhook", self._before_result, undo)
            self._show_traceback = vars(shell).get("showtraceback")
            patch(shell, "showtraceback", self._before_traceback, undo)
            # The thread must not look at an interpreter that is being taken apart.
            atexit.register(self.close)
            undo.callback(atexit.unregister, self.close)
            if kernel:
                patch(shell, "_after_failure", self.end_cell, undo)
            self._undo = undo.pop_all()
        _cell_texts.share_history()

    def _unregister(self) -> None:
        with suppress(ValueError):
            self._shell.events.unregister("post_run_cell", self.end_cell)

    def close(self) -> None:
        self.is_on = False
        while self._running:
            self._running.popitem()[1].watched.end()
        self._spare = None
        self._undo.close()

    def _give_up(self, error: Exception) -> None:
        self._log(f"cells are no longer sampled: {error or repr(error)}")
        self.close()

    def _new_spare(self) -> tuple[WatchedCell, Watch]:
        if self._path != sys.path:
            self._path = list(sys.path)
            self._origins = [rule for rule in _origins.rules() if rule[0] not in _WITHOUT_SOURCE]
        watch = Watch(is_wanted=True, max_events=0, origins=self._origins)
        return WatchedCell(self._origins, {"workers": watch}), watch

    def begin(self, run: CellRun, python: str, result: Any) -> None:
        """`python` is the cell as IPython transformed it, and `result` IPython's ExecutionResult."""
        try:
            if run.outer:
                self._share_body(run, python)
            elif result is not None and result.info.store_history and _native.is_open():
                self._begin(run, python, result)
        except (MemoryError, RecursionError):
            pass  # this cell goes without
        except Exception as error:
            self._give_up(error)

    def _begin(self, run: CellRun, python: str, result: Any) -> None:
        if self._running:
            self._end()  # of a cell whose caller skipped IPython's last event
        info, number = result.info, result.execution_count
        typed, timed_lines_above = info.raw_cell, 0
        if python.startswith(typed) and len(python) <= len(typed) + 1 and typed.isascii():
            text = run.file, typed, number, b""
        else:
            text = _cell_texts.cell_text(run.file, typed, python, number)
            timed_lines_above = found[0].count("\n") if (found := _TIME_MAGIC.match(typed)) else 0
        awaits = "await" in python or "async" in python  # a new recording then notes which tasks are older
        spare, self._spare = None if awaits else self._spare, None
        entry = Entry(number, run.file, typed, getattr(info, "cell_id", None), time_ns())
        # Listed first, so that it ends even if an interrupt comes right after its start.
        running = self._running[get_ident()] = _Running(run, result, entry, text, spare or self._new_spare())
        if not running.watched.begin(text, timed_lines_above):
            running.watched, running.watch = self._new_spare()
            running.start_ns = perf_counter_ns()
            running.watched.begin(text, timed_lines_above)
        if awaits:
            run.on_compiled = running.compiled

    def _share_body(self, run: CellRun, python: str) -> None:
        """A magic such as %%capture runs a part of the cell under another file name."""
        if running := self._running.get(get_ident()):
            typed = running.entry.text
            if (start := typed.rfind(run.text.strip())) > 0:
                above = typed.count("\n", 0, start)
                body = _cell_texts.cell_text(run.file, typed, python, running.entry.number, above)
                texts.keep(body)
                timed = _TIME_MAGIC.match(typed, start)
                running.watched.add_body(body, above + timed[0].count("\n") if timed else 0)

    def _before_result(self) -> None:
        running = self._running.get(get_ident())
        if running and not running.stop_ns and running.run.is_last_expression(sys._getframe(1).f_back):
            running.stop_ns = perf_counter_ns()
            running.watched.stop()
            running.entry.last_line = _cell_texts.typed_line(running.text, running.run.statements[-1].lineno)
        self._start_showing()

    def _before_traceback(self, *arguments: object, **keywords: object) -> object:
        """Neither the traceback nor a post-mortem debugger is the cell's time."""
        running = self._running.get(get_ident())
        if running and running.run.has_failed(sys._getframe(1)):
            running.failure_ns = perf_counter_ns()
            running.watched.stop()
        if self._show_traceback:
            return self._show_traceback(*arguments, **keywords)
        # Looked up each time, because programs replace the class's method.
        return type(self._shell).showtraceback(self._shell, *arguments, **keywords)

    def stop(self, run: CellRun) -> None:
        """The statements have ended, and the result is shown."""
        if (running := self._running.get(get_ident())) and running.run is run:
            running.end_ns = perf_counter_ns()
            running.watched.stop()
            if callbacks := self._shell.events.callbacks["post_execute"]:
                running.await_figures(callbacks)

    def _end(self) -> None:
        """The figures are drawn too. After an interrupt it is called again."""
        running = self._running.get(get_ident())
        if running is None or not running.run.is_over:
            return
        try:
            if _native.is_open():
                self._keep(running)
        except MemoryError:
            pass
        except Exception as error:
            self._give_up(error)
        self._running.pop(get_ident(), None)

    def _keep(self, running: _Running) -> None:
        entry, now_ns = running.entry, perf_counter_ns()
        end_ns = running.end_ns or now_ns
        shown_ns = running.failure_ns or end_ns
        stop_ns = running.stop_ns or shown_ns
        entry.wall_ns, entry.result_ns = stop_ns - running.start_ns, shown_ns - stop_ns
        drawing_ns = [*running.drawing_ns, now_ns, now_ns]
        entry.figures_ns = drawing_ns[1] - drawing_ns[0]
        entry.profile = running.run.profile
        if (error := running.result.error_in_exec) is not None:
            entry.error = type(error).__name__
        entry.resident = running.watched.end()
        if entry.resident is None:
            self._spare = running.watched, running.watch
        else:
            self._pack(running)
            if cause := _native.take_error():
                self._log(_record.complaint(OSError(cause, os.strerror(cause))))
        if store.entries.get(entry.number) is not entry:
            store.add(entry)

    def _pack(self, running: _Running) -> None:
        if running.watch.pickled_names():
            from nbprof._sources import _pickled

            _pickled.find_files(running.watch, searches_heap=False)
        # %autoreload leaves functions with the line numbers of an earlier text, which only Python can sort out.
        may_have_moved = "IPython.extensions.autoreload" in sys.modules
        if data := running.watched.result(not may_have_moved):
            if may_have_moved and not all(row["source"] for row in data.rows("frames")):
                from nbprof._sources import _sampled

                _sampled.add_sources(data)
            running.entry.wall_ns = data.figures()["wall_ns"] or 0
            running.entry.packed = zlib.compress(data.to_json(), 1)
