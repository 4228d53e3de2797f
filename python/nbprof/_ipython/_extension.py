"""The IPython extension.

A cell magic is a plain function, so a body that it ran itself would lose top-level `await`, and more.
Instead a transformer turns our magics into comments, and IPython runs the cell as it runs any other.
We watch it compile the statements, and trace the code objects that it gets.
"""

import ast
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from types import CodeType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from nbprof._ipython import _magics
from nbprof._ipython._execution import Execution, Marked, Parsed, patch
from nbprof._sources import _cell_text

_execution: ContextVar[Execution | None] = ContextVar("nbprof execution", default=None)


def _current() -> Execution | None:
    """A task that outlives its cell still carries that cell's execution."""
    execution = _execution.get()
    return None if execution is None or execution.is_over else execution


class Extension:
    has_side_effects = True  # as a transformer: IPython then leaves it out of its completeness checks

    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        # Each is handed from one of IPython's steps to the next.
        self._marked: Marked | None = None
        self._parsed: Parsed | None = None
        self.typed = ""

    def __call__(self, lines: list[str]) -> list[str]:
        """The input transformer."""
        text = "".join(lines)
        if not (current := _current()) and "profile" not in text:
            return lines
        cell, lines_above = text, 0
        running = current.outward() if current else []
        for execution in reversed(running):
            if (found := _cell_text.lines_before(text, execution.text)) is not None:
                cell, lines_above = execution.text, found
                text = _cell_text.without_blank_top(text)
                break
        parts = (part.marked for each in reversed(running) for part in each.parts)
        above = [marked.translation for marked in parts if lines_above and marked.cell == cell]
        if text.startswith(f"{_cell_text.MARKER} %%"):  # from the history, as by %rerun
            cell = text = text.replace(f"{_cell_text.MARKER} %%", "%%")
        if not above and "profile" not in _cell_text.first_line(text):
            return lines
        translation = _cell_text.translate(self.shell, text, lines_above)
        if not (above or translation.magics or not translation.python.startswith(_cell_text.MARKER)):
            return lines
        if above and above[-1].magics_below:
            translation = translation._replace(magics=[])  # they are recording already
        self._marked = Marked(cell, translation)
        return _cell_text.split(translation.python)

    def take_marked(self) -> Marked | None:
        marked, self._marked = self._marked, None
        return marked

    def cached(self, typed: str) -> None:
        self.typed = typed if typed.endswith("\n") else f"{typed}\n"  # as the transformer sees it

    def parsed(self, source: str, file: str, tree: ast.AST) -> None:
        if source.startswith(_cell_text.MARKER) and isinstance(tree, ast.Module) and (marked := self.take_marked()):
            self._parsed = Parsed(marked, tree, file)

    def failed_to_parse(self, source: str) -> None:
        marked, execution = self.take_marked(), _current()
        if marked and execution and source.startswith(_cell_text.MARKER):
            execution.abandon(marked.cell)

    def _check_transform(self, error: object) -> None:
        """IPython's own transforms reject a bad dedent before its parser sees the text."""
        if isinstance(error, IndentationError):
            self.failed_to_parse(_cell_text.MARKER)

    def compiled(self, node: object, file: str, code: CodeType) -> None:
        execution = _current()
        if execution is None:
            return
        execution.last_compiled = node, file
        if isinstance(node, ast.Interactive) and file == execution.file:
            is_last = isinstance(node.body[0], ast.Expr) and node.body[0] is execution.statements[-1]
            execution.last_expression = code if is_last else None
        for part in (*execution.parts, self._parsed):
            if part and part.is_source_of(node, file):
                if part is self._parsed:
                    self._parsed = None
                execution.add_code(part, code)
                return

    @contextmanager
    def executing(self, text: str, file: str) -> Iterator[Execution]:
        outer = _current()
        execution = Execution(self.shell, text, file, outer)
        execution.on_error = self._check_transform
        _execution.set(execution)
        self._marked = None
        try:
            yield execution
        finally:
            try:
                execution.finish()
            finally:
                execution.is_over = True
                _execution.set(outer)

    def explain_unseen(self, execution: Execution) -> None:
        """A magic above ours has run the body without IPython's compiler, so no profile ever began."""
        marked = self.take_marked() or (self._parsed and self._parsed.marked)
        self._parsed = None
        if marked and marked.translation.magics and marked.cell == execution.text:
            from nbprof._recording import _reporting

            above = _cell_text.first_line(execution.text).split()[0]
            ours = marked.translation.magics[0].name
            advice = "Put %%profile above it, or use it alone." if ours == "profile" else f"Use %%{ours} without it."
            _reporting.deliver_note(f"Nothing was recorded, because {above} runs the cell in its own way. {advice}")


