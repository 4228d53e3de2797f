"""The event loop of a notebook's cells.

In a kernel, a cell that does not await still runs inside the loop: it can create a task, which runs once the cell has
ended or a later one awaits. But it cannot call `asyncio.run()`, which a notebook that runs outside Jupyter may do. To
allow both, our loop only counts as running between its real runs, and gives way to whatever loop is started then.
"""

import asyncio
import contextlib
import contextvars
import os
import threading
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

_T = TypeVar("_T")
_get_running_loop, _set_running_loop = asyncio._get_running_loop, asyncio._set_running_loop


def _use_accessors(getter: object, setter: object) -> None:
    for module in asyncio, asyncio.events:
        vars(module).update(_get_running_loop=getter, _set_running_loop=setter)


class CellLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._home: tuple[int, int] | None = None
        self._is_standing_by = False
        super().__init__()

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """A loop that starts asks `_get_running_loop` whether another runs. One that stops calls the setter."""
        self._home = os.getpid(), threading.get_ident()
        _use_accessors(self._really_running, self._set_running)
        asyncio.set_event_loop(self)
        self._set_running(None)
        try:
            yield
        finally:
            self._home, self._is_standing_by = None, False
            _use_accessors(_get_running_loop, _set_running_loop)
            _set_running_loop(None)

    def _really_running(self) -> asyncio.AbstractEventLoop | None:
        loop = _get_running_loop()
        return None if loop is self and self._is_standing_by else loop

    def _set_running(self, loop: asyncio.AbstractEventLoop | None) -> None:
        if self._home == (os.getpid(), threading.get_ident()):
            self._is_standing_by = loop is None
            loop = loop or self
        _set_running_loop(loop)

    def is_running(self) -> bool:
        return self._is_standing_by or super().is_running()

    def _check_running(self) -> None:
        """So that a cell can also call `get_event_loop().run_until_complete()`."""
        if not (self._is_standing_by and _get_running_loop() is self):
            super()._check_running()  # type: ignore[misc]

    def close(self) -> None:
        """Later cells need the loop, even after one that ends in `loop.close()`."""
        if not self._home:
            super().close()

    def run_cell(self, cell: Coroutine[Any, Any, _T]) -> _T:
        """For a cell that awaits. What it sets in context variables, such as numpy's print options, lasts."""
        context = contextvars.copy_context()
        task = asyncio.Task(cell, loop=self, context=context)
        try:
            return self.run_until_complete(task)
        finally:
            for variable, value in context.items():
                variable.set(value)

    def take_a_turn(self) -> None:
        """Between two cells, tasks and callbacks that are ready get to run."""
        self.call_soon(self.call_soon, self.stop)
        with contextlib.suppress(SystemExit):  # asyncio passes it on from a task, and a kernel goes on
            self.run_forever()
