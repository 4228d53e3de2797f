"""The rows of a Profile. A figure that was not measured is None.

`error_ns` is the standard error of a sampled `self_ns`. In a merged profile, `rank_min_ns`, `rank_mean_ns` and
`rank_max_ns` give the spread of a row's total time over the ranks.
"""

from dataclasses import dataclass, field
from typing import Any

from nbprof._core.profile import Data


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


_TYPES: dict[str, Any] = {
    "lines": Line,
    "functions": Function,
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
    return _layer_tree(data) if table == "layers" else [_made(_TYPES[table], row) for row in data.rows(table)]


def _layer_tree(data: Data) -> list[Layer]:
    roots: list[Layer] = []
    layers: list[Layer] = []
    for row in data.rows("layers"):
        layers.append(_made(Layer, row))
        (roots if row["parent"] is None else layers[row["parent"]].children).append(layers[-1])
    for row in data.rows("layer_ops"):
        layers[row["layer"]].ops.append(_made(Op, row))
    return roots
