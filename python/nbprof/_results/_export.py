"""A profile on its way to a file or a DataFrame. The table of formats is magics/export/formats.c."""

import importlib
import json
import os
import sys
import zlib
from contextlib import suppress
from dataclasses import asdict, fields
from typing import Any, NamedTuple

from nbprof._core import export as _native
from nbprof._core.profile import Data, write_file
from nbprof._results import _report, _rows
from nbprof._results._report import Style


class Format(NamedTuple):
    name: str
    suffixes: list[str]
    views: list[str]
    """Empty for a format that holds the whole profile."""
    help: str


FORMATS = {row[0]: Format(row[0], row[1].split(), row[2].split(), row[3]) for row in _native.formats()}
REPORTS = ("html", "text")
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_LAYER_VIEWS = ["layers", "summary", "layer_ops"]
_HOW_TO_RECORD = {"lines": "%%line_profile", "functions": "%%profile"} | dict.fromkeys(_LAYER_VIEWS, "--layers")


def format_of(path: str) -> Format | None:
    """The format with the longest suffix that matches, before any .gz."""
    name = path.lower().removesuffix(".gz")
    matches = [(len(suffix), own) for own in FORMATS.values() for suffix in own.suffixes if name.endswith(suffix)]
    return max(matches)[1] if matches else None


def choose_format(path: str, name: str | None, view: str | None) -> Format:
    if name is None:
        found = format_of(path)
        if found is None:
            suffixes = ", ".join(own.suffixes[0] for own in FORMATS.values() if own.suffixes)
            raise ValueError(f"cannot tell the format of {path}: name a format, or use one of {suffixes}")
        return FORMATS["json"] if found.name == "chrome" and view else found
    if name not in FORMATS:
        raise ValueError(f"unknown format {name!r}: the formats are {', '.join(FORMATS)}")
    return FORMATS[name]


def _checked_view(data: Data, chosen: Format, view: str | None, what: str) -> str:
    """`view`, or else the format's first one that was recorded."""
    recorded = _rows.views_of(data)
    recorded += _LAYER_VIEWS * ("layers" in recorded)
    if view is None:
        view = next((own for own in chosen.views if own in recorded), chosen.views[0])
    if view not in chosen.views:
        raise ValueError(f"{what} has no view {view!r}: it takes {', '.join(chosen.views)}")
    if view in _HOW_TO_RECORD and view not in recorded and recorded:
        raise ValueError(f"{what} needs {view}, which this profile lacks: record them with {_HOW_TO_RECORD[view]}")
    return view


def _selected(data: Data, view: str, style: Style) -> tuple[Data, str]:
    """The data and the table that hold `view`. The layers are folded and filtered as in a report."""
    if view == "summary" or (view in _LAYER_VIEWS and (style.depth or style.min_share)):
        cut = _native.cut_layers(data, view == "summary", style.depth or -1, style.min_share or 0)
        return cut, "layers" if view == "summary" else view
    return data, view


def _json(value: object) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n"


def _content(data: Data, chosen: Format, view: str | None, style: Style) -> bytes:
    what = f"the {chosen.name} format"
    if view and not chosen.views:
        raise ValueError(f"{what} holds the whole profile, so it takes no view")
    if chosen.name in REPORTS:
        render = _report.page if chosen.name == "html" else _report.text
        view = view and _checked_view(data, chosen, view, what)
        return render(data, view, style).encode()
    if not view and (chosen.name == "json" or not chosen.views):
        return _json(_rows.to_dict(data)) if chosen.name == "json" else _native.render(data, chosen.name, "")
    data, table = _selected(data, _checked_view(data, chosen, view, what), style)
    if chosen.name == "json":
        return _json([asdict(row) for row in _rows.build(data, table)])
    return _native.render(data, chosen.name, table)


def _is_gzipped(path: str, chosen: Format) -> bool:
    return path.lower().endswith(".gz") or (chosen.name == "nbprof" and not path.lower().endswith(".json"))


def _has_timeline(data: Data) -> bool:
    return any(rank.count("events") or rank.count("steps") for rank in data.per_rank() or [data])


def _standard_descriptor(path: str) -> int | None:
    """1 or 2 for a path such as /dev/stdout. If that leads to a job's log, renaming over it would lose the log."""
    for descriptor in 1, 2:
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


def is_replaceable(path: str) -> bool:
    """Whether writing to `path` again would replace what is there. A pipe or a log would get it twice."""
    return os.path.isfile(path) and not _standard_descriptor(path)


def write(data: Data, path: str, chosen: Format, view: str | None, style: Style) -> None:
    if chosen.name == "chrome" and not _has_timeline(data):
        raise ValueError("a Chrome trace needs a timeline, which this profile lacks: record one with --timeline")
    content, is_gzipped = _content(data, chosen, view, style), _is_gzipped(path, chosen)
    if descriptor := _standard_descriptor(path):
        with suppress(AttributeError, ValueError):  # it may be gone, or closed
            sys.stdout.flush()
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(zlib.compress(content, wbits=_GZIP_WINDOW) if is_gzipped else content)
    else:
        write_file(path, content, gzip=is_gzipped)


def write_new(data: Data, path: str, format: str) -> None:
    """Raises FileExistsError rather than replace a file."""
    chosen = FORMATS[format]
    write_file(path, _content(data, chosen, None, Style()), gzip=_is_gzipped(path, chosen), replace=False)


def _pandas() -> Any:
    try:
        return importlib.import_module("pandas")
    except ImportError as error:
        raise ImportError(f"to_pandas needs pandas, which cannot be imported: {error}") from None


def _findings_frame(data: Data) -> Any:
    rows = [asdict(row) for row in _rows.build(data, "findings")]
    frame = _pandas().DataFrame(rows, columns=[field.name for field in fields(_rows.Finding)], dtype=object)
    return frame.astype({"cell": "Int64", "line": "Int64", "ns": "Int64", "share": "float64"})


def to_pandas(data: Data, view: str | None, style: Style) -> Any:
    """The findings, or else the same rows and columns as the CSV file."""
    if view == "findings":
        return _findings_frame(data)
    data, table = _selected(data, _checked_view(data, FORMATS["csv"], view, "to_pandas"), style)
    pandas = _pandas()
    # A nullable integer keeps both a figure's last digits and the difference between 0 and "not measured".
    return pandas.DataFrame(
        {
            name: pandas.Series(cells, dtype=None if is_text else "Int64" if None in cells else "int64")
            for name, is_text, cells in _native.columns(data, table)
        }
    )
