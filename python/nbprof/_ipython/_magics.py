"""The registered magics: the line forms, `run_cell_magic`, help and tab completion.

A cell that starts with one of our magics does not come here; see _extension.
"""

import ast
import inspect
import itertools
import linecache
import os
import re
import warnings
from collections import ChainMap
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import MAGIC_NO_VAR_EXPAND_ATTR

from nbprof._ipython._execution import Marked, Parsed
from nbprof._sources import _cell_text
from nbprof._sources._cell_text import Magic, Translation

if TYPE_CHECKING:
    from nbprof._ipython._extension import Extension

_OUR_FOLDER = os.path.dirname(__file__) + os.sep
_LINE_MAGIC = re.compile(r"%(profile|line_profile)\s+(.*)", re.DOTALL)
_numbers = itertools.count(1)


def drop_our_frames(error: BaseException) -> None:
    """For a handler that ends in a bare `raise`, which adds no frame back."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code.co_filename.startswith(_OUR_FOLDER):
        traceback = traceback.tb_next
    error.__traceback__ = traceback


def _mark_statement(extension: "Extension", name: str, line: str, names: Mapping[str, Any]) -> Marked:
    from nbprof import _options
    from nbprof._ipython._profiled_cell import usage_errors

    magics = []
    while True:
        line = _cell_text.expand(line, names)
        with usage_errors():
            statement = _options.parse(line, statement=True)[1]
        magics.append(Magic(name, line[: line.rindex(statement)]))
        if not (stacked := _LINE_MAGIC.fullmatch(statement)):
            break
        name, line = stacked.groups()
    if not statement.strip():
        raise UsageError(f"%{name} needs a statement to run. For a whole cell, put %%{name} on its first line.")
    return Marked(statement, Translation(extension.shell.transform_cell(statement), magics, None))


def _mark_cell(extension: "Extension", name: str, line: str, cell: str) -> Marked:
    python = extension.shell.transform_cell(f"%%{name} {line}".rstrip() + f"\n{cell}")
    marked = extension.take_marked()
    if marked is None or not marked.translation.magics:
        raise UsageError(f"%%{name} is a cell magic, but the cell body is empty.")
    return Marked(marked.cell, marked.translation._replace(python=python))


def _ends_in_semicolon(python: str, last: ast.stmt) -> bool:
    line = _cell_text.split(python)[(last.end_lineno or 1) - 1]
    return line.encode()[last.end_col_offset :].lstrip().startswith(b";")


def _awaits(tree: ast.Module, file: str) -> bool:
    with warnings.catch_warnings(action="ignore"):  # the compilation that counts gives them
        return bool(compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT).co_flags & inspect.CO_COROUTINE)


def _run(extension: "Extension", marked: Marked, is_statement: bool, names: ChainMap[str, Any]) -> object:
    shell: Any = extension.shell
    python = marked.translation.python
    file = f"<%{marked.translation.magics[0].name} {next(_numbers)}>"
    linecache.cache[file] = (len(python), None, _cell_text.split(python), file)
    tree = shell.transform_ast(shell.compile.ast_parse(python, file))
    if is_statement and _awaits(tree, file):
        name = marked.translation.magics[0].name
        raise UsageError(f"%{name} cannot await. Put %%{name} on a cell's first line, and the statement below it.")
    statements = list(tree.body)
    last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else None
    codes = [shell.compile(ast.Module(statements, []), file, "exec")]
    if isinstance(last, ast.Expr):
        codes.append(shell.compile(ast.Expression(last.value), file, "eval"))
    with extension.executing(marked.cell, file) as execution:
        cell = execution.open(marked, names)
        execution.parts.append(Parsed(marked, tree, file))
        for code in codes:
            cell.add_code(code, tree, marked.translation.other_magic)
        if is_statement:
            cell.trace_what_is_called(tree)
        execution.begin(cell)
        for code in codes:
            value = eval(code, shell.user_global_ns, names.maps[0])
    if cell.returned is not None:
        return cell.returned
    return None if last and _ends_in_semicolon(python, last) else value


class _Magic:
    """An object, so that its help can come from the option table when someone asks for it."""

    needs_local_scope = True

    def __init__(self, extension: "Extension", name: str) -> None:
        self._extension = extension
        self.__name__ = name
        setattr(self, MAGIC_NO_VAR_EXPAND_ATTR, True)

    def getdoc(self) -> str:
        from nbprof import _options

        return _options.help_text(self.__name__)

    def __call__(self, line: str = "", cell: str | None = None, local_ns: dict[str, Any] | None = None) -> object:
        extension = self._extension
        names = ChainMap(extension.shell.user_ns)
        try:
            if cell is not None:
                return _run(extension, _mark_cell(extension, self.__name__, line, cell), False, names)
            names = names if local_ns is None else names.new_child(local_ns)
            return _run(extension, _mark_statement(extension, self.__name__, line, names), True, names)
        except BaseException as error:
            drop_our_frames(error)
            raise


def _completer(name: str) -> Callable[[object, Any], list[str]]:
    def complete(_shell: object, event: Any) -> list[str]:
        from IPython.core.error import TryNext

        from nbprof import _options

        if not (words := _options.completions(name, event.text_until_cursor)):
            raise TryNext
        return words

    return complete


def register(extension: "Extension", undo: ExitStack) -> None:
    shell = extension.shell
    assert shell.magics_manager is not None
    for name in _cell_text.VIEWS:
        magic, complete = _Magic(extension, name), _completer(name)
        for table in shell.magics_manager.magics.values():
            undo.callback(table.__setitem__, name, table[name]) if name in table else undo.callback(table.pop, name, 0)
            table[name] = magic
        for key in (f"%{name}", f"%%{name}"):
            shell.set_hook("complete_command", complete, str_key=key)
            undo.callback(shell.strdispatchers["complete_command"].strs.pop, key, None)
