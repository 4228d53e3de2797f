"""The rows of a Profile and of a Diff. A figure that was not measured is None.

`error_ns` is the standard error of a sampled `self_ns`. In a merged profile, `rank_min_ns`, `rank_mean_ns` and
`rank_max_ns` give the spread of a row's total time over the ranks.
"""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from nbprof._core import report
from nbprof._core.profile import Data

Verdict: TypeAlias = Literal["same", "faster", "slower", "new", "gone"]
Growth: TypeAlias = Literal["same", "less", "more", "new", "gone"]
"""The verdict on a figure other than the host time and the device time."""


@dataclass(slots=True)
class Line:
    file: str
    line: int
    source: str
    hits: int | None
    self_ns: int | None
    total_ns: int | None
    await_ns: int | None
    device_ns: int | None
    self_device_ns: int | None
    wait_ns: int | None
    error_ns: int | None = field(repr=False)
    rank_min_ns: int | None = field(repr=False)
    rank_mean_ns: int | None = field(repr=False)
    rank_max_ns: int | None = field(repr=False)
    cpu_ns: int | None = field(default=None, repr=False)
    gc_ns: int | None = field(default=None, repr=False)
    gil_ns: int | None = field(default=None, repr=False)
    blocked_ns: int | None = field(default=None, repr=False)
    process_cpu_ns: int | None = field(default=None, repr=False)
    device_idle_ns: int | None = field(default=None, repr=False)
    peak_bytes: int | None = field(default=None, repr=False)
    retained_bytes: int | None = field(default=None, repr=False)
    allocated_bytes: int | None = field(default=None, repr=False)
    at_peak_bytes: int | None = field(default=None, repr=False)
    device_peak_bytes: int | None = field(default=None, repr=False)
    device_retained_bytes: int | None = field(default=None, repr=False)
    cell: int | None = field(default=None, repr=False)
    worker_ns: int | None = field(default=None, repr=False)
    native_ns: int | None = field(default=None, repr=False)


@dataclass(slots=True)
class Function:
    name: str
    file: str | None
    line: int | None
    calls: int | None
    self_ns: int | None
    total_ns: int | None
    device_ns: int | None
    self_device_ns: int | None
    wait_ns: int | None
    error_ns: int | None = field(repr=False)
    rank_min_ns: int | None = field(repr=False)
    rank_mean_ns: int | None = field(repr=False)
    rank_max_ns: int | None = field(repr=False)
    cpu_ns: int | None = field(default=None, repr=False)
    gc_ns: int | None = field(default=None, repr=False)
    gil_ns: int | None = field(default=None, repr=False)
    blocked_ns: int | None = field(default=None, repr=False)
    process_cpu_ns: int | None = field(default=None, repr=False)
    device_idle_ns: int | None = field(default=None, repr=False)
    peak_bytes: int | None = field(default=None, repr=False)
    retained_bytes: int | None = field(default=None, repr=False)
    allocated_bytes: int | None = field(default=None, repr=False)
    at_peak_bytes: int | None = field(default=None, repr=False)
    device_peak_bytes: int | None = field(default=None, repr=False)
    device_retained_bytes: int | None = field(default=None, repr=False)
    cell: int | None = field(default=None, repr=False)
    worker_ns: int | None = field(default=None, repr=False)


@dataclass(slots=True)
class Finding:
    """The elapsed time that one line took for one cause. docs/findings.md lists the causes."""

    cause: str | None
    file: str | None
    cell: int | None
    line: int | None
    source: str | None
    ns: int | None
    share: float
    """From 0 to 1."""
    text: str
    advice: str | None


@dataclass(slots=True)
class Worker:
    """A process that began or ran during the profile."""

    pid: int
    command: str
    cpu_ns: int
    peak_resident_bytes: int | None
    busy_ns: int
    """The wall time in which it was at work."""
    host: str | None
    """None outside a cluster."""


@dataclass(slots=True)
class Memory:
    """The memory of a whole run. docs/memory.md defines the figures."""

    peak_bytes: int
    retained_bytes: int
    freed_bytes: int
    """Of blocks from before the profile."""
    resident_start_bytes: int | None
    resident_peak_bytes: int | None
    resident_end_bytes: int | None


@dataclass(slots=True)
class DeviceOp:
    name: str
    kind: str
    device: str
    file: str | None
    line: int | None
    count: int
    device_ns: int | None


@dataclass(slots=True)
class Dispatch:
    name: str
    accelerated_calls: int
    accelerated_ns: int
    fallback_calls: int
    fallback_ns: int
    reasons: list[str]


@dataclass(slots=True)
class Step:
    step: int
    wall_ns: int


@dataclass(slots=True)
class Op:
    name: str
    stack: str
    calls: int
    host_ns: int | None
    device_ns: int | None
    kernels: list[str]


@dataclass(slots=True)
class Layer:
    name: str
    path: str
    calls: int
    host_ns: int | None
    device_ns: int | None
    backward_host_ns: int | None
    backward_device_ns: int | None
    rank_min_ns: int | None = field(repr=False)
    rank_mean_ns: int | None = field(repr=False)
    rank_max_ns: int | None = field(repr=False)
    ops: list[Op] = field(default_factory=list)
    children: list["Layer"] = field(default_factory=list)


