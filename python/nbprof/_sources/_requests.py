"""What -f, -m and a profiled statement ask to have traced: at once, or when the program gets to it."""

import ast
import inspect
import sys
from collections.abc import Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from nbprof._sources import _callables, _names, _origins
from nbprof._sources._callables import is_a
from nbprof._sources._names import Bindings, Missing


def _label(target: Any) -> str:
    if is_a(target, ModuleType):
        return str(_callables.variables(target).get("__name__"))
    if issubclass(type(target), type | FunctionType | BuiltinFunctionType):
        return str(target.__qualname__)
    return f"<{type(target).__qualname__} object>"


def _is_lazy(found: object) -> bool:
    return is_a(found, Missing) and found.is_lazy


class Request:
    """One name or object that was given to -f or, with `is_module`, to -m."""

    def __init__(self, given: object, is_module: bool, namespace: Mapping[str, Any], text: Bindings) -> None:
        """Raises ValueError."""
        self.is_module = is_module
        self.is_met = False
        self._namespace = namespace
        self._known: set[tuple[int, int]] = set()  # not the objects, which must not be kept alive
        self._full_name: list[str] = []
        self._is_computed = False
        if not isinstance(given, str):
            self.label = _label(given)
            self.targets, self.waits, self.is_plausible = [given], False, True
            return
        self.label = given
        try:
            self._node = ast.parse(given.strip(), mode="eval").body
            self._begin(text)
        except Exception as error:
            raise self.refusal(str(error)) from None

    def _begin(self, text: Bindings) -> None:
        parts = _names.dotted(self._node)
        first = next((node.id for node in ast.walk(self._node) if isinstance(node, ast.Name)), "")
        is_variable = first in self._namespace and not self.is_module
        if parts and (first in text.imports or not is_variable):
            self._full_name = [*text.imports.get(first, [first]), *parts[1:]]
        found = self._look_up(may_run=True)
        self.targets = self._news(found)
        missing = [each for each in found if is_a(each, Missing)]
        is_unimported = first in text.imports and is_a(found[-1], Missing)
        self.waits = not self.targets or is_unimported or text.assigns(first)
        self._is_computed = not self.targets and any(each.is_computed for each in missing)
        self.is_plausible = (
            bool(self.targets)
            or self._is_computed
            or text.assigns(first)
            or any(self._may_appear(each, text) for each in missing)
        )
        self._reason = next((f"there is no {each.name!r} in it" for each in missing if each.owner is not None), None)
        self._reason = self._reason or f"name {first!r} is not defined, and no module has that name"

    def _may_appear(self, missing: Missing, text: Bindings) -> bool:
        if missing.owner is None:
            is_loaded = bool(self._full_name) and self._full_name[0] in sys.modules
            return not is_loaded and (text.may_import(missing.name) or _names.is_importable(missing))
        return text.assigns(missing.name) or _names.is_importable(missing)

    def _look_up(self, *, may_run: bool) -> list[object]:
        """In the namespace, and then among the loaded modules."""
        found = [_names.look_up(self._node, self._namespace, may_run=may_run)]
        if self._full_name:
            found.append(_names.in_modules(self._full_name))
        if self.is_module and any(is_a(each, ModuleType) for each in found):
            return [each for each in found if is_a(each, ModuleType)]
        if self.is_module and self._full_name and is_a(found[-1], Missing) and not _is_lazy(found[0]):
            return found[-1:]  # a variable that has the name of a module yet to be imported
        return found

    def _news(self, found: list[object]) -> list[object]:
        news = {(id(each), id(type(each))): each for each in found if not is_a(each, Missing)}
        known, self._known = self._known, set(news)
        return [each for key, each in news.items() if key not in known]

    def new_targets(self) -> list[object]:
        """What the name has come to stand for since this was last asked."""
        return self._news(self._look_up(may_run=False))

    def current_targets(self) -> list[object]:
        return [each for each in self._look_up(may_run=False) if not is_a(each, Missing)]

    def names(self, code: CodeType, module: object) -> bool:
        """Whether it means `code`, of the module of that name, though no variable may lead there yet."""
        full_name = ".".join(self._full_name)
        if self.is_module:
            return module == full_name
        if self._is_computed and isinstance(self._node, ast.Attribute) and code.co_name == self._node.attr:
            package = self._full_name[0] if self._full_name else ""
            return str(module).startswith(package) and not _origins.is_machinery(code.co_filename)
        is_function = bool(code.co_flags & inspect.CO_OPTIMIZED)
        return is_function and f"{module}.{code.co_qualname}.".startswith(f"{full_name}.") and module != full_name

    def refusal(self, reason: str | None = None) -> ValueError:
        kind = "module" if self.is_module else "function"
        return ValueError(f"cannot trace the {kind} {self.label}: {reason or self._reason}")


def read(functions: list[object], modules: list[object], namespace: Mapping[str, Any], text: str) -> list[Request]:
    """Leaves out the functions that `text` defines, which are traced anyway. Raises ValueError."""
    if not (functions or modules):
        return []
    bindings, requests = Bindings(text), []
    for given in functions:
        first = given.partition(".")[0] if isinstance(given, str) else None
        if first is None or not bindings.defines(first, at_top=True):
            request = Request(given, False, namespace, bindings)
            # A method of the cell is only a namesake of whatever else has its name.
            if request.is_plausible or not (first and bindings.defines(first, at_top=False)):
                requests.append(request)
    return requests + [Request(given, True, namespace, bindings) for given in modules]


def _callee(node: ast.expr, namespace: Mapping[str, Any]) -> object:
    """An instance that is yet to be made stands for its class."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Call):
        made = _callee(node.value.func, namespace)
        return _names.look_up(ast.Attribute(ast.Name("_"), node.attr), {"_": made}) if is_a(made, type) else None
    found = _names.look_up(node, namespace)
    return None if is_a(found, Missing) else found


def called_lazily(tree: ast.Module, namespace: Mapping[str, Any]) -> list[object]:
    """The names that a statement calls, and that a `lazy import` has yet to load."""
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [ast.unparse(node) for node in calls if _is_lazy(_names.look_up(node, namespace))]


def called_by_name(tree: ast.Module, namespace: Mapping[str, Any]) -> list[tuple[str, object]]:
    """What a statement calls, each as it is written and as an object."""
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [(ast.unparse(node), _callee(node, namespace)) for node in calls]
