"""The reports of `%profile_cells`."""

import re

from IPython.core.error import UsageError

from nbprof._results import _cells, _report
from nbprof._results._cell_store import Entry, store
from nbprof._results._diff import Diff

_USUAL_CELLS = 15
_USAGE = "%profile_cells takes nothing, -l COUNT, a cell's number, --diff with one or two numbers, on or off"


def _entry(word: str) -> Entry:
    if not re.fullmatch(r"-?[0-9]{1,18}", word):
        raise UsageError(f"{_USAGE}, and not {word!r}.")
    number, numbers = int(word), [entry.number for entry in _cells.of_the_user()]
    if number < -len(numbers):
        raise UsageError(f"There is no cell {number}: the number of cells with a profile is {len(numbers)}.")
    if entry := store.entries.get(numbers[number] if number < 0 else number):
        return entry
    dropped = ", or it was quick and has been dropped to save memory" if store.dropped_count else ""
    raise UsageError(f"In[{number}] has no profile: it has not run while cells were sampled{dropped}.")


def _compare(before: Entry | None, after: Entry) -> None:
    if before is None:
        raise UsageError(f"In[{after.number}] has no earlier run. Name both cells, as in %profile_cells --diff 3 7.")
    try:
        _report.show_with(Diff(_cells.for_comparison(before), _cells.for_comparison(after))._render)
    except ValueError as error:
        raise UsageError(str(error)) from None


def show(words: list[str], *, is_on: bool) -> None:
    if not is_on and not store.entries:
        raise UsageError("No cell has been sampled. %profile_cells on starts that.")
    match words:
        case []:
            _report.show_with(_cells.ranking(_USUAL_CELLS))
        case ["-l" | "--limit", count] if re.fullmatch(r"[1-9][0-9]{0,8}", count):
            _report.show_with(_cells.ranking(int(count)))
        case ["--diff", *numbers] if len(numbers) < 2:
            entry = _entry(numbers[0] if numbers else "-1")
            _compare(_cells.earlier_runs().get(entry.number), entry)
        case ["--diff", before, after]:
            _compare(_entry(before), _entry(after))
        case [number]:
            profile = _cells.profile_of(_entry(number))
            _report.show(profile._data, None, profile._style)
        case _:
            raise UsageError(f"{_USAGE}.")
