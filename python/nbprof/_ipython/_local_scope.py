"""Lets a profiled statement's lambdas, comprehensions and generator expressions see the locals of a function.

`eval` shows its locals to the top level alone. So such a statement is compiled as a function with a closure.
"""

import ast
import contextlib
from collections.abc import Callable, MutableMapping
from types import CellType, CodeType, FunctionType
from typing import Any

_NESTED = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp, ast.FunctionDef, ast.ClassDef)


def _names(tree: ast.AST) -> list[ast.Name]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name)]


def _inner(code: CodeType, name: str) -> CodeType:
    return next(each for each in code.co_consts if isinstance(each, CodeType) and each.co_name == name)


def compile_with_closure(
    tree: ast.Module, local_names: set[str], compile_module: Callable[[ast.Module], CodeType]
) -> CodeType | None:
    """None for a statement that needs no closure, or that only a module may hold, such as `import *`."""
    shared = local_names | {name.id for name in _names(tree) if not isinstance(name.ctx, ast.Load)}
    shared &= {name.id for name in _names(tree)}
    if not any(name.id in shared for node in ast.walk(tree) if isinstance(node, _NESTED) for name in _names(node)):
        return None
    variables = ", ".join(sorted(shared))
    module: Any = ast.parse(f"def outer({variables}):\n global inner\n def inner():\n  nonlocal {variables}")
    for node in ast.walk(module):
        if hasattr(node, "lineno"):
            vars(node).update(lineno=0, end_lineno=0, col_offset=0, end_col_offset=0)  # on no line of the statement
    declaration, inner = module.body[0].body
    inner.name = declaration.names[0] = "<module>"
    *statements, last = tree.body
    inner.body += [*statements, ast.copy_location(ast.Return(last.value), last) if isinstance(last, ast.Expr) else last]
    try:
        return _inner(_inner(compile_module(module), "outer"), "<module>")
    except SyntaxError:
        return None


def run(code: CodeType, global_names: dict[str, Any], local_names: MutableMapping[str, Any]) -> object:
    """As with `eval`, a name that is not local is read from the globals, and what is assigned becomes local."""
    before = {name: scope[name] for name in code.co_freevars for scope in (global_names, local_names) if name in scope}
    cells = {name: CellType(before[name]) if name in before else CellType() for name in code.co_freevars}
    try:
        return FunctionType(code, global_names, closure=tuple(cells.values()))()
    finally:
        for name, cell in cells.items():
            with contextlib.suppress(ValueError):  # it is empty
                if name not in before or cell.cell_contents is not before[name]:
                    local_names[name] = cell.cell_contents
