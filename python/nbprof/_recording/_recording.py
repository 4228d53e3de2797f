"""One run under the tracer. C has its life and its collectors; this half finds the source and the code to trace."""

import ast
import os
import weakref
from collections.abc import Iterable, Mapping
from types import CodeType, FrameType
from typing import Any

from nbprof._adapters import _rapids
from nbprof._adapters._cluster import Cluster
from nbprof._adapters._layers import Layers
from nbprof._core import profile, tracer
from nbprof._core.profile import Data
from nbprof._core.workers import Watch
from nbprof._options import ProfileOptions, setting
from nbprof._recording._progress import Progress
from nbprof._sources import _callables, _origins, _pickled, _requests, _sampled, _sources
from nbprof._sources._finder import Finder
from nbprof._sources._listings import Listing, Listings, Text, Traced
from nbprof._sources._sources import Source

_UNWINDER = os.fsencode(os.path.join(os.path.dirname(os.path.dirname(__file__)), "libunwinder.so"))


class Recording(tracer.Recording):
    """Add the cell first, so that its rows come first.

    The names of -f and -m are looked up in `namespace`, now and as the program runs, whose source is `text`. Raises
    ValueError for one that cannot be traced. So it does for one that is unlikely ever to appear, unless it `waits`.
    """

    def __init__(
        self,
        options: ProfileOptions,
        views: set[str],
        namespace: Mapping[str, Any] | None = None,
        text: str = "",
        *,
        waits: bool = False,
    ) -> None:
        self.block_frame: FrameType | None = None
        """The frame that a `with` block stands in, until the start."""
        self.is_script = False
        """What is profiled is a file, and no cell."""
        self.progress: Progress | None = None
        self.earlier: Data | None = None
        """For `progress`: what the run's earlier recordings gave."""
        self._traces_lines = "lines" in views
        self._namespace = {} if namespace is None else namespace
        self._listings = Listings(weakref.proxy(self))
        samples = options.sample or not tracer.HAS_GIL
        self._finder = Finder(weakref.proxy(self), self._listings, follows=options.follow, samples=samples)
        if self._traces_lines:
            requests = _requests.read(options.functions, options.modules, self._namespace, text)
            self._finder.check(requests, waits_for_anything=waits)
        self._notes: list[str] = []
        if not self._traces_lines and (options.functions or options.modules):
            self.note("-f and -m add source to the line view. The function view lists every function anyway.")
        if not self._traces_lines and options.follow:
            self.note("--follow adds source to the line view. The function view lists every function anyway.")
        if not options.layers and (options.depth or options.min_share):
            self.note("--depth and --min-share prune the layer tree, which only --layers records.")
        self._cell: Listing | None = None
        self._texts: list[Text] = []
        self._needs_settling = False
        self._data: Data | None = None
        self._rapids = _rapids.Hooks()
        max_events = setting(options, "max_events") if options.timeline or options.save_path is not None else 0
        interval_ns, origins = setting(options, "sample_interval_us") * 1000, _origins.rules()
        self._watch = Watch(is_wanted=options.workers, max_events=max_events, origins=origins)
        self._cluster = None
        if options.cluster is not None and options.enable:
            self._cluster = Cluster(options.cluster, self._watch, self._notes.append, interval_ns, max_events)
        adapters: dict[str, object] = {"rapids": self._rapids, "workers": self._watch}
        if options.layers and not tracer.HAS_GIL:
            self.note("No layers were recorded, because their probes need the GIL. PYTHON_GIL=1 turns it on.")
        elif options.layers and options.enable:
            adapters["layers"] = Layers(self.note)
        if options.native and options.enable:
            adapters["native"] = _UNWINDER
        super().__init__(
            lines=self._traces_lines,
            calls="functions" in views,
            sample=options.sample,
            sample_interval_ns=interval_ns,
            max_events=max_events,
            device=options.device,
            cupti_path=setting(options, "cupti_path") or None,
            max_device_records=setting(options, "max_device_records"),
            origins=origins,
            adapters=adapters,
            memory=options.memory,
        )

    def note(self, sentence: str) -> None:
        self._notes.append(sentence)

    def add_cell(self, source: Source) -> None:
        """Give the cell its rows. Those of no text, as from `add_text`, are shown as not measured.

        A whole notebook adds one cell after another. Text and code belong to the latest.
        """
        self._cell = self._listings.add(source)
        if self._is_live:
            self._cell.show_all(is_traced=False)

    def add_text(self, tree: ast.Module | None, numbers: Iterable[int]) -> int:
        """Add a part of the cell, as parsed. Without a tree its lines get time, and no hits."""
        assert self._cell is not None
        rows = [-1, *(self._cell.rows.get(number, -1) for number in numbers)]
        if self._is_live:
            # Lines that IPython dropped or joined are traced too, and never run.
            first = self._cell.rows.get(1, 0)
            self._set_traced(first, first + len(self._cell.rows) if tree else max(*rows, -1) + 1, True)
            self._texts.append(self._listings.add_text(self._cell, tree, rows))
        return len(self._texts) - 1

    def add_source(self, file: str, text: str) -> None:
        """Make a whole file the cell."""
        self.is_script = True
        self.add_whole(_sources.of_text(file, text)._replace(can_change=True))

    def add_whole(self, source: Source) -> None:
        """Make a text the cell, with all code that was or will be compiled from it."""
        self.add_cell(source)
        assert self._cell is not None
        self._cell.is_whole = True
        self.add_text(source.parse() if self._traces_lines else None, source.numbers)

    def add_code(self, code: CodeType, text: int = -1, *, top_level: bool = True) -> None:
        """Trace code that was compiled from a text of the cell: the latest, unless told."""
        if self._is_live:
            self._listings.trace(code, self._texts[text], self._namespace, top_level=top_level)

    def may_run_unseen(self, code: CodeType) -> None:
        """For a function of the cell that can run after the recording: its lines with no hits show as not measured."""
        self._finder.unseen.blank(Traced(code, self._texts[-1], self._namespace).rows())

    def trace_what_is_called(self, tree: ast.Module) -> None:
        """The functions that a statement calls by name."""
        awaited = _requests.read(_requests.called_lazily(tree, self._namespace), [], self._namespace, "")
        self._finder.check(awaited, waits_for_anything=True)
        for name, target in _requests.called_by_name(tree, self._namespace):
            if not self._finder.trace_functions_of(target) and _callables.functions_of(target):
                self.note(f"{name} was not traced: its source is missing, or has changed since it ran.")

    def start(self) -> None:
        frame, self.block_frame = self.block_frame, None
        if self._cluster and self._is_live:
            self._cluster.start()
        if self._traces_lines and self._is_live:
            self._finder.start(frame)
        if self.progress:
            self.progress.follow(self, self._notes, self.earlier, is_script=self.is_script)
        self._start(frame.f_code if frame else None)

    def close(self) -> None:
        self.block_frame = None
        with self._finder.paused():
            super().close()
        if self._cluster:
            self._cluster.stop()

    def snapshot(self) -> Data:
        """The profile so far. The recording goes on."""
        _pickled.find_files(self._watch)
        return self._finish(self._result())

    def stop(self) -> Data:
        """After an interrupt it is called again, and gives the same."""
        if self._data is None:
            self._needs_settling |= self._traces_lines and self._is_live
            with self._finder.paused():
                self._halt()
            if self._needs_settling:
                self._finder.settle()
            if self._cluster:
                self._cluster.stop()
            _pickled.find_files(self._watch)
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
            for sentence in self._rapids.notes():
                data.note(sentence)
        if self.is_script:
            data.mark_as_script()
        for sentence in self._notes + self._finder.unseen.notes():
            data.note(sentence.encode(errors="replace").decode())
        return data
