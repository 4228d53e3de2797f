"""The time of one of a cell's outputs, on its way into a profile."""

from typing import NamedTuple

from nbprof._core.profile import Data


class Output(NamedTuple):
    """Showing the value of the expression on `line`, or without a line, drawing figures."""

    ns: int
    file: str = ""
    line: int = 0
    source: str = ""

    def add_to(self, data: Data) -> None:
        file, source = (text.encode(errors="backslashreplace").replace(b"\0", b"") for text in (self.file, self.source))
        data.add_output(self.ns, file, self.line, source)
