"""A status record, as `nbprof status` and a restarted kernel put it."""

import sys
import time
from collections import Counter
from typing import Any

from nbprof._core import report
from nbprof._status._record import Status

_SOURCE_COLUMNS, _NAME_COLUMNS = 100, 200


def _duration(ns: int) -> str:
    return report.as_time(max(ns, 0))


def _clock(unix_ns: int) -> str:
    moment = time.localtime(max(unix_ns, 0) / 1e9)
    return time.strftime("%H:%M:%S" if moment[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M:%S", moment)


def _spot(spot: dict[str, Any]) -> str:
    place = f"In[{spot['cell']}], line {spot['line']}"
    if spot["cell"] < 0:
        place = f"{report.safe(spot['file'], _NAME_COLUMNS)}:{spot['line']}"
    return f"{place}: {report.safe(spot['source'], _SOURCE_COLUMNS)}" if spot["source"] else place


def _lines(cell: dict[str, Any], now_ns: int) -> list[str]:
    if cell["shows_outputs"]:
        return ["    showing its result or its error, or drawing its figures"]
    lines = [f"    {'-> ' * bool(depth)}{_spot(spot)}" for depth, spot in enumerate(cell["lines"])]
    if lines and cell["line_start_ns"] > 0 and now_ns - cell["line_start_ns"] >= 10**9:
        lines[-1] += f"  (for {_duration(now_ns - cell['line_start_ns'])})"
    return lines


def _growth(status: Status) -> list[str]:
    sizes: Counter[str] = Counter()
    for spot in status["growth"]:  # a function's line may have grown under several cells
        sizes[_spot(spot)] += max(spot["bytes"], 0)
    rows = [f"    {'+' + report.as_bytes(min(size, sys.maxsize)):>8}  {line}" for line, size in sizes.most_common()]
    return ["  Its memory grew under:", *rows] if rows else []


def _title(status: Status) -> str:
    return f"Kernel {status['pid']} ({report.safe(status['name'], _NAME_COLUMNS)})"


def running(status: Status, resident_bytes: int) -> str:
    now_ns = time.time_ns()
    lines = [f"{_title(status)}: {'busy' if status['cells'] else 'idle'}, {report.as_bytes(resident_bytes)} resident"]
    for cell in status["cells"]:
        since = f"since {_clock(cell['start_ns'])}, for {_duration(now_ns - cell['start_ns'])}"
        lines += [f"  In[{cell['number']}] has run {since}:", *_lines(cell, now_ns)]
    return "\n".join(lines + _growth(status))


def killed(status: Status, *, was_out_of_memory: bool, is_last_kernel: bool = False) -> str:
    who = f"The last kernel (process {status['pid']})" if is_last_kernel else _title(status)
    how = "ran out of memory and was killed" if was_out_of_memory else "was killed or crashed"
    size = f", with {report.as_bytes(status['resident_bytes'])} resident" if status["resident_bytes"] >= 0 else ""
    lines = [f"{who} {how} at {_clock(status['written_ns'])}{size}."]
    if was_out_of_memory:
        lines.append("  Its cgroup counted an out-of-memory kill.")
    for cell in status["cells"]:
        ran = _duration(status["written_ns"] - cell["start_ns"])
        where = _lines(cell, status["written_ns"])
        lines += [f"  In[{cell['number']}] had run for {ran}{', and was last seen here:' if where else '.'}", *where]
    return "\n".join(lines + _growth(status))
