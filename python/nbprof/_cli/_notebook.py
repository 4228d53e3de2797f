"""Runs a notebook's cells in this process, each under the magics, and adds their profiles up."""

import copy
import json
import os
import re
import shutil
import sys
import time
from typing import Any, NamedTuple

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from nbprof import _options
from nbprof._cli._cell_names import CellNames, run_ns
from nbprof._core import profile as _native
from nbprof._core.profile import Data
from nbprof._options import ProfileOptions
from nbprof._results import _history

_MAGICS = {"functions": "%%profile", "lines": "%%line_profile"}
_OPTIONS_VARIABLE = "_nbprof_run_options"
_OWN_PROFILE = re.compile(r"^[^#\n]*(%(line_)?profile\b|\bnbprof\.profile\(|\bline_profile\()", re.MULTILINE)


class Cell(NamedTuple):
    source: str
    may_fail: bool

    @property
    def title(self) -> str:
        """Its first line of code."""
        lines = [line.strip() for line in self.source.split("\n") if line.strip()]
        line = next((line for line in lines if not line.startswith("#")), lines[0])
        return "".join(letter if letter.isprintable() else " " for letter in line[:60])


def read_cells(path: str) -> list[Cell]:
    """The cells that Jupyter would run, from a notebook of format 4."""
    cells = []
    try:
        with open(path, encoding="utf-8-sig") as file:
            notebook = json.load(file)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python").lower()
        for cell in notebook["cells"]:
            source, tags = "".join(cell["source"]), cell.get("metadata", {}).get("tags", [])
            if cell["cell_type"] == "code" and source.strip() and "skip-execution" not in tags:
                cells.append(Cell(source, "raises-exception" in tags))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read {path}: it is not JSON ({error})") from None
    except (KeyError, TypeError, AttributeError):
        raise ValueError(f"cannot read {path}: it is not a notebook of format 4") from None
    if not language.startswith("python"):
        raise ValueError(f"cannot run {path}: its language is {language}, not Python")
    if not cells:
        raise ValueError(f"{path} has no code to run")
    return cells


class _Shell(InteractiveShell):
    def enable_gui(self, gui: object = None) -> None:
        """`%matplotlib inline` asks for this, and needs no event loop."""

    def _showtraceback(self, etype: object, evalue: object, stb: list[str]) -> None:
        print("\n".join(stb), file=sys.stderr)


def _start_shell(folder: str) -> Any:
    os.chdir(folder)
    sys.path[: 0 if sys.flags.safe_path else 1] = [""]
    os.environ.setdefault("MPLBACKEND", "agg")  # a window would stop the run
    shell = _Shell.instance(config=Config(HistoryManager={"enabled": False}))
    if not sys.stderr.isatty():
        shell.run_line_magic("colors", "nocolor")
    shell.run_line_magic("load_ext", "nbprof")
    return shell


class NotebookRun:
    """A Recorder for the session, which decides whether this rank records and saves the sum."""

    def __init__(self, path: str, views: set[str], options: ProfileOptions) -> None:
        self._cells = read_cells(path)
        self._folder, self._name = os.path.split(os.path.abspath(path))
        self._header = "".join(f"{_MAGICS[view]} --options {_OPTIONS_VARIABLE}\n" for view in sorted(views))
        self._names = CellNames(header_lines=len(views))
        self._parts: list[Data] = []
        self._cells_by_note: dict[str, list[int]] = {}
        self._times_ns: dict[int, int] = {}
        self._start_ns: int | None = None
        self._cell_options = own = copy.copy(options)
        own.timeline |= own.save_path is not None
        own.quiet = own.all_ranks = True
        own.save_path = own.dump = own.text_file = None

    def start(self) -> None:
        self._start_ns = time.perf_counter_ns()

    def elapsed_ns(self) -> int:
        return time.perf_counter_ns() - (self._start_ns or 0)

    def stop(self) -> Data:
        whole = _native.join(*self._parts)
        for note, numbers in self._cells_by_note.items():
            whole.note(f"Cell{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}: {note}")
        return whole

    def close(self) -> None:
        self._parts.clear()

    def run_cells(self) -> bool:
        """Returns False if a cell failed, which ends the run."""
        shell = _start_shell(self._folder)
        for number, cell in enumerate(self._cells, 1):
            if sys.stderr.isatty():
                progress = f"[{number}/{len(self._cells)}] {cell.title}"
                print(progress[: shutil.get_terminal_size().columns - 1], file=sys.stderr, flush=True)
            if not self._run_cell(shell, number, cell) and not cell.may_fail:
                self._note(number, f"It failed, so the run stopped after {number} of {len(self._cells)} cells.")
                return False
        return True

    def ranking(self, limit: int) -> str:
        """The slowest cells, as a table."""
        whole_ns = max(sum(self._times_ns.values()), 1)
        slowest = sorted(self._times_ns.items(), key=lambda item: -item[1])[:limit]
        rows = [
            f"{number:>4}  {time_ns / 1e9:>8.3f}  {time_ns / whole_ns:>5.0%}  {self._cells[number - 1].title}\n"
            for number, time_ns in slowest
        ]
        return f"Cell   Seconds  Share  First line\n{''.join(rows)}"

    def _run_cell(self, shell: Any, number: int, cell: Cell) -> bool:
        is_traced = self._start_ns is not None and not _OWN_PROFILE.search(cell.source)
        shell.user_ns[_OPTIONS_VARIABLE] = self._cell_options
        earlier, start_ns = _history.last(), time.perf_counter_ns()
        result = shell.run_cell(self._header * is_traced + cell.source, store_history=True)
        wall_ns, latest = time.perf_counter_ns() - start_ns, _history.last()
        file, title = f"{self._name} cell {number}", f"cell {number}: {cell.title}"
        if is_traced and latest and latest is not earlier:
            self._add(number, self._names.renamed(latest._data, file, title))
            for note in latest.notes:
                self._note(number, note)
        elif self._start_ns is not None:
            self._add(number, self._names.untraced(wall_ns, file, title))
            if not is_traced:
                self._note(number, "Only the whole was timed, because it runs a profile of its own.")
        return bool(result.success)

    def _note(self, number: int, note: str) -> None:
        self._cells_by_note.setdefault(note, []).append(number)

    def _add(self, number: int, part: Data) -> None:
        self._parts.append(part)
        self._times_ns[number] = run_ns(part.figures())
        left = _options.setting(self._cell_options, "max_events") - part.count("events")
        self._cell_options.advanced_configuration["max_events"] = max(left, 0)
