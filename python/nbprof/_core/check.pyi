def load(back_end: str, /) -> int:
    """Returns the number of devices."""

def open(index: int, /) -> tuple[str, list[str]]:
    """Returns the device's name, and the names of the tasks."""

def keep_busy() -> None: ...
def launch(task: int, /) -> None: ...
def read_timers() -> tuple[int, bool]:
    """Returns the nanoseconds, and whether they include a delay on the host."""

def close() -> None: ...
