"""Gives a notebook's profile a row of `functions` for each cell, so that a saved profile ranks the cells too."""

import inspect
import json
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from nbprof._cli._notebook_shell import Part
from nbprof._core import profile as _native
from nbprof._core.profile import Data
from nbprof._results._output import Output
from nbprof._sources._sampled import cell_number
from nbprof._sources._sources import nested_codes

_FUNCTION_VIEW = 2
_FROM_PATHS = ("calls", "total_ns", "device_ns")

Row = dict[str, Any]


@dataclass
class RanCell:
    number: int
    file: str
    title: str
    source: str
    is_traced: bool
    codes: list[tuple[Part, CodeType]] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    time_ns: int = 0
    """With its outputs, and without the probes' cost."""

    def functions(self) -> list[tuple[Part, CodeType]]:
        return [(part, inner) for part, code in self.codes for inner in nested_codes(code) if inner is not code]

    def function_lines(self) -> set[int]:
        """The lines that can run after the cell has."""
        return _lines([(part, code) for part, code in self.functions() if code.co_flags & inspect.CO_OPTIMIZED])


def _lines(codes: list[tuple[Part, CodeType]]) -> set[int]:
    return {
        number
        for part, code in codes
        for *_, line in code.co_lines()
        if line
        for number in part.numbers[line - 1 : line]
    }


def _rows_at(numbers: set[int], lines: list[Row]) -> list[Row]:
    return [row for row in lines if row["line"] in numbers]


def _device_figures(cell: RanCell, lines: list[Row]) -> Row:
    """From the totals of its top-level lines. A line that also holds a function may have run for another cell."""
    top, shared = _lines([(part, code) for part, code in cell.codes if not part.is_body]), cell.function_lines()
    rows = [row for row in _rows_at(top, lines) if "device_ns" in row]
    if not rows or any(row["device_ns"] and row["line"] in shared for row in rows):
        return {}
    return dict.fromkeys(("device_ns", "self_device_ns"), sum(row["device_ns"] for row in rows))


def _add_row(document: Row, cell: RanCell, more: Row) -> None:
    figures = {"calls": 1, "self_ns": cell.time_ns, "total_ns": cell.time_ns} | more
    document["call_paths"].append(figures | {"function": len(document["functions"])})
    document["functions"].append(figures | {"name": cell.title, "file": cell.file, "line": 1, "is_own": 1})


def _add_missing_rows(document: Row, cells: list[RanCell], lines: dict[str, list[Row]]) -> None:
    """For a cell that the function view did not record."""
    in_functions = [row for cell in cells for row in _rows_at(cell.function_lines(), lines[cell.file])]
    waits_are_the_cells = not any(row.get("wait_ns") for row in in_functions)
    recorded = {(row.get("file"), row["name"]) for row in document["functions"]}
    for cell in cells:
        if (cell.file, cell.title) not in recorded:
            waits = [row["wait_ns"] for row in lines[cell.file] if "wait_ns" in row and waits_are_the_cells]
            _add_row(
                document, cell, _device_figures(cell, lines[cell.file]) | ({"wait_ns": sum(waits)} if waits else {})
            )
    document["views"] |= _FUNCTION_VIEW


def _prepare_statements(document: Row, cells: list[RanCell]) -> None:
    """Each top-level statement was recorded as a function named after its cell. Make them add up to one call."""
    titles = {(cell.file, cell.title) for cell in cells}
    rows = {at: row for at, row in enumerate(document["functions"]) if (row.get("file"), row["name"]) in titles}
    for row in rows.values():
        row |= {"line": 1} | {name: 0 for name in _FROM_PATHS if name in row}
    counted = set()
    for path in (path for path in document["call_paths"] if path["function"] in rows):
        row = rows[path["function"]]
        if "calls" in path:
            path["calls"] = int(row["file"] not in counted)
        counted.add(row["file"])
        if "parent" not in path:  # else it is the body of a magic, which the magic's own statement includes
            row |= {name: row[name] + path.get(name, 0) for name in _FROM_PATHS if name in row}


def _renumber_functions(document: Row, cells: list[RanCell]) -> None:
    """Python's line numbers leave out a cell magic, and blank lines at a cell's top."""
    typed = {
        (cell.file, code.co_qualname, code.co_firstlineno): number
        for cell in cells
        for part, code in cell.functions()
        for number in part.numbers[code.co_firstlineno - 1 : code.co_firstlineno]
    }
    for row in document["functions"]:
        if number := typed.get((row.get("file"), row["name"], row.get("line"))):
            row["line"] = number


def _blank_unknown_lines(cells: list[RanCell], lines: dict[str, list[Row]]) -> None:
    """A function that shows no hits may have been called by a later cell that was not traced."""
    last_untraced = max((cell.number for cell in cells if not cell.is_traced), default=0)
    for cell in (cell for cell in cells if cell.number < last_untraced):
        for row in _rows_at(cell.function_lines(), lines[cell.file]):
            for figure in () if row.get("hits") else row.keys() - {"file", "line", "source"}:
                del row[figure]


def with_cell_rows(data: Data, cells: list[RanCell]) -> Data:
    document = json.loads(data.to_json())
    document["wall_ns"] = document.get("wall_ns", 0) + sum(cell.time_ns for cell in cells if not cell.is_traced)
    outputs = [output for cell in cells for output in cell.outputs]
    document["wall_ns"] = max(document["wall_ns"] - sum(output.ns for output in outputs), 0)
    lines: dict[str, list[Row]] = {cell.file: [] for cell in cells}
    for row in document["lines"]:
        lines.get(row["file"], []).append(row)
    _prepare_statements(document, cells)
    _renumber_functions(document, cells)
    _add_missing_rows(document, cells, lines)
    _blank_unknown_lines(cells, lines)
    whole = _native.join(_native.from_json(json.dumps(document).encode()))  # adds up rows of the same name
    numbers = {cell.file: cell.number for cell in cells}
    whole.number_cells(lambda file: numbers.get(file) or cell_number(file))
    for output in outputs:
        output.add_to(whole)
    return whole
