"""IPython's history, saved in batches when cells come quickly."""

import contextlib
import functools
import os
import queue
import time
from typing import Any

from IPython.core.history import HistoryManager

from nbprof.kernel import _wire

_PAUSE_SECONDS = 0.05

# IPython waits for the saving thread before each fork, so a fork ends that thread's pause.
# Such hooks run from the last registered to the first, and so this one runs before IPython's.
_forks: queue.SimpleQueue[None] = queue.SimpleQueue()
os.register_at_fork(before=lambda: _forks.put(None) if _forks.empty() else None)


class BatchedHistory(HistoryManager):
    """A commit holds a lock that the next cell needs, and takes longer than a small cell does."""

    _next_write = 0.0
    _i00 = _i = _ii = _iii = ""  # as traits, these would be a tenth of a small cell's time

    def writeout_cache(self, conn: Any = None) -> None:
        if conn is not None:  # the saving thread's own connection; readers pass none
            with contextlib.suppress(queue.Empty):
                _forks.get(timeout=max(self._next_write - time.monotonic(), 0))
        super().writeout_cache(conn)
        self._next_write = time.monotonic() + _PAUSE_SECONDS

    def store_inputs(self, *arguments: Any, **keywords: Any) -> None:
        """An interrupt in the midst of waking the saving thread would leave its lock held for good."""
        _wire.uninterruptibly(functools.partial(super().store_inputs, *arguments, **keywords))

    def store_output(self, line_num: int) -> None:
        if self.db_log_output:
            _wire.uninterruptibly(functools.partial(super().store_output, line_num))
