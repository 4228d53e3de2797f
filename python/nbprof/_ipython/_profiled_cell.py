"""One cell or statement under its profiling magics, from their options to their reports."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import CodeType
from typing import Any

from IPython.core.error import UsageError

from nbprof import _options
from nbprof._ipython._translation import Magic
from nbprof._recording import _reporting
from nbprof._recording._recording import Recording
from nbprof._recording._session import Session
from nbprof._results._output import Output
from nbprof._results._profile import Profile
from nbprof._results._report import Shown
from nbprof._results._saving import check_files
from nbprof._sources import _sources
from nbprof._sources._sources import typed_lines

VIEWS = {"profile": "functions", "line_profile": "lines"}


@contextmanager
def usage_errors() -> Iterator[None]:
    """IPython shows these as one line, without a traceback."""
    try:
        yield
    except (ValueError, TypeError, OSError, ImportError, RuntimeError) as error:
        raise UsageError(str(error)) from None


def _as_typed(tree: ast.Module) -> ast.Module:
    """Without the statements that IPython or an extension added, as for last_expr_or_assign. They span no text."""
    return ast.Module([statement for statement in tree.body if statement.end_col_offset], [])


class ProfiledCell:
    """The constructor and `begin` raise UsageError, and the cell must then not run."""

    def __init__(self, magics: list[Magic], file: str, text: str, namespace: Mapping[str, Any]) -> None:
        self.text = text
        self._file = file
        self._last_line = 1  # where the last statement starts
        self._shown: list[Shown] = []
        self._untraced_by: str | None = None
        self._texts: dict[ast.Module, int] = {}
        with usage_errors():
            self._reports = [
                (VIEWS[magic.name], _options.resolve(_options.parse(magic.line, statement=False)[0], namespace))
                for magic in magics
            ]
            self._views = {view for view, _ in self._reports}
            self._options = options = _options.merge([own for _, own in self._reports])
            self._recording = Recording(options, self._views, namespace, text)
            self._session = Session(options, magic=True, recording=self._recording)
            for _, own in self._reports[1:] if self._session.records else ():
                check_files(own)
        self._recording.add_cell(_sources.Source(file, typed_lines(text), "", []))

    @property
    def profile(self) -> Profile:
        return self._session.profile

    @property
    def returned(self) -> Profile | None:
        """What takes the place of the last expression's value, under -r."""
        return self._session.profile if any(own.return_profile for _, own in self._reports) else None

    def trace_what_is_called(self, tree: ast.Module) -> None:
        if "lines" in self._views and not (self._options.functions or self._options.modules):
            self._recording.trace_what_is_called(tree)

    def add_code(self, code: CodeType, tree: ast.Module, other_magic: str | None) -> None:
        """`code` is a top-level part of `tree`. With `other_magic`, that tree is just the call to it."""
        if tree not in self._texts:
            self._untraced_by = other_magic
            self._last_line = max((statement.lineno for statement in _as_typed(tree).body), default=1)
            last = tree.body[-1].lineno if other_magic else len(typed_lines(self.text)) + 1
            self._texts[tree] = self._recording.add_text(None if other_magic else _as_typed(tree), range(1, last + 1))
        self._recording.add_code(code, self._texts[tree])

    def begin(self) -> None:
        with usage_errors():
            _reporting.begin(self._session, self._reports)

    def note(self, sentence: str) -> None:
        self._recording.note(sentence)

    def abandon(self) -> None:
        self._session.abandon()

    def end(self) -> None:
        self._session.end()
        if self._untraced_by and "lines" in self._views:
            note = f"The cell's lines were not traced, because %%{self._untraced_by} runs them in its own way."
            self._session.profile._data.note(note.encode(errors="replace").decode())

    def report(self) -> None:
        self._shown = _reporting.deliver(self._session, self._reports, when_idle=True)

    def add_outputs(self, result_ns: int, figures_ns: int) -> None:
        """After the report. A step window that closed earlier did not cover the outputs."""
        if self._session.ran_to_the_end:
            source = "".join(typed_lines(self.text)[self._last_line - 1 : self._last_line])
            self._session.profile._add_output(Output(result_ns, self._file, self._last_line, source))
            self._session.profile._add_output(Output(figures_ns))
            _reporting.deliver_outputs(self._session, self._reports, self._shown)
