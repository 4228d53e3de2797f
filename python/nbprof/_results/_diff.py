"""What became faster or slower between two profiles. C matches the rows and judges them."""

import os
from functools import partial

from nbprof._core import report
from nbprof._results import _report
from nbprof._results._profile import Path, Profile, load
from nbprof._results._rows import Growth, Verdict, change_of


class Diff:
    """Two profiles compared. `before_ns` and `after_ns` are the runs' times, less the cost of profiling."""

    def __init__(self, before: Profile, after: Profile, *, _noise: float = report.NOISE_PERCENT) -> None:
        (before_ns, after_ns, verdict), peaks, tables = report.compare(before._data, after._data, _noise)
        changes = {name: [change_of(*row) for row in rows] for name, rows in tables.items()}
        self._before, self._after, self._noise = before, after, _noise
        self.before_ns, self.after_ns = before_ns or 0, after_ns or 0
        self.verdict: Verdict = verdict
        self.before_peak_bytes: int | None = peaks[0]
        self.after_peak_bytes: int | None = peaks[1]
        self.peak_bytes_verdict: Growth = peaks[2]
        self.lines = changes["lines"]
        self.inner_lines = changes["inner_lines"]
        self.functions = changes["functions"]
        self.layers = changes["layers"]
        self.device_ops = changes["device_ops"]
        self.dispatches = changes["dispatches"]
        self.steps = changes["steps"]

    @property
    def _render(self) -> _report.Renderer:
        return partial(report.render, self._after._data, before=self._before._data, noise=self._noise)

    def __repr__(self) -> str:
        return f"<nbprof.Diff: {self.verdict}, from {self.before_ns / 1e9:.3g} s to {self.after_ns / 1e9:.3g} s>"

    def __str__(self) -> str:
        return self._render("text")

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return _report.bundle_of(self._render)


def diff(before: Profile | Path, after: Profile | Path) -> Diff:
    """Compare two profiles, or their files, in every view that both recorded."""
    return Diff(_profile(before), _profile(after))


def _profile(source: Profile | Path) -> Profile:
    if isinstance(source, Profile):
        return source
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"diff takes two profiles, or their files, not {type(source).__name__}")
    return load(source)
