"""One run under the tracer. C has its life and its collectors; this half finds the source and the code to trace."""

import ast
from collections.abc import Iterable, Mapping
from functools import partial
from types import CodeType
from typing import Any

from nbprof._adapters import _rapids
from nbprof._adapters._layers import Layers
from nbprof._core import profile, tracer
from nbprof._core.profile import Data
from nbprof._options import ProfileOptions, setting
from nbprof._sources import _callables, _origins, _sampled, _sources
from nbprof._sources._callables import Wanted
from nbprof._sources._copies import Copies
from nbprof._sources._sources import Source


def _row_of_cell_line(cell: Source | None, first_row: int, line: int) -> int:
    numbers = cell.numbers if cell else []
    return first_row + (numbers[line - 1] if line <= len(numbers) else line) - 1


class Recording(tracer.Recording):
    """Add the cell first, so that its rows come first. Raises ValueError for what the options name and is not there."""

    def __init__(self, options: ProfileOptions, views: set[str], namespace: Mapping[str, Any] | None = None) -> None:
        self.outermost: CodeType | None = None
        """The running code that a `with` block stands in."""
        self.is_script = False
        """What is profiled is a file, and no cell."""
        self._traces_lines = "lines" in views
        self._namespace = namespace or {}
        self._copies = Copies()
        self._wanted: list[Wanted] = []
        if self._traces_lines:
            for function in options.functions:
                self._wanted += _callables.of_function(function, self._namespace)
            self._wanted += [_callables.of_module(module, self._namespace) for module in options.modules]
        self._notes: list[str] = []
        if not self._traces_lines and (options.functions or options.modules):
            self.note("-f and -m add source to the line view. The function view lists every function anyway.")
        if not options.layers and (options.depth or options.min_share):
            self.note("--depth and --min-share prune the layer tree, which only --layers records.")
        self._cell: Source | None = None
        self._text = self._first_row = 0
        self._data: Data | None = None
        self._rapids = _rapids.Hooks()
        adapters: dict[str, object] = {"rapids": self._rapids}
        if options.layers and options.enable:
            adapters["layers"] = Layers(self.note)
        has_timeline = options.timeline or options.save_path is not None
        super().__init__(
            lines=self._traces_lines,
            calls="functions" in views,
            sample=options.sample,
            sample_interval_ns=setting(options, "sample_interval_us") * 1000,
            max_events=setting(options, "max_events") if has_timeline else 0,
            device=options.device,
            cupti_path=setting(options, "cupti_path") or None,
            max_device_records=setting(options, "max_device_records"),
            origins=_origins.rules(),
            adapters=adapters,
        )

    def note(self, sentence: str) -> None:
        self._notes.append(sentence)

    def add_cell(self, source: Source) -> None:
        """Give the cell its rows. Those of no text, as from `add_text`, are shown as not measured.

        A whole notebook adds one cell after another. Text and code belong to the latest.
        """
        self._cell = source
        if self._is_live:
            self._first_row = self._add_rows(source.file, list(enumerate(source.typed, 1)))

    def add_text(self, tree: ast.Module | None, numbers: Iterable[int]) -> int:
        """Add a part of the cell, as parsed. Without a tree its lines get time, and no hits."""
        assert self._cell is not None
        first, count = self._first_row, len(self._cell.typed)
        rows = [-1, *(first + number - 1 if number <= count else -1 for number in numbers)]
        if self._is_live:
            # Lines that IPython dropped or joined are traced too, and never run.
            self._set_traced(first, first + count if tree else max(rows) + 1, True)
            self._text = self._add_text(tree, rows)
        return self._text

    def add_source(self, file: str, text: str) -> None:
        """Make a whole file the cell."""
        self.is_script = True
        self.add_whole(_sources.of_text(file, text))

    def add_whole(self, source: Source) -> None:
        self.add_cell(source)
        self.add_text(source.parse() if self._traces_lines else None, source.numbers)

    def add_code(self, code: CodeType, text: int | None = None, *, top_level: bool = True) -> None:
        """Trace code that was compiled from a text of the cell: the latest, unless told."""
        if self._is_live:
            self._add_code(code, self._text if text is None else text, top_level)
            if self._traces_lines:
                self._copies.watch(code, self._namespace, partial(_row_of_cell_line, self._cell, self._first_row))

    def may_run_unseen(self, code: CodeType) -> None:
        """For a function of the cell that can run after the recording: its lines with no hits show as not measured."""
        for line in range(code.co_firstlineno, _sources.last_line(code) + 1):
            row = _row_of_cell_line(self._cell, self._first_row, line)
            self._set_traced(row, row + 1, False)

    def add_wanted(self, wanted: list[Wanted]) -> None:
        self._wanted += wanted

    def _add_file(self, wanted: list[Wanted]) -> None:
        source = wanted[0].source
        if self._cell and (self._cell.file, self._cell.python) == (source.file, source.python):
            text = self._text
            row_of = {line: line - 1 for line in source.numbers}
        else:
            shown = set(range(1, len(source.typed) + 1))
            if not any(each.whole_file for each in wanted):
                codes = (code for each in wanted for code in each.codes)
                spans = (source.numbers[code.co_firstlineno - 1 : _sources.last_line(code)] for code in codes)
                shown &= {number for span in spans if span for number in range(span[0], span[-1] + 1)}
            try:
                tree = source.parse()
            except (SyntaxError, ValueError):
                self.note(f"{source.file} was not traced: it has changed since it was loaded, and does not parse.")
                return
            first = self._add_rows(source.file, [(line, source.typed[line - 1]) for line in sorted(shown)])
            row_of = {line: row for row, line in enumerate(sorted(shown), first)}
            self._set_traced(first, first + len(row_of), True)
            text = self._add_text(tree, [-1, *(row_of.get(line, -1) for line in source.numbers)])
        rows = {line: row_of[typed] for line, typed in enumerate(source.numbers, 1) if typed in row_of}
        for each in wanted:
            for code in each.codes:
                self._add_code(code, text, False)
                self._copies.watch(code, each.namespace, rows.get)

    def start(self) -> None:
        by_file: dict[str, list[Wanted]] = {}
        for wanted in self._wanted:
            by_file.setdefault(wanted.source.file, []).append(wanted)
        for group in by_file.values():
            self._add_file(group)
        self._start(self.outermost)

    def snapshot(self) -> Data:
        """The profile so far. The recording goes on."""
        return self._finish(self._result())

    def stop(self) -> Data:
        """After an interrupt it is called again, and gives the same."""
        if self._data is None:
            self._halt()
            for row in self._copies.unseen_rows(self.note):
                self._set_traced(row, row + 1, False)
            self._data = self._finish(self._result())
            self.close()
        return self._data

    def _finish(self, data: Data | None) -> Data:
        """Add what only this half knows."""
        if data is None:
            data = profile.empty()
            data.note("Nothing was recorded in this process: it was forked from the one that was being profiled.")
        else:
            _sampled.add_sources(data)
            self._copies.note_inlined(data)
            for sentence in self._rapids.notes():
                data.note(sentence)
        if self.is_script:
            data.mark_as_script()
        for sentence in self._notes:
            data.note(sentence.encode(errors="replace").decode())
        return data
