"""The IPython shell that runs a notebook. It tells us each piece of code that it compiles from the running cell."""

# IPython is only partly annotated, and these classes inherit from it.
# mypy: allow-untyped-calls

import ast
import io
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import CodeType, FrameType
from typing import Any, NamedTuple, Protocol

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.interactiveshell import InteractiveShell
from traitlets import Type
from traitlets.config import Config

from nbprof._cli._event_loop import CellLoop
from nbprof._core import cell as _text
from nbprof._ipython import _internals


class Part(NamedTuple):
    """A cell as IPython parsed it, or the body that a magic such as %%time was given."""

    tree: ast.Module
    numbers: list[int]
    """The cell's line for each line of the Python."""
    is_body: bool
    magic: str | None
    """The cell magic at its top. The Python is then one call to that."""


OnCode = Callable[[Part, CodeType], CodeType]
"""Takes the code of a top-level statement, and returns the code to run for it."""


class OutputWatcher(Protocol):
    def showing_result(self, statement: FrameType) -> AbstractContextManager[None]: ...
    def after_statements(self) -> None: ...


class _ResultHook(DisplayHook):
    shell: Any

    def __call__(self, result: object = None) -> None:
        watcher = None if result is None else self.shell.watcher
        with watcher.showing_result(sys._getframe(1)) if watcher else nullcontext():
            super().__call__(result)


class _Compiler(CachingCompiler):
    compiled: Callable[[object, CodeType], CodeType]

    def __call__(self, source: Any, *arguments: Any, **keywords: Any) -> Any:
        code = super().__call__(source, *arguments, **keywords)
        return self.compiled(source, code) if isinstance(code, CodeType) and hasattr(self, "compiled") else code


class Shell(InteractiveShell):
    compiler_class = _Compiler
    displayhook_class = Type(_ResultHook)
    loop: CellLoop
    watcher: OutputWatcher | None = None
    _cell = ""
    _transformed = ("", "")  # the latest text, and the Python that IPython made of it
    _parts: dict[ast.AST, Part]  # by each of their statements
    _last_compiled: object = None
    _on_code: OnCode | None = None

    def enable_gui(self, gui: object = None) -> None:
        """`%matplotlib inline` asks for this, and needs no event loop."""

    def _showtraceback(self, etype: object, evalue: object, stb: list[str]) -> None:
        print("\n".join(stb), file=sys.stderr)

    def run_followed(self, cell: str, on_code: OnCode | None = None, watcher: OutputWatcher | None = None) -> bool:
        """Returns whether the cell succeeded."""
        self._cell, self._parts, self._on_code, self.watcher = cell, {}, on_code, watcher
        succeeded = bool(self.run_cell(cell, store_history=True).success)
        self.loop.take_a_turn()
        return succeeded

    async def run_ast_nodes(self, nodelist: list[ast.stmt], cell_name: str, *arguments: Any, **keywords: Any) -> Any:
        part = self._parts.get(nodelist[0]) if nodelist else None
        has_raised = await super().run_ast_nodes(nodelist, cell_name, *arguments, **keywords)
        if self.watcher and part and not part.is_body:
            self.watcher.after_statements()
        return has_raised

    def transform_cell(self, raw_cell: str) -> str:
        self._transformed = raw_cell, super().transform_cell(raw_cell)
        return self._transformed[1]

    def transform_ast(self, node: Any) -> Any:
        tree = super().transform_ast(node)
        (typed, python), self._transformed = self._transformed, ("", "")
        above = _text.lines_above(typed, self._cell) if self._on_code else 0
        if self._on_code and isinstance(tree, ast.Module) and (above or typed == self._cell):
            typed = _text.without_blank_top(typed) if above else typed
            numbers = [above + number for number in _text.line_numbers(_text.split(python), _text.split(typed))]
            top = _text.first_line(typed)
            part = Part(
                ast.Module(list(tree.body), []), numbers, above > 0, top.split()[0] if top[:2] == "%%" else None
            )
            values = [statement.value for statement in tree.body if isinstance(statement, ast.Expr)]
            self._parts |= dict.fromkeys([*tree.body, *values], part)
        return tree

    def _compiled(self, node: object, code: CodeType) -> CodeType:
        self._last_compiled = node
        body = getattr(node, "body", None)
        first = body[0] if isinstance(body, list) and body else body
        if self._on_code and isinstance(first, ast.AST) and first in self._parts:
            return self._on_code(self._parts[first], code)
        return code

    def _update_code_co_name(self, code: CodeType) -> CodeType:
        """IPython 7.34 runs a renamed copy of each statement's code."""
        return self._compiled(self._last_compiled, super()._update_code_co_name(code))  # type: ignore[misc]


def start(folder: str) -> Shell:
    os.chdir(folder)
    # As in a kernel, the folder comes after the standard library and before the installed packages.
    del sys.path[: 0 if sys.flags.safe_path else 1]
    installed = (at for at, path in enumerate(sys.path) if path.endswith(("site-packages", "dist-packages")))
    sys.path.insert(next(installed, len(sys.path)), "")
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")  # as in a kernel
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a kernel can print any text, whatever the locale
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
    if complaint := _internals.complaint(_internals.NOTEBOOK_RUN, shell):
        raise ValueError(complaint)
    vars(shell.compile)["compiled"] = shell._compiled
    shell.loop = CellLoop()
    shell.loop_runner = shell.loop.run_cell
    shell.loop_runner_map = {**shell.loop_runner_map, "asyncio": (shell.loop_runner, True)}
    if not sys.stderr.isatty():
        shell.run_line_magic("colors", "nocolor")
    shell.run_line_magic("load_ext", "nbprof")
    return shell
