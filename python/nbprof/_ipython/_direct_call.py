"""Runs what IPython hands to one of our magics as a function: a `%profile` statement, or `run_cell_magic`'s body."""

import ast
import inspect
import itertools
import linecache
import re
import warnings
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from nbprof import _options
from nbprof._ipython import _local_scope
from nbprof._ipython._cell_run import Part, Upcoming, running
from nbprof._ipython._profiled_cell import usage_errors
from nbprof._ipython._translation import Magic, Translation, expand

_LINE_MAGIC = re.compile(r"%(profile|line_profile)\s+(.*)", re.DOTALL)
_numbers = itertools.count(1)


def _translate_statement(shell: InteractiveShell, name: str, line: str, names: Mapping[str, Any]) -> Translation:
    magics = []
    while True:
        line = expand(line, names)
        with usage_errors():
            statement = _options.parse(line, statement=True)[1]
        magics.append(Magic(name, line[: line.rindex(statement)]))
        if not (stacked := _LINE_MAGIC.fullmatch(statement)):
            break
        name, line = stacked.groups()
    if not statement.strip():
        raise UsageError(f"%{name} needs a statement to run. For a whole cell, put %%{name} on its first line.")
    return Translation(statement, shell.transform_cell(statement), magics)


def _translate_cell(shell: InteractiveShell, upcoming: Upcoming, name: str, line: str, cell: str) -> Translation:
    python = shell.transform_cell(f"%%{name} {line}".rstrip() + f"\n{cell}")
    translation = upcoming.take_translation()
    if translation is None or not translation.magics:
        raise UsageError(f"%%{name} is a cell magic, but the cell body is empty.")
    return translation._replace(python=python)


def _ends_in_semicolon(lines: list[str], last: ast.stmt) -> bool:
    line = lines[(last.end_lineno or 1) - 1]
    return line.encode()[last.end_col_offset :].lstrip().startswith(b";")


def _awaits(tree: ast.Module, file: str) -> bool:
    with warnings.catch_warnings(action="ignore"):  # the compilation that counts gives them
        return bool(compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT).co_flags & inspect.CO_COROUTINE)


def _run(
    shell: Any, upcoming: Upcoming, translation: Translation, is_statement: bool, names: ChainMap[str, Any]
) -> object:
    python, lines = translation.python, translation.lines()
    file = f"<%{translation.magics[0].name} {next(_numbers)}>"
    linecache.cache[file] = (len(python), None, lines, file)
    tree = shell.transform_ast(shell.compile.ast_parse(python, file))
    if is_statement and _awaits(tree, file):
        name = translation.magics[0].name
        raise UsageError(f"%{name} cannot await. Put %%{name} on a cell's first line, and the statement below it.")
    statements = list(tree.body)
    last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else None
    codes = [shell.compile(ast.Module(statements, []), file, "exec")]
    if isinstance(last, ast.Expr):
        codes.append(shell.compile(ast.Expression(last.value), file, "eval"))
    local_names = names.maps[0]
    closure = None
    if local_names is not shell.user_global_ns and tree.body:
        closure = _local_scope.compile_with_closure(tree, set(local_names), lambda it: shell.compile(it, file, "exec"))
    with running(shell, upcoming, translation.cell, file) as run:
        cell = run.open(translation, names)
        run.parts.append(Part(translation, tree, file))
        for code in [closure] if closure else codes:
            cell.add_code(code, tree, translation.other_magic)
        if is_statement:
            cell.trace_what_is_called(tree)
        run.begin(cell)
        if closure:
            value = _local_scope.run(closure, shell.user_global_ns, local_names)
        else:
            for code in codes:
                value = eval(code, shell.user_global_ns, local_names)
    if run.outer:
        run.outer.adopt(run)
    if cell.returned is not None:
        return cell.returned
    return None if last and _ends_in_semicolon(lines, last) else value


def run_statement(
    shell: InteractiveShell, upcoming: Upcoming, name: str, line: str, local_ns: dict[str, Any] | None
) -> object:
    names = ChainMap(shell.user_ns) if local_ns is None else ChainMap(local_ns, shell.user_ns)
    return _run(shell, upcoming, _translate_statement(shell, name, line, names), True, names)


def run_cell(shell: InteractiveShell, upcoming: Upcoming, name: str, line: str, cell: str) -> object:
    return _run(shell, upcoming, _translate_cell(shell, upcoming, name, line, cell), False, ChainMap(shell.user_ns))
