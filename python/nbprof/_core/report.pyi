from collections.abc import Callable
from typing import Literal, TypeAlias

from nbprof._core.profile import Data

_Change: TypeAlias = tuple[int | None, int | None, Literal["same", "faster", "slower", "new", "gone"]]
_Growth: TypeAlias = tuple[int | None, int | None, Literal["same", "less", "more", "new", "gone"]]
_Identity: TypeAlias = tuple[str, str | None, int | None, int | None, int | None, int | None]
_Row: TypeAlias = tuple[_Identity, _Change, _Change, list[tuple[str, _Growth]]]
_Finding: TypeAlias = tuple[
    str | None, str | None, int | None, int | None, str | None, int | None, float, str, str | None
]

NOISE_PERCENT: int

def render(
    data: Data,
    format: str,
    *,
    view: str | None = None,
    sort: str | None = None,
    limit: int | None = None,
    depth: int | None = None,
    min_share: float | None = None,
    width: int = 0,
    colour: bool = False,
    max_bytes: int = 0,
    highlight: Callable[[str], list[tuple[str, int]]] | None = None,
    before: Data | None = None,
    noise: float = ...,
    said: str = "",
    cells: tuple[list[tuple[int, str, str, Data, int, int, int]], int, int, int, int] = ...,
) -> str:
    """With `cells`, which follows magics/report/cell_ranking.h, it renders those and not `data`."""

def as_time(ns: int, /) -> str: ...
def as_bytes(size_bytes: int, /) -> str: ...
def safe(text: str, columns: int, /) -> str:
    """On one line, with control characters as escapes."""

def findings(data: Data, /) -> list[_Finding]: ...
def compare(before: Data, after: Data, noise: float, /) -> tuple[_Change, _Growth, dict[str, list[_Row]]]: ...
