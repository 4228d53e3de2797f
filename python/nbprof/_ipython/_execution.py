"""One pass of IPython over a cell's statements, and the profiles that begin in it and end with it."""

import ast
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from types import CodeType
from typing import TYPE_CHECKING, Any, NamedTuple

from nbprof._sources._cell_text import Translation, expand

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from nbprof._ipython._profiled_cell import ProfiledCell
    from nbprof._results._profile import Profile


def patch(owner: object, name: str, ours: object, undo: ExitStack) -> None:
    """Replace an attribute until `undo` closes. A later replacement by someone else stays."""
    original, was_own = getattr(owner, name), name in vars(owner)

    @undo.callback
    def restore() -> None:
        if vars(owner).get(name) is ours:
            setattr(owner, name, original) if was_own else delattr(owner, name)

    setattr(owner, name, ours)


class Marked(NamedTuple):
    """What our transformer made of a cell, or of the body that a magic in it was given."""

    cell: str
    translation: Translation


class Parsed(NamedTuple):
    marked: Marked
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


class Execution:
    """`outer` is the execution that is running this one, as for the body of %%capture."""

    def __init__(self, shell: "InteractiveShell", text: str, file: str, outer: "Execution | None") -> None:
        self.text, self.file = text, file
        self.outer = outer
        self.is_over = False
        self.statements: list[ast.stmt] = []
        self.parts: list[Parsed] = []
        self.last_compiled: tuple[object, str] | None = None
        """The latest node that IPython compiled, and its file."""
        self.last_expression: CodeType | None = None
        """Set while the statement runs whose value will be the cell's result."""
        self.on_error: Callable[[object], None] = lambda error: None
        """Called with each exception that IPython shows, before any report."""
        self._shell = shell
        self._cells: list[ProfiledCell] = []
        self._watches_result = False
        self._patches: ExitStack | None = None  # most cells have no profile, and must not pay for one

    def outward(self) -> list["Execution"]:
        return [] if self.is_over else [self, *(self.outer.outward() if self.outer else ())]

    def open(self, marked: Marked, namespace: Mapping[str, Any]) -> "ProfiledCell":
        from nbprof._ipython._profiled_cell import ProfiledCell  # the profiler loads when it is first used

        file = next((each.file for each in self.outward() if each.text == marked.cell), self.file)
        typed = (*marked.translation.magics, *marked.translation.magics_below)
        magics = [magic._replace(line=expand(magic.line, namespace)) for magic in typed]
        return ProfiledCell(magics, file, marked.cell, namespace)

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

    def add_code(self, part: Parsed, code: CodeType) -> None:
        """Trace `code` for each profile of its cell. The first code of a part begins that part's own profile."""
        other_magic = part.marked.translation.other_magic
        for execution in self.outward():
            for cell in execution._cells:
                if cell.text == part.marked.cell:
                    cell.add_code(code, part.tree, other_magic)
        if self._cells:
            self._watch_result()
        if not any(part is known for known in self.parts):
            self.parts.append(part)
            if part.marked.translation.magics:
                if other_magic:
                    self._shell.find_cell_magic(other_magic)  # importing it is not the cell's time
                cell = self.open(part.marked, self._shell.user_ns)
                cell.add_code(code, part.tree, other_magic)
                self.begin(cell)

    def abandon(self, text: str) -> None:
        """Drop the profiles of the cell `text`, which began above another magic before its body failed to parse."""
        for execution in self.outward():
            for cell in [cell for cell in execution._cells if cell.text == text]:
                cell.abandon()
                execution._cells.remove(cell)

    def note(self, sentence: str) -> None:
        for execution in self.outward():
            for cell in execution._cells:
                cell.note(sentence)

    def finish(self) -> "Profile | None":
        """End the profiles and show their reports. Returns the one that -r asks for."""
        if not self._patches:
            return None
        for cell in reversed(self._cells):
            cell.end()
        self._patches.close()
        cells, self._cells = self._cells, []  # not sooner: after an interrupt, this is called again
        for cell in cells:
            cell.report()
        return next((cell.returned for cell in cells if cell.returned is not None), None)

    def _watch_result(self) -> None:
        if self._patches and self.last_expression and not self._watches_result:
            self._watches_result = True
            patch(sys, "displayhook", self._before_result(sys.displayhook), self._patches)

    def _before_result(self, display: Callable[[object], object]) -> Callable[[object], object]:
        """The report comes before Out[n], and the time to format that is not the cell's."""

        def displayhook(value: object) -> object:
            if sys._getframe(1).f_code is self.last_expression and (returned := self.finish()) is not None:
                value = returned
            return display(value)

        return displayhook

    def _before_traceback(self, show: Callable[..., object]) -> Callable[..., object]:
        """Neither the traceback nor a post-mortem debugger is the cell's time."""

        def showtraceback(*arguments: object, **keywords: object) -> object:
            self.on_error(arguments[0][1] if arguments and isinstance(arguments[0], tuple) else sys.exception())
            caller = sys._getframe(1)
            runner = caller.f_back if caller.f_code.co_name == "run_code" else caller
            if runner and runner.f_code.co_name == "run_ast_nodes" and runner.f_locals.get("cell_name") == self.file:
                self.finish()
            return show(*arguments, **keywords)

        return showtraceback
