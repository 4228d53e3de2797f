"""Follows each cell through IPython's steps: transforming, parsing, compiling and running.

A cell without a profile passes through here too, so it must find nothing to do, and import nothing.
"""

import ast
import sys
from contextlib import ExitStack, suppress
from types import CodeType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from nbprof._ipython import _cell_run
from nbprof._ipython._cell_run import Part, Upcoming
from nbprof._ipython._patching import drop_our_frames, patch
from nbprof._results import _consoles


class _Transformer:
    has_side_effects = True  # IPython then leaves it out of its completeness checks

    def __init__(self, shell: InteractiveShell, upcoming: Upcoming) -> None:
        self._shell = shell
        self._upcoming = upcoming

    def __call__(self, lines: list[str]) -> list[str]:
        text, runs = "".join(lines), _cell_run.in_progress()[::-1]
        earlier = [part.translation for run in runs for part in run.parts]
        if not (earlier or "%%profile" in text or "%%line_profile" in text):
            return lines
        from nbprof._ipython._translation import translate

        if not (translation := translate(self._shell, text, [run.text for run in runs], earlier)):
            return lines
        self._upcoming.translation = translation
        return translation.lines()


def _watch_text(shell: InteractiveShell, upcoming: Upcoming, undo: ExitStack) -> None:
    transformer = _Transformer(shell, upcoming)
    shell.input_transformers_cleanup.insert(0, transformer)

    @undo.callback
    def remove() -> None:
        with suppress(ValueError):
            shell.input_transformers_cleanup.remove(transformer)


def _watch_compiler(shell: InteractiveShell, upcoming: Upcoming, undo: ExitStack) -> None:
    base: Any = type(shell.compile)

    class Compiler(base):  # type: ignore[misc]
        def cache(self, transformed_code: str, number: int = 0, raw_code: str | None = None) -> Any:
            typed = transformed_code if raw_code is None else raw_code
            upcoming.typed = typed if typed.endswith("\n") else f"{typed}\n"  # as the transformer sees it
            upcoming.python = transformed_code
            return super().cache(transformed_code, number, raw_code)

        def ast_parse(self, source: str, filename: str = "<unknown>", symbol: str = "exec") -> Any:
            try:
                tree = super().ast_parse(source, filename, symbol)
            except BaseException as error:
                if (rejected := upcoming.take_translation()) and rejected.is_marked(source):
                    _cell_run.abandon(rejected.cell)
                drop_our_frames(error)
                raise
            if (translation := upcoming.translation) and translation.is_marked(source) and isinstance(tree, ast.Module):
                upcoming.translation, upcoming.part = None, Part(translation, tree, filename)
            return tree

        def __call__(self, source: Any, filename: str, *arguments: Any, **keywords: Any) -> Any:
            try:
                code = super().__call__(source, filename, *arguments, **keywords)
                if isinstance(code, CodeType) and (run := _cell_run.current()):
                    run.compiled(source, filename, code)
            except BaseException as error:
                drop_our_frames(error)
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


def _watch_renaming(shell: InteractiveShell, undo: ExitStack) -> None:
    """IPython 7.34 runs a renamed copy of each statement's code."""
    original: Any = getattr(shell, "_update_code_co_name", None)

    def rename(code: CodeType) -> Any:
        copy = original(code)
        if (run := _cell_run.current()) and run.last_compiled:
            run.compiled(*run.last_compiled, copy)
        return copy

    if original:
        patch(shell, "_update_code_co_name", rename, undo)


def _watch_consoles(shell: InteractiveShell, undo: ExitStack) -> None:
    """Kernels answer is_complete_request with this method."""
    manager: Any = shell.input_transformer_manager
    original = manager.check_complete

    def check_complete(*arguments: Any, **keywords: Any) -> Any:
        _consoles.note_request()
        return original(*arguments, **keywords)

    patch(manager, "check_complete", check_complete, undo)


def _watch_statements(shell: InteractiveShell, upcoming: Upcoming, undo: ExitStack) -> None:
    original: Any = shell.run_ast_nodes

    async def run_ast_nodes(nodelist: list[ast.stmt], cell_name: str, *arguments: Any, **keywords: Any) -> Any:
        with _cell_run.running(shell, upcoming, upcoming.typed, cell_name) as run:
            run.statements = nodelist
            if journal := upcoming.journal:
                journal.begin(run, upcoming.python, keywords.get("result"))
            has_raised = await original(nodelist, cell_name, *arguments, **keywords)
            if journal:
                journal.stop(run)
            if not has_raised:
                run.explain_unseen()
            if (returned := run.finish()) is not None and not has_raised:
                sys.displayhook(returned)
            run.await_outputs()
            return has_raised

    patch(shell, "run_ast_nodes", run_ast_nodes, undo)


def install(shell: InteractiveShell, upcoming: Upcoming, undo: ExitStack) -> None:
    _watch_compiler(shell, upcoming, undo)
    _watch_renaming(shell, undo)
    _watch_statements(shell, upcoming, undo)
    _watch_consoles(shell, undo)
    _watch_text(shell, upcoming, undo)
