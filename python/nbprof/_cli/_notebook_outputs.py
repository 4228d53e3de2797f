"""Times the results and figures of a notebook's cells. The recording goes on meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from nbprof._cli._cell_rows import RanCell
from nbprof._cli._notebook_shell import Shell
from nbprof._ipython._figures import Clock, time_figures
from nbprof._results._output import Output
from nbprof._sources._sources import typed_lines


class CellOutputs:
    """It adds them to `cell`. `skip_moments` keeps the sampler from giving the same time another cause."""

    def __init__(self, shell: Shell, cell: RanCell, clock_ns: Clock, skip_moments: Callable[[bool], None]) -> None:
        self._shell, self._cell = shell, cell
        self._clock_ns, self._skip_moments = clock_ns, skip_moments

    @contextmanager
    def showing_result(self, statement: FrameType) -> Iterator[None]:
        part = next((part for part, code in self._cell.codes if code is statement.f_code), None)
        if part is None or not 0 < statement.f_lineno <= len(part.numbers):
            yield  # such as the result of a cell that this one runs
            return
        line = part.numbers[statement.f_lineno - 1]
        self._skip_moments(True)
        start_ns = self._clock_ns()
        try:
            yield
        finally:
            ns = max(self._clock_ns() - start_ns, 0)
            self._skip_moments(False)
            source = "".join(typed_lines(self._cell.source)[line - 1 : line])
            self._cell.outputs.append(Output(ns, self._cell.file, line, source))

    def after_statements(self) -> None:
        def done(ns: int) -> None:
            self._skip_moments(False)
            self._cell.outputs.append(Output(max(ns, 0)))

        self._skip_moments(True)
        time_figures(self._shell, done, self._clock_ns)