def _watch_compiler(extension: Extension, undo: ExitStack) -> None:
    shell = extension.shell
    base: Any = type(shell.compile)

    class Compiler(base):  # type: ignore[misc]
        def cache(self, transformed_code: str, number: int = 0, raw_code: str | None = None) -> Any:
            extension.cached(transformed_code if raw_code is None else raw_code)
            return super().cache(transformed_code, number, raw_code)

        def ast_parse(self, source: str, filename: str = "<unknown>", symbol: str = "exec") -> Any:
            try:
                tree = super().ast_parse(source, filename, symbol)
            except BaseException as error:
                extension.failed_to_parse(source)
                _magics.drop_our_frames(error)
                raise
            extension.parsed(source, filename, tree)
            return tree

        def __call__(self, source: Any, filename: str, *arguments: Any, **keywords: Any) -> Any:
            try:
                code = super().__call__(source, filename, *arguments, **keywords)
                if isinstance(code, CodeType):
                    extension.compiled(source, filename, code)
            except BaseException as error:
                _magics.drop_our_frames(error)
                raise
            return code

    Compiler.__name__ = Compiler.__qualname__ = base.__name__
    compiler, compiler_class = shell.compile, shell.compiler_class

    def restore() -> None:
        if type(compiler) is Compiler:
            compiler.__class__ = base
        if shell.compiler_class is Compiler:
            shell.compiler_class = compiler_class

    compiler.__class__ = Compiler
    if compiler_class is base:
        shell.compiler_class = Compiler  # for `%run` of a notebook, which makes a compiler of its own
    undo.callback(restore)


def _watch_renaming(extension: Extension, undo: ExitStack) -> None:
    """IPython 7.34 runs a renamed copy of each statement's code."""
    original: Any = getattr(extension.shell, "_update_code_co_name", None)

    def rename(code: CodeType) -> Any:
        copy = original(code)
        if (execution := _current()) and execution.last_compiled:
            extension.compiled(*execution.last_compiled, copy)
        return copy

    if original:
        patch(extension.shell, "_update_code_co_name", rename, undo)


def _watch_statements(extension: Extension, undo: ExitStack) -> None:
    original: Any = extension.shell.run_ast_nodes

    async def run_ast_nodes(nodelist: list[ast.stmt], cell_name: str, *arguments: Any, **keywords: Any) -> Any:
        with extension.executing(extension.typed, cell_name) as execution:
            execution.statements = nodelist
            has_raised = await original(nodelist, cell_name, *arguments, **keywords)
            if not has_raised:
                extension.explain_unseen(execution)
            if (returned := execution.finish()) is not None and not has_raised:
                sys.displayhook(returned)
            return has_raised

    patch(extension.shell, "run_ast_nodes", run_ast_nodes, undo)


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Add the magics to `shell`. `%load_ext nbprof` calls it."""
    if "_nbprof_undo" in vars(shell):
        return
    extension, undo = Extension(shell), ExitStack()
    vars(shell)["_nbprof_undo"] = undo
    _watch_compiler(extension, undo)
    _watch_renaming(extension, undo)
    _watch_statements(extension, undo)
    _magics.register(extension, undo)
    shell.input_transformers_cleanup.insert(0, extension)

    @undo.callback
    def remove_transformer() -> None:
        with suppress(ValueError):
            shell.input_transformers_cleanup.remove(extension)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    """Leave `shell` as it was. `%unload_ext nbprof` calls it."""
    if undo := vars(shell).pop("_nbprof_undo", None):
        undo.close()
        if execution := _current():
            execution.note("nbprof was unloaded while the cell ran, so its later lines were not counted.")
