"""Profile, the result of a recording, and the ways to load and merge one."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeAlias

from nbprof._core import profile as _native
from nbprof._core.profile import Data
from nbprof._options import ProfileOptions
from nbprof._results import _export, _report, _rows
from nbprof._results._output import Output

Path: TypeAlias = str | os.PathLike[str]


class Profile:
    """Where the time of one run went. It is empty until its recording ends."""

    def __init__(self) -> None:
        self._fill(_native.empty(), _report.Style())

    def _fill(self, data: Data, style: _report.Style) -> None:
        self._data = data
        self._style = style
        self._tables: dict[str, list[Any]] = {}

    @classmethod
    def _of(cls, data: Data) -> "Profile":
        profile = cls()
        profile._fill(data, _report.Style())
        return profile

    def _table(self, name: str) -> list[Any]:
        if name not in self._tables:
            self._tables[name] = _rows.build(self._data, name)
        return self._tables[name]

    def _filtering(self, depth: int | None, min_share: float | None) -> _report.Style | None:
        if depth is None and min_share is None:
            return None
        checked = ProfileOptions(depth=depth, min_share=min_share)
        return replace(self._style, depth=checked.depth, min_share=checked.min_share)

    def _write(self, path: Path, format: str | None, view: str | None, style: _report.Style | None = None) -> None:
        """Without a style, a report has the profile's own, and a table has all its rows."""
        file = os.path.expanduser(path)
        chosen = _export.choose_format(file, format, view)
        if style is None:
            style = self._style if chosen.name in _export.REPORTS else _report.Style()
        _export.write(self._data, file, chosen, view, style)

    def _add_output(self, output: Output) -> None:
        output.add_to(self._data)
        self._tables.clear()

    def _figure(self, name: str) -> int | None:
        figure: int | None = self._data.figures()[name]
        return figure

    @property
    def _views(self) -> list[str]:
        return _rows.views_of(self._data)

    @property
    def wall_ns(self) -> int | None:
        """The run's time. In a merged profile, like every time, the sum over its ranks."""
        return self._figure("wall_ns")

    @property
    def overhead_ns(self) -> int | None:
        """The probes' estimated share of `wall_ns`."""
        return self._figure("overhead_ns")

    @property
    def output_ns(self) -> int | None:
        """The time after the last statement that went into formatting the result and drawing figures."""
        return self._figure("output_ns")

    @property
    def memory(self) -> _rows.Memory | None:
        """The run's peak, and what it kept. None without `memory=True`."""
        return _rows.memory_of(self._data)

    @property
    def rank(self) -> int | None:
        """The rank that recorded it; None if it is merged."""
        return self._figure("rank")

    @property
    def notes(self) -> list[str]:
        """What was not measured, and anything else that bears on the numbers."""
        return self._data.notes()

    @property
    def findings(self) -> list[_rows.Finding]:
        """Which lines took the time, and why. The most costly comes first."""
        return self._table("findings")

    @property
    def lines(self) -> list[_rows.Line]:
        return self._table("lines")

    @property
    def inner_lines(self) -> list[_rows.Line]:
        """The other lines of own code that the sampler saw. They have no hits."""
        return self._table("inner_lines")

    @property
    def functions(self) -> list[_rows.Function]:
        return self._table("functions")

    @property
    def workers(self) -> list[_rows.Worker]:
        """The descendant processes that began or ran, and the workers of a cluster."""
        return self._table("workers")

    @property
    def device_ops(self) -> list[_rows.DeviceOp]:
        return self._table("device_ops")

    @property
    def dispatches(self) -> list[_rows.Dispatch]:
        return self._table("dispatches")

    @property
    def steps(self) -> list[_rows.Step]:
        return self._table("steps")

    @property
    def layers(self) -> list[_rows.Layer]:
        """The outermost modules; the rest are their `children`."""
        return self._table("layers")

    @property
    def per_rank(self) -> list["Profile"]:
        """The profiles that were merged into this one, in order of rank."""
        if "per_rank" not in self._tables:
            self._tables["per_rank"] = [Profile._of(data) for data in self._data.per_rank()]
        return self._tables["per_rank"]

    def save(self, path: Path) -> None:
        """Write a .nbprof file, which `nbprof.load` reads."""
        self._write(path, "nbprof", None)

    def export(
        self,
        path: Path,
        *,
        format: str | None = None,
        view: str | None = None,
        depth: int | None = None,
        min_share: float | None = None,
    ) -> None:
        """Write a file for another tool. docs/files.md lists the formats, which the suffix selects unless told.

        `depth` and `min_share` filter the layers.
        """
        self._write(path, format, view, self._filtering(depth, min_share))

    def to_dict(self) -> dict[str, Any]:
        """The attributes, as plain data that JSON can hold."""
        return _rows.to_dict(self._data)

    def to_pandas(self, view: str | None = None, *, depth: int | None = None, min_share: float | None = None) -> Any:
        """A DataFrame of one table, such as findings, lines, inner_lines or functions. docs/files.md lists them."""
        return _export.to_pandas(self._data, view, self._filtering(depth, min_share) or _report.Style())

    def __repr__(self) -> str:
        if not self._views:
            return "<nbprof.Profile: empty>"
        counts = ", ".join(f"{self._data.count(view)} {view}" for view in self._views)
        return f"<nbprof.Profile: {(self.wall_ns or 0) / 1e9:.3g} s, {counts}>"

    def __str__(self) -> str:
        return _report.text(self._data, None, self._style)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return _report.bundle(self._data, None, self._style)

    def __getstate__(self) -> tuple[bytes, _report.Style]:
        return self._data.to_json(), self._style

    def __setstate__(self, state: tuple[bytes, _report.Style]) -> None:
        self._fill(_native.from_json(state[0]), state[1])


def load(path: Path) -> Profile:
    """Read a saved profile. Raises ValueError for a file that is not one, and never runs code from it."""
    return Profile._of(_native.load(os.path.expanduser(path)))


def _named(source: Profile | Path) -> list[Profile]:
    if isinstance(source, Profile):
        return [source]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"merge takes profiles, or their files or folder, not {type(source).__name__}")
    path = os.path.expanduser(source)
    if not os.path.isdir(path):
        return [load(path)]
    names = sorted(name for name in os.listdir(path) if name.startswith("prof_") and name.endswith(".nbprof"))
    if not names:
        raise ValueError(f"the folder {path} holds no prof_*.nbprof files")
    return [load(os.path.join(path, name)) for name in names]


def merge(profiles: Iterable[Profile | Path] | Path) -> Profile:
    """One profile from those of a job's ranks, or from their files, or from the folder that they were saved in.

    Counts and times are summed. Lines, functions and layers get their minimum, mean and maximum over the ranks.
    """
    sources = [profiles] if isinstance(profiles, str | os.PathLike) else profiles
    return Profile._of(_native.merge(*(profile._data for source in sources for profile in _named(source))))
