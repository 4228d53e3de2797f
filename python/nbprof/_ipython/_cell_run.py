"""One pass of IPython over a cell's statements, and the profiles that begin in it and end with it.

Every cell has a run, profiled or not, since a magic in it may hand IPython a body that starts with one of ours.
"""

import ast
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from IPython.core.interactiveshell import InteractiveShell

from nbprof._ipython._figures import time_figures
from nbprof._ipython._patching import patch

if TYPE_CHECKING:
    from nbprof._ipython._profiled_cell import ProfiledCell
    from nbprof._ipython._translation import Translation
    from nbprof._results._profile import Profile


class Part(NamedTuple):
    """A translation that IPython has parsed: a whole cell, or the body of a magic in it."""

    translation: "Translation"
    tree: ast.Module
    file: str

    def is_source_of(self, node: object, file: str) -> bool:
        if not file.startswith("<timed "):
            return file == self.file
        # %%time gives all its code one name, so it is known by the nodes that it was compiled from.
        body = getattr(node, "body", None)
        if not self.tree.body:
            return False
        if isinstance(body, list):
            return bool(body) and body[0] is self.tree.body[0]
        return body is not None and body is getattr(self.tree.body[-1], "value", None)


class Journal(Protocol):
    """Samples every cell: see _journal."""

    is_on: bool

    def begin(self, run: "CellRun", python: str, result: Any) -> None: ...
    def stop(self, run: "CellRun") -> None: ...
    def close(self) -> None: ...


class Upcoming:
    """What a shell is about to run. Each of IPython's steps leaves something here for the next."""

    def __init__(self) -> None:
        self.translation: Translation | None = None  # until it is parsed
        self.part: Part | None = None  # until its first statement is compiled
        self.typed = self.python = ""
        self.journal: Journal | None = None

    def take_translation(self) -> "Translation | None":
        translation, self.translation = self.translation, None
        return translation


