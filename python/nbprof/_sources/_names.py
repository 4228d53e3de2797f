"""What a name given to -f or -m stands for, found without importing anything or running a property."""

import ast
import builtins
import contextlib
import importlib.machinery
import importlib.util
import inspect
import re
import sys
import types
from collections import ChainMap
from collections.abc import Mapping
from types import MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

from nbprof._sources._callables import is_a, variables

_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:lazy[ \t]+)?"
    r"(from\s+[\w.]+\s+import\s*\([^)]*\)|(?:from\s+[\w.]+\s+)?import\s(?:\\\n|[^\n;#])*)",
    re.MULTILINE,
)


class Missing(NamedTuple):
    """`owner` has no `name` yet. Without an owner, it is the first name that is not defined."""

    name: str
    owner: object = None
    is_computed: bool = False
    """A property or a `__getattr__` might give it."""
    is_lazy: bool = False
    """A `lazy import` has promised it. The program's first use of it imports it."""


def _unless_lazy(name: str, found: object) -> object:
    is_lazy = type(found) is getattr(types, "LazyImportType", None)
    return Missing(name, is_computed=True, is_lazy=True) if is_lazy else found


def _attribute(owner: object, name: str) -> object:
    if is_a(owner, ModuleType):
        names = variables(owner)
        if name in names:
            return _unless_lazy(name, names[name])
        is_computed = "__getattr__" in names or type(owner) is not ModuleType
        return sys.modules.get(f"{names.get('__name__')}.{name}", Missing(name, owner, is_computed))
    found = inspect.getattr_static(owner, name, Missing)
    if is_a(found, MemberDescriptorType) and not is_a(owner, type):
        return variables(owner).get(name, Missing(name, owner))
    if type(found).__name__ == "_tuplegetter" and is_a(owner, tuple):
        return found.__get__(owner)
    if found is not Missing:
        return found
    children = variables(owner).get("_modules")  # where a torch module's __getattr__ looks
    if is_a(children, dict) and name in children:
        return children[name]
    return Missing(name, owner, hasattr(type(owner), "__getattr__"))


def look_up(node: ast.expr, namespace: Mapping[str, Any], *, may_run: bool = False) -> object:
    """The object, or a `Missing`. With `may_run`, the calls and subscripts that are written out are evaluated."""
    if isinstance(node, ast.Name):
        names = ChainMap(namespace, vars(builtins))  # type: ignore[arg-type]
        return _unless_lazy(node.id, names.get(node.id, Missing(node.id)))
    if isinstance(node, ast.Attribute | ast.Subscript):
        owner = look_up(node.value, namespace, may_run=may_run)
        if is_a(owner, Missing):
            return owner
        if isinstance(node, ast.Attribute):
            found = _attribute(owner, node.attr)
            return Missing(node.attr, owner, True) if is_a(found, Missing) and _is_property(owner) else found
        if type(owner) in (dict, list, tuple) and isinstance(node.slice, ast.Constant):
            with contextlib.suppress(LookupError, TypeError):
                return owner[node.slice.value]  # type: ignore[index]
            return Missing(repr(node.slice.value), owner)
        if _is_property(owner):
            return Missing(ast.unparse(node.slice), owner, True)
    if not may_run:
        return Missing(ast.unparse(node), is_computed=True)
    try:
        return eval(compile(ast.Expression(node), "<-f>", "eval"), {}, namespace)
    except NameError as error:
        return Missing(error.name or "")


def _is_property(target: object) -> bool:
    return hasattr(type(target), "__get__") and not callable(target)


def dotted(node: ast.expr) -> list[str]:
    """The parts of `a.b.c`. Empty for any other expression."""
    if isinstance(node, ast.Attribute) and (before := dotted(node.value)):
        return [*before, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def in_modules(parts: list[str]) -> object:
    """What a full name such as `package.module.function` stands for among the modules that are loaded."""
    for end in range(len(parts), 0, -1):
        if (found := sys.modules.get(".".join(parts[:end]))) is not None:
            for name in parts[end:]:
                found = found if is_a(found, Missing) else _attribute(found, name)  # type: ignore[assignment]
            return found
    return Missing(parts[0])


def is_importable(missing: Missing) -> bool:
    """Asks the finders, which load nothing."""
    with contextlib.suppress(ImportError, ValueError):
        if missing.owner is None:
            return importlib.util.find_spec(missing.name) is not None
        if is_a(missing.owner, ModuleType) and (path := variables(missing.owner).get("__path__")):
            return importlib.machinery.PathFinder.find_spec(missing.name, list(path)) is not None
    return False


class Bindings:
    """The names that a cell or a script seems to bind. It goes by the text, since a cell need not be Python."""

    def __init__(self, text: str) -> None:
        self._text = re.sub(r"^[ \t]*(%%?(line_)?profile\b|#).*", "", text, flags=re.MULTILINE)
        self.imports: dict[str, list[str]] = {}
        """The full name of what each name is imported as."""
        for statement in _IMPORT.findall(self._text):
            with contextlib.suppress(SyntaxError, ValueError):
                self._read(ast.parse(statement).body[0])

    def _read(self, statement: ast.stmt) -> None:
        for alias in getattr(statement, "names", ()):
            parts = alias.name.split(".")
            if isinstance(statement, ast.ImportFrom):
                self.imports[alias.asname or alias.name] = [*(statement.module or "").split("."), *parts]
            else:
                self.imports[alias.asname or parts[0]] = parts if alias.asname else parts[:1]

    def _has(self, pattern: str, name: str) -> bool:
        return re.search(pattern.replace("NAME", re.escape(name)), self._text, re.MULTILINE) is not None

    def defines(self, name: str, *, at_top: bool) -> bool:
        indent = "" if at_top else r"[ \t]*"
        return self._has(rf"^{indent}(async\s+def|def|class)\s+NAME\b", name)

    def assigns(self, name: str) -> bool:
        """As a variable or as an attribute."""
        target = r"(^|[;:])[\w \t,.*(\[]*?(?<!\w\()\bNAME\b[\w \t,.*)\]]*(:[^=\n]*)?=(?!=)"
        return self._has(rf"{target}|\bNAME\s*:=|\b(as|for)\s+NAME\b", name)

    def may_import(self, name: str) -> bool:
        """By a statement, or by a string that it gives to importlib."""
        return bool({name, "*"} & self.imports.keys()) or self._has(r"""\bimport\s.*\bNAME\b|["']NAME["'.]""", name)