@dataclass(slots=True)
class Change:
    """One row, before and after. A figure is None where the row is missing or it was not measured."""

    name: str
    """A line's source, a layer's path, or else the row's name."""
    file: str | None
    before_line: int | None
    after_line: int | None
    """For a step, these two are its number."""
    before_count: int | None
    after_count: int | None
    before_ns: int | None
    after_ns: int | None
    verdict: Verdict
    """A difference within noise is the same."""
    before_device_ns: int | None
    after_device_ns: int | None
    device_verdict: Verdict
    before_cpu_ns: int | None = field(default=None, repr=False)
    after_cpu_ns: int | None = field(default=None, repr=False)
    cpu_ns_verdict: Growth = field(default="same", repr=False)
    before_gc_ns: int | None = field(default=None, repr=False)
    after_gc_ns: int | None = field(default=None, repr=False)
    gc_ns_verdict: Growth = field(default="same", repr=False)
    before_gil_ns: int | None = field(default=None, repr=False)
    after_gil_ns: int | None = field(default=None, repr=False)
    gil_ns_verdict: Growth = field(default="same", repr=False)
    before_blocked_ns: int | None = field(default=None, repr=False)
    after_blocked_ns: int | None = field(default=None, repr=False)
    blocked_ns_verdict: Growth = field(default="same", repr=False)
    before_process_cpu_ns: int | None = field(default=None, repr=False)
    after_process_cpu_ns: int | None = field(default=None, repr=False)
    process_cpu_ns_verdict: Growth = field(default="same", repr=False)
    before_device_idle_ns: int | None = field(default=None, repr=False)
    after_device_idle_ns: int | None = field(default=None, repr=False)
    device_idle_ns_verdict: Growth = field(default="same", repr=False)
    before_worker_ns: int | None = field(default=None, repr=False)
    after_worker_ns: int | None = field(default=None, repr=False)
    worker_ns_verdict: Growth = field(default="same", repr=False)
    before_peak_bytes: int | None = field(default=None, repr=False)
    after_peak_bytes: int | None = field(default=None, repr=False)
    peak_bytes_verdict: Growth = field(default="same", repr=False)
    before_retained_bytes: int | None = field(default=None, repr=False)
    after_retained_bytes: int | None = field(default=None, repr=False)
    retained_bytes_verdict: Growth = field(default="same", repr=False)
    before_device_peak_bytes: int | None = field(default=None, repr=False)
    after_device_peak_bytes: int | None = field(default=None, repr=False)
    device_peak_bytes_verdict: Growth = field(default="same", repr=False)


_VIEW_BITS = {"lines": 1, "functions": 2, "layers": 4}
_TYPES: dict[str, Any] = {
    "lines": Line,
    "inner_lines": Line,
    "functions": Function,
    "workers": Worker,
    "device_ops": DeviceOp,
    "dispatches": Dispatch,
    "steps": Step,
}
_LISTS = {"reasons", "kernels"}


def _made(row_type: Any, row: dict[str, Any]) -> Any:
    for name in _LISTS & row.keys():
        row[name] = [item for item in (row[name] or "").split("\n") if item]
    return row_type(**{name: value for name, value in row.items() if name in row_type.__dataclass_fields__})


def build(data: Data, table: str) -> list[Any]:
    """The rows of one table. The layers come as a tree."""
    if table == "findings":
        return [Finding(*row) for row in report.findings(data)]
    return _layer_tree(data) if table == "layers" else [_made(_TYPES[table], row) for row in data.rows(table)]


def change_of(row: Any, host: Any, device: Any, figures: list[tuple[str, Any]]) -> Change:
    """One row of `report.compare`."""
    by_name = {
        key: value
        for name, change in figures
        for key, value in zip((f"before_{name}", f"after_{name}", f"{name}_verdict"), change, strict=True)
    }
    return Change(*row, *host, *device, **by_name)


def views_of(data: Data) -> list[str]:
    """The views that were recorded."""
    recorded = data.figures()["views"] or 0
    return [view for view, bit in _VIEW_BITS.items() if recorded & bit]


def memory_of(data: Data) -> Memory | None:
    figures = data.figures()
    return None if figures["peak_bytes"] is None else _made(Memory, figures)


def to_dict(data: Data) -> dict[str, Any]:
    figures, memory = data.figures(), memory_of(data)
    return {
        **{name: figures[name] for name in ("wall_ns", "overhead_ns", "output_ns", "rank")},
        "memory": memory and asdict(memory),
        "notes": data.notes(),
        **{table: [asdict(row) for row in build(data, table)] for table in ("findings", *_TYPES, "layers")},
        "per_rank": [to_dict(rank) for rank in data.per_rank()],
    }


def _layer_tree(data: Data) -> list[Layer]:
    roots: list[Layer] = []
    layers: list[Layer] = []
    for row in data.rows("layers"):
        layers.append(_made(Layer, row))
        (roots if row["parent"] is None else layers[row["parent"]].children).append(layers[-1])
    for row in data.rows("layer_ops"):
        layers[row["layer"]].ops.append(_made(Op, row))
    return roots
