from types import CodeType

class Watch:
    """Samples the descendant processes from outside. A recording drives it, as its adapter "workers"."""

    def __init__(self, *, is_wanted: bool, max_events: int, origins: list[tuple[str, int]]) -> None:
        """One that is not wanted only notices whether children ran."""

    def pickled_names(self) -> set[str]:
        """The qualified names of the code that cloudpickle carried to a worker, and whose file is not known yet."""

    def recognise(self, code: CodeType, /) -> None:
        """Give the file of `code` to its pickled copies, unless they have one."""

    def start_alone(self, interval_ns: int, /) -> None:
        """Sample this process too, without a recording, as a worker of a cluster does."""

    def stop_alone(self) -> str:
        """Returns the log, for `add_log` in another process."""

    def expect_cluster(self, process_id: int, /) -> None:
        """A log will be added. Unless `process_id` is 0, that process of this machine and its children are in it."""

    def add_log(self, log: str, host: str, start_ns: int, /) -> None:
        """`start_ns` is when it began, by `time.monotonic_ns` here. Raises ValueError for a damaged one."""
