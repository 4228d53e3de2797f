"""Finds the code and the source behind what -f, -m and a profiled statement name."""

import ast
import functools
import importlib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from nbprof._sources import _origins, _sources
from nbprof._sources._sources import Source

_MOST_WRAPPERS = 20


class Wanted(NamedTuple):
    """Code to trace, and the globals that it runs in. Its whole file is shown, or only its own lines."""

    source: Source
    codes: list[CodeType]
    namespace: Mapping[str, Any]
    whole_file: bool


def _members(owner: type) -> list[object]:
    """With those that it inherits, but not from another library: a model is not all of torch's Module."""
    package = owner.__module__.partition(".")[0]
    members: dict[str, object] = {}
    for base in reversed(owner.__mro__):
        if base.__module__.partition(".")[0] == package or _origins.is_own_module(base.__module__):
            members |= vars(base)
    return [member for member in members.values() if hasattr(type(member), "__get__")]


def _decorated_by(wrapper: FunctionType) -> Iterator[FunctionType]:
    """A decorator that does not use functools.wraps holds its function only in a closure."""
    for cell in wrapper.__closure__ or ():
        try:
            inner = cell.cell_contents
        except ValueError:
            continue
        if isinstance(inner, FunctionType) and inner is not wrapper:
            yield inner


def functions_of(target: object) -> list[FunctionType]:
    """The Python functions behind a function, method, property, class or callable object."""
    found: dict[int, FunctionType] = {}

    def visit(target: object, depth: int) -> None:
        inner: list[object] = []
        if depth > _MOST_WRAPPERS or id(target) in found:
            return
        if (wrapped := inspect.getattr_static(target, "__wrapped__", None)) is not None and callable(wrapped):
            inner = [wrapped]
        elif isinstance(target, FunctionType):
            found[id(target)] = target
            inner = list(_decorated_by(target))
        elif isinstance(target, MethodType | staticmethod | classmethod):
            inner = [target.__func__]
        elif isinstance(target, functools.partial | functools.partialmethod | functools.cached_property):
            inner = [target.func]
        elif isinstance(target, property):
            inner = [target.fget, target.fset, target.fdel]
        elif isinstance(target, type):
            inner = _members(target)
        elif callable(target) and depth < 2:
            # A torch module's __call__ is only the way to its `forward`.
            inner = [getattr(type(target), "forward", None) or type(target).__call__]
        for each in inner:
            visit(each, depth + 1)

    visit(target, 0)
    return list(found.values())


def _of_functions(functions: list[FunctionType]) -> list[Wanted]:
    """Leaves out a function whose source is gone, or is no longer what it was compiled from."""
    wanted: list[Wanted] = []
    for function in functions:
        code, namespace = function.__code__, function.__globals__
        known = (each.source for each in wanted if each.source.is_origin_of(code))
        if source := next(known, None) or _sources.of_code(code, namespace):
            wanted.append(Wanted(source, [code], namespace, whole_file=False))
    return wanted


def _evaluate(expression: str, namespace: Mapping[str, Any]) -> object:
    """A name from the namespace, or else from a module that the cell has yet to import."""
    try:
        return eval(expression, {}, namespace)
    except NameError as missing:
        try:
            return importlib.import_module("pkgutil").resolve_name(expression)
        except (ImportError, ValueError):
            raise missing from None


def not_defined_in(text: str, functions: list[object], namespace: Mapping[str, Any]) -> list[object]:
    """A function of the cell or script itself does not exist yet, and is traced anyway. A method is only a namesake."""

    def is_defined(name: str) -> bool:
        indent = "" if name in namespace else r"\s*"
        return re.search(rf"^{indent}(?:async\s+def|def|class)\s+{re.escape(name)}\b", text, re.MULTILINE) is not None

    return [each for each in functions if not (isinstance(each, str) and is_defined(each.partition(".")[0]))]


def of_function(function: object, namespace: Mapping[str, Any]) -> list[Wanted]:
    """For -f. Raises ValueError."""
    label = function if isinstance(function, str) else getattr(function, "__qualname__", repr(function))
    try:
        functions = functions_of(_evaluate(function, namespace) if isinstance(function, str) else function)
    except Exception as error:
        raise ValueError(f"cannot trace the function {label}: {error}") from None
    if wanted := _of_functions(functions):
        return wanted
    if functions:
        raise ValueError(f"cannot trace the function {label}: its source is missing, or has changed since it ran")
    raise ValueError(f"cannot trace the function {label}: it is not a function or class written in Python")


def of_module(module: object, namespace: Mapping[str, Any]) -> Wanted:
    """For -m. Raises ValueError."""
    label = getattr(module, "__name__", module)
    if isinstance(module, str):
        try:
            known = namespace.get(module)
            module = known if isinstance(known, ModuleType) else importlib.import_module(module)
        except Exception as error:
            raise ValueError(f"cannot trace the module {label}: {error}") from None
    file = getattr(module, "__file__", None) if isinstance(module, ModuleType) else None
    versions = list(_sources.versions(file, vars(module))) if file and file.endswith(".py") else []
    if not versions:
        raise ValueError(f"cannot trace the module {label}: it is not a module with Python source")
    # The code of a frozen module, such as posixpath, does not name its file.
    codes = _sources.codes_in(versions[0].file) or _sources.codes_in(f"<frozen {label}>")
    # Functions from before a reload may still be alive. The text must fit those that the module has now.
    current = [code for code in codes if any(code is each for each in codes_named(code.co_qualname, vars(module)))]
    for source in versions:
        if all(map(source.is_origin_of, current)):
            return Wanted(source, list(filter(source.is_origin_of, codes)), vars(module), whole_file=True)
    raise ValueError(f"cannot trace the module {label}: its source has changed since it was loaded")


def codes_named(qualified_name: str, namespace: Mapping[str, Any]) -> list[CodeType]:
    """The code that a name such as `Model.fit` stands for now, found without running any property."""
    first, *attributes = qualified_name.split(".")
    target = namespace.get(first)
    for attribute in attributes:
        target = inspect.getattr_static(target, attribute, None)
    return [function.__code__ for function in functions_of(target)]


def _look_up(node: ast.expr, namespace: Mapping[str, Any]) -> object:
    """What a dotted name stands for, found without running anything. An instance yet to be made is its class."""
    if isinstance(node, ast.Name):
        return namespace.get(node.id)
    if isinstance(node, ast.Attribute) and (owner := _look_up(node.value, namespace)) is not None:
        return inspect.getattr_static(owner, node.attr, None)
    if isinstance(node, ast.Call) and isinstance(made := _look_up(node.func, namespace), type):
        return made
    return None


def called_by_name(tree: ast.Module, namespace: Mapping[str, Any], note: Callable[[str], None]) -> list[Wanted]:
    wanted = []
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        functions = functions_of(_look_up(call.func, namespace))
        wanted += (found := _of_functions(functions))
        if functions and not found:
            note(f"{ast.unparse(call.func)} was not traced: its source is missing, or has changed since it ran.")
    return wanted
