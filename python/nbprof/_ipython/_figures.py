"""Times the drawing of figures, which libraries do in IPython's post_execute event, after a cell's statements."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from nbprof._ipython._patching import patch

Clock = Callable[[], int]


class _Stopwatch:
    """Stands between the event's callbacks, since not all of them draw: %autoreload has one too."""

    def __init__(self, shell: InteractiveShell, done: Callable[[int], None], clock_ns: Clock) -> None:
        self._shell, self._done, self._clock_ns = shell, done, clock_ns
        self._thread = threading.get_ident()  # a subshell's cells trigger the same events
        self._undo = ExitStack()
        self._drawing_ns = self._start_ns = 0
        self._is_drawing = False

    def install(self) -> None:
        for callback in list(self._shell.events.callbacks["post_execute"]):
            self._insert("post_execute", partial(self._before, callback), before=callback)
        self._insert("post_execute", self._end)
        self._insert("pre_execute", self._undo.close)  # whoever ran the cell never triggered the event
        patch(self._shell.display_pub, "publish", partial(self._publish, self._shell.display_pub.publish), self._undo)

    def _insert(self, event: str, step: Callable[[], object], before: object = None) -> None:
        def callback() -> None:
            if threading.get_ident() == self._thread:
                step()

        @self._undo.callback
        def remove() -> None:
            with suppress(ValueError):
                callbacks.remove(callback)

        callbacks: list[Any] = self._shell.events.callbacks[event]
        callbacks.insert(callbacks.index(before) if before in callbacks else len(callbacks), callback)

    def _publish(self, publish: Callable[..., object], *arguments: object, **keywords: object) -> object:
        self._is_drawing |= threading.get_ident() == self._thread
        return publish(*arguments, **keywords)

    def _before(self, callback: object) -> None:
        """A callback draws if it displays something, or if it is matplotlib's, which may draw in a window."""
        now_ns = self._clock_ns()
        if self._is_drawing and self._start_ns:
            self._drawing_ns += now_ns - self._start_ns
        self._start_ns = now_ns
        self._is_drawing = str(getattr(callback, "__module__", "")).startswith("matplotlib")

    def _end(self) -> None:
        self._before(None)
        self._undo.close()
        self._done(self._drawing_ns)


def time_figures(shell: InteractiveShell, done: Callable[[int], None], clock_ns: Clock = time.perf_counter_ns) -> None:
    """Call this after a cell's last statement. `done` gets the time, once that cell's figures are drawn."""
    _Stopwatch(shell, done, clock_ns).install()