class CellRun:
    """`outer` is the run that this one is inside, as for the body of %%capture."""

    profile: "Profile | None" = None
    """That of a magic which covers the whole cell."""
    on_compiled: Callable[[object, CodeType], None] | None = None

    def __init__(
        self, shell: InteractiveShell, upcoming: Upcoming, text: str, file: str, outer: "CellRun | None"
    ) -> None:
        self.text, self.file = text, file
        self.outer = outer
        self.is_over = False
        self.statements: list[ast.stmt] = []
        self.parts: list[Part] = []
        self.last_compiled: tuple[object, str] | None = None
        """The latest node that IPython compiled, and its file."""
        self._last_expression: CodeType | None = None  # while the statement runs whose value is the cell's result
        self._shell = shell
        self._upcoming = upcoming
        self._cells: list[ProfiledCell] = []
        self._reported: list[ProfiledCell] = []  # they still lack the time of the outputs
        self._result_ns = 0
        self._watches_result = False
        self._patches: ExitStack | None = None  # most cells have no profile, and must not pay for one

    def outward(self) -> list["CellRun"]:
        return [] if self.is_over else [self, *(self.outer.outward() if self.outer else ())]

    def compiled(self, node: object, file: str, code: CodeType) -> None:
        """IPython has compiled `node`, and will run `code` next."""
        self.last_compiled = node, file
        if self.on_compiled and file == self.file:
            self.on_compiled(node, code)
        if isinstance(node, ast.Interactive) and file == self.file:
            is_last = isinstance(node.body[0], ast.Expr) and node.body[0] is self.statements[-1]
            self._last_expression = code if is_last else None
        for part in (*self.parts, self._upcoming.part):
            if part and part.is_source_of(node, file):
                if part is self._upcoming.part:
                    self._upcoming.part = None
                self._trace(part, code)
                return

    def is_last_expression(self, frame: FrameType | None) -> bool:
        return frame is not None and frame.f_code is self._last_expression

    def has_failed(self, caller: FrameType) -> bool:
        """Whether the traceback that `caller` shows is the one that ends this run."""
        runner = caller.f_back if caller.f_code.co_name == "run_code" else caller
        if runner is None or runner.f_code.co_name != "run_ast_nodes":
            return False
        return runner.f_locals.get("cell_name") == self.file

    def open(self, translation: "Translation", namespace: Mapping[str, Any]) -> "ProfiledCell":
        from nbprof._ipython._profiled_cell import ProfiledCell  # the profiler loads when it is first used

        file = next((run.file for run in self.outward() if run.text == translation.cell), self.file)
        return ProfiledCell(translation.expanded_magics(namespace), file, translation.cell, namespace)

    def begin(self, cell: "ProfiledCell") -> None:
        self._patches = self._patches or ExitStack()
        if not self._cells:
            patch(self._shell, "showtraceback", self._before_traceback(self._shell.showtraceback), self._patches)
        self._watch_result()
        self._cells.append(cell)  # first, so that it ends even if an interrupt comes right after its start
        try:
            cell.begin()
        except Exception:
            self._cells.remove(cell)
            raise

    def _trace(self, part: Part, code: CodeType) -> None:
        """Trace `code` for each profile of its cell. The first code of a part begins that part's own profile."""
        other_magic = part.translation.other_magic
        for run in self.outward():
            for cell in run._cells:
                if cell.text == part.translation.cell:
                    cell.add_code(code, part.tree, other_magic)
        if self._cells:
            self._watch_result()
        if not any(part is known for known in self.parts):
            self.parts.append(part)
            if part.translation.magics:
                if other_magic:
                    self._shell.find_cell_magic(other_magic)  # importing it is not the cell's time
                cell = self.open(part.translation, self._shell.user_ns)
                cell.add_code(code, part.tree, other_magic)
                self.begin(cell)

    def explain_unseen(self) -> None:
        """Say so if a magic above ours has run the body without IPython's compiler, so that no profile ever began."""
        upcoming = self._upcoming
        unseen = upcoming.take_translation() or (upcoming.part and upcoming.part.translation)
        upcoming.part = None
        if unseen and unseen.magics and unseen.cell == self.text:
            from nbprof._recording import _reporting

            above, ours = unseen.first_word(), unseen.magics[0].name
            advice = "Put %%profile above it, or use it alone." if ours == "profile" else f"Use %%{ours} without it."
            _reporting.deliver_note(f"Nothing was recorded, because {above} runs the cell in its own way. {advice}")

    def finish(self) -> "Profile | None":
        """End the profiles and show their reports. Returns the one that -r asks for."""
        if not self._patches:
            return None
        for cell in reversed(self._cells):
            cell.end()
        self._patches.close()
        cells, self._cells = self._cells, []  # not sooner: after an interrupt, this is called again
        for cell in cells:
            for run in self.outward():
                run.profile = run.profile or (cell.profile if cell.text == run.text and cell.profile._views else None)
            cell.report()
            self._reported.append(cell)
        return next((cell.returned for cell in cells if cell.returned is not None), None)

    def adopt(self, inner: "CellRun") -> None:
        """If this cell is nothing but the `%profile` statement that `inner` ran, its outputs are that statement's."""
        match self.statements:
            case [
                ast.Expr(ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant("profile" | "line_profile"), _]))
            ]:
                self._reported += inner._reported
                self.profile = inner.profile
                if not any(cell.returned for cell in inner._reported):
                    self._patches = self._patches or ExitStack()
                    self._watch_result()

    def await_outputs(self) -> None:
        """After the last statement. The profiles get the time of the outputs once the figures are drawn too."""

        def add_outputs(figures_ns: int) -> None:
            for cell in self._reported:
                cell.add_outputs(self._result_ns, figures_ns)

        if self._reported:
            time_figures(self._shell, add_outputs)

    def _watch_result(self) -> None:
        if self._patches and self._last_expression and not self._watches_result:
            self._watches_result = True
            patch(sys, "displayhook", self._before_result(sys.displayhook), self._patches)

    def _before_result(self, display: Callable[[object], object]) -> Callable[[object], object]:
        """The report comes before Out[n], and the time to format that is not the statement's."""

        def displayhook(value: object) -> object:
            if not self.is_last_expression(sys._getframe(1)):
                return display(value)
            if (returned := self.finish()) is not None:
                return display(returned)  # our own report, which is no output of the cell
            start_ns = time.perf_counter_ns()
            try:
                return display(value)
            finally:
                self._result_ns = time.perf_counter_ns() - start_ns

        return displayhook

    def _before_traceback(self, show: Callable[..., object]) -> Callable[..., object]:
        """Neither the traceback nor a post-mortem debugger is the cell's time."""

        def showtraceback(*arguments: object, **keywords: object) -> object:
            error = arguments[0][1] if arguments and isinstance(arguments[0], tuple) else sys.exception()
            # IPython's own transforms reject a bad dedent before its parser sees the text.
            if isinstance(error, IndentationError) and (rejected := self._upcoming.take_translation()):
                abandon(rejected.cell)
            if self.has_failed(sys._getframe(1)):
                self.finish()
            return show(*arguments, **keywords)

        return showtraceback


_current: ContextVar[CellRun | None] = ContextVar("nbprof cell run", default=None)


def current() -> CellRun | None:
    """The innermost run. A task that outlives its cell still carries that cell's run, which no longer counts."""
    run = _current.get()
    return None if run is None or run.is_over else run


def in_progress() -> list[CellRun]:
    """The innermost run first."""
    return run.outward() if (run := current()) else []


@contextmanager
def running(shell: InteractiveShell, upcoming: Upcoming, text: str, file: str) -> Iterator[CellRun]:
    outer = current()
    run = CellRun(shell, upcoming, text, file, outer)
    _current.set(run)
    upcoming.translation = None
    try:
        yield run
    finally:
        try:
            run.finish()
        finally:
            run.is_over = True
            _current.set(outer)


def abandon(text: str) -> None:
    """Drop the profiles of the cell `text`, which began above another magic before its body failed to parse."""
    for run in in_progress():
        for cell in [cell for cell in run._cells if cell.text == text]:
            cell.abandon()
            run._cells.remove(cell)


def note(sentence: str) -> None:
    """Add a note to each profile in progress."""
    for run in in_progress():
        for cell in run._cells:
            cell.note(sentence)
