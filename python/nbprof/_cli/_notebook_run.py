"""Runs a notebook's cells in this process, under one recording, so that code counts whenever it runs."""

import atexit
import contextlib
import copy
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from types import CodeType

from nbprof import _options
from nbprof._cli import _notebook_shell
from nbprof._cli._cell_rows import RanCell, with_cell_rows
from nbprof._cli._notebook_file import Cell, read_cells
from nbprof._cli._notebook_outputs import CellOutputs
from nbprof._cli._notebook_shell import Part
from nbprof._core import profile as _native
from nbprof._core.profile import Data
from nbprof._options import ProfileOptions
from nbprof._recording._progress import Progress
from nbprof._recording._recording import Recording
from nbprof._sources import _sources

_OWN_PROFILE = re.compile(r"^[^#\n]*(%(line_)?profile\b|\bnbprof\.profile\(|\bline_profile\()", re.MULTILINE)


class NotebookRun:
    """It is what the session records. That decides whether this rank records and saves the result.

    Only one profile can trace at a time. So the recording stops for a cell that runs a profile of its own, and a new
    one, which takes over the earlier cells' code, starts after it.
    """

    def __init__(self, path: str, views: set[str], options: ProfileOptions) -> None:
        self.progress: Progress | None = None
        self._cells = read_cells(path)
        self._folder, self._name = os.path.split(os.path.abspath(path))
        self._views = views
        self._options = copy.copy(options)
        self._recording: Recording | None = None
        self._texts: dict[int, int] = {}  # the recording's number for each Part, by its id
        self._recorded: list[Data] = []
        self._ran: list[RanCell] = []
        self._cells_by_note: dict[str, list[int]] = {}
        self._start_ns: int | None = None
        self._cell_start_ns: int | None = None

    @contextlib.contextmanager
    def shell_started(self) -> Iterator[None]:
        self._shell = shell = _notebook_shell.start(self._folder)
        atexit.unregister(shell.atexit_operations)  # it empties the namespace, so it must come after the recording
        try:
            yield
        finally:
            atexit.register(shell.atexit_operations)

    def start(self) -> None:
        self._start_ns = time.perf_counter_ns()
        self._resume()

    def elapsed_ns(self) -> int:
        return time.perf_counter_ns() - (self._start_ns or 0)

    def stop(self) -> Data:
        self._end_cell()
        self._pause()
        whole = with_cell_rows(_native.join(*self._recorded), self._ran)
        for note, numbers in self._cells_by_note.items():
            whole.note(f"Cell{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}: {note}")
        return whole

    def close(self) -> None:
        if self._recording:
            self._recording.close()
        self._recording = None
        self._recorded.clear()

    def run_cells(self) -> bool:
        """Returns False if a cell failed, which ends the run."""
        with self._shell.loop.installed():
            for number, cell in enumerate(self._cells, 1):
                if sys.__stderr__ and not sys.__stderr__.closed and sys.__stderr__.isatty():
                    progress = f"[{number}/{len(self._cells)}] {cell.title}"
                    print(progress[: shutil.get_terminal_size().columns - 1], file=sys.__stderr__, flush=True)
                if not self._run_cell(number, cell) and not cell.may_fail:
                    self._note(number, f"It failed, so the run stopped after {number} of {len(self._cells)} cells.")
                    return False
        return True

    def ranking(self, limit: int) -> str:
        """The slowest cells, as a table."""
        whole_ns = max(sum(cell.time_ns for cell in self._ran), 1)
        rows = [
            f"{cell.number:>4}  {cell.time_ns / 1e9:>8.3f}  {cell.time_ns / whole_ns:>5.0%}  "
            f"{self._cells[cell.number - 1].title}\n"
            for cell in sorted(self._ran, key=lambda cell: -cell.time_ns)[:limit]
        ]
        return f"Cell   Seconds  Share  First line\n{''.join(rows)}"

    def _resume(self) -> None:
        text = "\n".join(cell.source for cell in self._cells)
        self._recording = Recording(self._options, self._views, self._shell.user_ns, text, waits=True)
        self._texts.clear()
        for cell in self._ran:
            if cell.is_traced:
                self._add_rows(cell)
                for part, code in cell.codes:
                    self._trace(part, code)
        self._recording.progress = self.progress
        self._recording.earlier = _native.join(*self._recorded) if self._recorded else None
        self._recording.start()

    def _pause(self) -> None:
        if self._recording:
            data = self._recording.stop()
            self._recorded.append(data)
            self._recording = None
            left = _options.setting(self._options, "max_events") - data.count("events")
            self._options.advanced_configuration["max_events"] = max(left, 0)

    def _add_rows(self, cell: RanCell) -> None:
        assert self._recording
        self._recording.add_cell(_sources.of_text(cell.file, cell.source))

    def _trace(self, part: Part, code: CodeType) -> None:
        if self._recording:
            if id(part) not in self._texts:
                self._texts[id(part)] = self._recording.add_text(None if part.magic else part.tree, part.numbers)
            self._recording.add_code(code, self._texts[id(part)], top_level=False)

    def _on_code(self, cell: RanCell, part: Part, code: CodeType) -> CodeType:
        code = code.replace(co_qualname=cell.title)  # its name in the function view; a traceback shows co_name
        cell.codes.append((part, code))
        self._trace(part, code)
        return code

    def _clock_ns(self) -> int:
        """It stands still while probes run."""
        return time.perf_counter_ns() - (self._recording.overhead_ns() if self._recording else 0)

    def _end_cell(self) -> None:
        if self._cell_start_ns is not None:
            self._ran[-1].time_ns = max(self._clock_ns() - self._cell_start_ns, 0)
            self._cell_start_ns = None

    def _run_cell(self, number: int, cell: Cell) -> bool:
        if not self._recording:
            return self._shell.run_followed(cell.source)
        is_traced = not _OWN_PROFILE.search(cell.source)
        ran = RanCell(number, f"{self._name} cell {number}", f"cell {number}: {cell.title}", cell.source, is_traced)
        if is_traced:
            self._add_rows(ran)
        else:
            self._pause()
            self._note(
                number,
                "Only the whole was timed, because it runs a profile of its own. "
                "What it ran of other cells' functions is not counted.",
            )
        self._ran.append(ran)
        self._cell_start_ns = self._clock_ns()
        if self._recording:
            outputs = CellOutputs(self._shell, ran, self._clock_ns, self._recording.skip_moments)
            succeeded = self._shell.run_followed(cell.source, partial(self._on_code, ran), outputs)
        else:
            succeeded = self._shell.run_followed(cell.source)
        self._end_cell()
        if not is_traced:
            self._resume()
        elif ran.codes and (magic := ran.codes[-1][0].magic):
            self._note(number, f"The cell's lines were not traced, because {magic} runs them in its own way.")
        return succeeded

    def _note(self, number: int, note: str) -> None:
        self._cells_by_note.setdefault(note.encode(errors="replace").decode(), []).append(number)
