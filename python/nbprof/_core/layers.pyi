from collections.abc import Callable

CALLS_MODULE: int
CALLS_COMPILED: int
COMPILES: int
LOADS_COMPILER: int

def learn(show_samples: Callable[[], None], /) -> None:
    """Learn to read this torch's ops, or raise OSError. Until then, only modules are recorded."""
