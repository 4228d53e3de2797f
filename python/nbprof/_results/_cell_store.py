"""What is kept of the cells that ran without a magic. Each cell adds to it, so it imports nothing of weight."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nbprof._results._profile import Profile

_MOST_BYTES = 7_000_000
_ENTRY_BYTES = 430  # an entry's objects, without its text and its profile
_LATEST_KEPT = 20
_LONGEST_TEXT = 200_000  # a few cells of pasted data would push out all the others


class Entry:
    """One cell. Its Profile is only made when someone asks for it."""

    __slots__ = (
        *("cell_id", "error", "figures_ns", "file", "last_line", "number", "packed", "profile", "resident"),
        *("result_ns", "size_bytes", "start_unix_ns", "text", "wall_ns"),
    )

    def __init__(self, number: int, file: str, text: str, cell_id: object, start_unix_ns: int) -> None:
        self.number, self.file, self.text, self.cell_id = number, file, text, cell_id
        self.start_unix_ns = start_unix_ns
        self.wall_ns = self.result_ns = self.figures_ns = self.size_bytes = 0
        self.last_line = 0
        """The typed line of the expression whose value was shown."""
        self.error = ""
        """The class of the exception that ended it."""
        self.resident: tuple[int, int, int] | None = None
        self.packed = b""
        """The sampled profile, as compressed JSON."""
        self.profile: Profile | None = None
        """That of a magic, which takes the place of the sampled one."""

    @property
    def time_ns(self) -> int:
        if self.profile:
            return (self.profile.wall_ns or 0) + (self.profile.output_ns or 0)
        return self.wall_ns + self.result_ns + self.figures_ns


def _size_of(profile: "Profile") -> int:
    tables = {"lines": 400, "inner_lines": 400, "functions": 400, "call_paths": 100, "frames": 150, "events": 80}
    return 5000 + sum(profile._data.count(table) * row_bytes for table, row_bytes in tables.items())


class Store:
    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.dropped_count = self.dropped_ns = 0
        self._size_bytes = 0

    def add(self, entry: Entry) -> None:
        if entry.number in self.entries:  # a new session has begun to count from 1
            self.entries, self._size_bytes, self.dropped_count, self.dropped_ns = {}, 0, 0, 0
        entry.size_bytes = _ENTRY_BYTES + len(entry.text) + len(entry.packed)
        if entry.profile:
            entry.size_bytes += _size_of(entry.profile)
        self.entries[entry.number] = entry
        self._size_bytes += entry.size_bytes
        if self._size_bytes > _MOST_BYTES:
            self._make_room(entry)

    def _has_room(self) -> bool:
        return self._size_bytes <= _MOST_BYTES * 0.8

    def _make_room(self, newest: Entry) -> None:
        """First the magics' large profiles give way to the sampled ones. Then huge cells go, and the quickest."""
        entries = list(self.entries.values())
        for entry in entries[:-1]:
            if entry.profile and not self._has_room() and (size_bytes := _size_of(entry.profile)) > _MOST_BYTES / 50:
                entry.profile = None
                entry.size_bytes -= size_bytes
                self._size_bytes -= size_bytes
        # The newest magic's profile is in nbprof.last() anyway, and must not push out all the rest.
        excess_bytes = max(newest.size_bytes - _MOST_BYTES // 10, 0)
        self._size_bytes -= excess_bytes
        in_turn = *sorted(entries[:-_LATEST_KEPT], key=lambda each: each.time_ns), *entries[-_LATEST_KEPT:-1]
        for entry in sorted(in_turn, key=lambda each: len(each.text) <= _LONGEST_TEXT):
            if self._has_room():
                break
            del self.entries[entry.number]
            self._size_bytes -= entry.size_bytes
            self.dropped_count += 1
            self.dropped_ns += entry.time_ns
        self._size_bytes += excess_bytes


store = Store()
