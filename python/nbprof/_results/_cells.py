"""The profiles of the cells so far, and their ranking."""

import re
import weakref
import zlib
from collections.abc import Iterator, Mapping
from functools import partial

from nbprof._core import journal, report
from nbprof._core import profile as _native
from nbprof._core.profile import Data
from nbprof._results import _report
from nbprof._results._cell_store import Entry, store
from nbprof._results._output import Output
from nbprof._results._profile import Profile
from nbprof._sources import _cell_texts, _sampled, _sources

_made: weakref.WeakValueDictionary[tuple[int, int], Profile] = weakref.WeakValueDictionary()


def _unpack(entry: Entry) -> Data:
    if not entry.packed:
        data = journal.unsampled(_cell_texts.cell_text(entry.file, entry.text, "", entry.number))
        data.set_figures(wall_ns=entry.wall_ns, start_unix_ns=entry.start_unix_ns)
        return data
    data = _native.from_json(zlib.decompress(entry.packed))
    # A cell's text may have been run again since, under a later number.
    rows = (row for table in ("frames", "inner_lines") for row in data.rows(table))
    numbers = {row["file"]: row["cell"] for row in rows if row["cell"]} | {entry.file: entry.number}
    _sampled.add_sources(data, lambda file: numbers.get(file) or _sampled.cell_number(file))
    return data


def _was_interrupted(entry: Entry) -> bool:
    return entry.error in ("KeyboardInterrupt", "CancelledError")


def _note_ending(data: Data, entry: Entry) -> Data:
    if entry.error:
        ending = "was interrupted" if _was_interrupted(entry) else f"failed with {entry.error}"
        data.note(_cell_texts.for_c(f"This profile is partial: In[{entry.number}] {ending}."))
    return data


def profile_of(entry: Entry) -> Profile:
    key = entry.number, entry.start_unix_ns
    if known := entry.profile or _made.get(key):
        return known
    data = _unpack(entry)
    if entry.resident and entry.resident[0] >= 0:
        start, peak, end = entry.resident
        data.set_figures(resident_start_bytes=start, resident_peak_bytes=peak, resident_end_bytes=end)
    source = "".join(_sources.typed_lines(entry.text)[entry.last_line - 1 : entry.last_line])
    Output(entry.result_ns, entry.file, entry.last_line, source).add_to(data)
    Output(entry.figures_ns).add_to(data)
    return _made.setdefault(key, Profile._of(_note_ending(data, entry)))


def for_comparison(entry: Entry) -> Profile:
    """A magic's profile does not say that its cell failed, so a copy of it does."""
    if entry.profile and entry.error:
        return Profile._of(_note_ending(_native.from_json(entry.profile._data.to_json()), entry))
    return profile_of(entry)


class _Cells(Mapping[int, Profile]):
    def __getitem__(self, number: int) -> Profile:
        return profile_of(store.entries[number])

    def __contains__(self, number: object) -> bool:
        return number in store.entries

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(store.entries))

    def __len__(self) -> int:
        return len(store.entries)

    def __repr__(self) -> str:
        numbers = f", from In[{min(self)}] to In[{max(self)}]" if self else ""
        return f"<the profiles of {len(self)} cell{'s' * (len(self) != 1)}{numbers}>"


def cells() -> Mapping[int, Profile]:
    """The profile of each cell so far, by the n of its In[n]. `%profile_cells` ranks them.

    The nbprof kernel samples every cell. In another IPython, `%profile_cells on` starts that.
    """
    return _Cells()


def of_the_user() -> list[Entry]:
    """In order, and without the cells that only asked for one of these reports."""
    entries = sorted(store.entries.values(), key=lambda entry: entry.number)
    return [entry for entry in entries if not re.fullmatch(r"\s*%profile_cells\b.*\s*", entry.text)]


def earlier_runs() -> dict[int, Entry]:
    """By a cell's number: the latest earlier run of the same cell of the notebook, or else of the same text.

    Runs that were cut short count only if there is no other.
    """
    found: dict[int, Entry] = {}
    by_id: dict[str, Entry] = {}
    by_text: dict[str, Entry] = {}
    for entry in sorted(store.entries.values(), key=lambda each: each.number):
        cell_id = repr(entry.cell_id)  # a client may send any JSON
        if earlier := (by_id.get(cell_id) if entry.cell_id else None) or by_text.get(entry.text):
            found[entry.number] = earlier
        for latest, key in (by_id, cell_id), (by_text, entry.text):
            if not entry.error or key not in latest or latest[key].error:
                latest[key] = entry
    return found


def _title(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith("%%")] or lines or [""]
    return _cell_texts.for_c(lines[0][:200] + " ..." * (len(lines) > 1))


def _row(entry: Entry, before: Entry | None) -> tuple[int, str, str, Data, int, int, int]:
    start, _, end = entry.resident or (0, 0, 0)
    earlier = (before.number, -1 if entry.error or before.error else before.time_ns) if before else (-1, -1)
    ending = "interrupted" if _was_interrupted(entry) else "failed" if entry.error else ""
    return entry.number, _title(entry.text), ending, profile_of(entry)._data, end - start, *earlier


def ranking(limit: int) -> _report.Renderer:
    entries = sorted(of_the_user(), key=lambda entry: -entry.time_ns)
    all_ns = sum(entry.time_ns for entry in entries) + store.dropped_ns
    totals = len(entries) + store.dropped_count, all_ns, store.dropped_count, store.dropped_ns
    earlier = earlier_runs()
    rows = [_row(entry, earlier.get(entry.number)) for entry in entries[:limit]]
    return partial(report.render, _native.empty(), cells=(rows, *totals))
