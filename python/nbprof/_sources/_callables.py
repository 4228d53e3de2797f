"""Finds the Python functions behind an object, without running any of its code."""

import functools
import inspect
from collections.abc import Iterator, Mapping
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, TypeGuard, TypeVar

from nbprof._sources import _origins

_MOST_WRAPPERS = 20
_Kind = TypeVar("_Kind")

# The modules of the objects that stand for a function which runs compiled.
COMPILERS = ("numba", "jax", "jaxlib", "triton", "tensorflow", "cupyx.jit", "warp", "taichi", "mlx", "torch.jit")


def is_a(target: object, kind: type[_Kind]) -> TypeGuard[_Kind]:
    """`isinstance` would ask the object for its `__class__`, which wakes a proxy or a lazy module."""
    return issubclass(type(target), kind)


def variables(target: object) -> dict[str, Any]:
    """As `vars`, with slots, and empty where there are none."""
    if is_a(target, ModuleType):
        return ModuleType.__getattribute__(target, "__dict__")  # type: ignore[no-any-return]
    found: dict[str, Any] = {}
    for base in type(target).__mro__:
        for name, slot in vars(base).copy().items() if "__slots__" in vars(base) else ():
            try:
                found |= {name: slot.__get__(target)} if is_a(slot, MemberDescriptorType) else {}
            except AttributeError:
                continue
    getters = (vars(base).get("__dict__") for base in type(target).__mro__)
    getter = next((each for each in getters if type(each) in (GetSetDescriptorType, MemberDescriptorType)), None)
    return found | dict(getter.__get__(target)) if getter else found


def compiler_of(target: object) -> str | None:
    """The library that runs `target` compiled, such as "numba"."""
    module = f"{type(target).__module__}."
    return next((name for name in COMPILERS if module.startswith(f"{name}.")), None) if callable(target) else None


def _members(owner: type) -> list[object]:
    """With those that it inherits, but not from another library: a model is not all of torch's Module."""
    package = owner.__module__.partition(".")[0]
    members: dict[str, object] = {}
    for base in reversed(owner.__mro__):
        if base.__module__.partition(".")[0] == package or _origins.is_own_module(base.__module__):
            members |= vars(base)
    return [each for each in members.values() if hasattr(type(each), "__get__") or _wrapped_by(each)]


def _wrapped_by(target: object) -> list[object]:
    wrapped = inspect.getattr_static(target, "__wrapped__", None)
    return [wrapped] if callable(wrapped) else []


def _is_decorator_instance(target: object) -> bool:
    """An object that holds a function as a decorator would, and not as a model holds its activation."""
    return (callable(target) or hasattr(type(target), "__get__")) and not (
        is_a(target, type) or hasattr(type(target), "forward")
    )


def _held_by(target: object) -> Iterator[object]:
    """A decorator that does not use functools.wraps keeps what it decorates in a closure, or in an attribute."""
    held = [] if is_a(target, FunctionType) else list(variables(target).values())
    if is_a(target, FunctionType):
        for name, cell in zip(target.__code__.co_freevars, target.__closure__ or (), strict=True):
            try:
                held += [cell.cell_contents] if name != "__class__" else []
            except ValueError:
                continue
    for each in held:
        is_own = callable(each) and _origins.is_own_module((each if is_a(each, type) else type(each)).__module__)
        if is_a(each, FunctionType) or _wrapped_by(each) or (is_own and not hasattr(type(each), "forward")):
            yield each


def _inside(target: object, depth: int) -> list[object]:
    if is_a(target, FunctionType):
        if "dispatch" in vars(target) and isinstance(registry := vars(target).get("registry"), Mapping):
            return list(registry.values())  # of functools.singledispatch
        return _wrapped_by(target) or list(_held_by(target))
    if wrapped := _wrapped_by(target):
        return wrapped
    kind: Any = type(target)
    found: Any = target
    if issubclass(kind, MethodType | staticmethod | classmethod):
        return [found.__func__]
    if issubclass(kind, functools.partial | functools.partialmethod | functools.cached_property):
        return [found.func]
    if issubclass(kind, functools.singledispatchmethod):
        return [found.dispatcher]
    if issubclass(kind, property):
        return [found.fget, found.fset, found.fdel]
    if is_a(target, type):
        return _members(target)
    if compiler_of(target):
        return [each for each in variables(target).values() if is_a(each, FunctionType)]
    if _is_decorator_instance(target):
        return [inspect.getattr_static(kind, "__call__", None), *_held_by(target)]
    # A torch module's __call__ is only the way to its `forward`.
    return [kind.forward] if callable(target) and depth < 2 else []


def functions_of(target: object) -> dict[FunctionType, str | None]:
    """The functions behind a function, method, property, class or callable object, each with its compiler, if any."""
    found: dict[FunctionType, str | None] = {}
    visited: dict[int, object] = {}

    def visit(target: object, depth: int, compiler: str | None) -> None:
        if target is None or depth > _MOST_WRAPPERS or id(target) in visited:
            return
        visited[id(target)] = target
        if is_a(target, FunctionType) and not _wrapped_by(target):
            found[target] = compiler
        for each in _inside(target, depth):
            visit(each, depth + 1, compiler or compiler_of(target))

    visit(target, 0, None)
    return found


def defined_in(namespace: Mapping[str, Any], files: tuple[str, ...]) -> list[FunctionType]:
    """The functions from these files that a module's names lead to."""
    name = namespace.get("__name__")
    values = [each for each in list(namespace.values()) if callable(each)]
    found = (functions_of(each) for each in values if not is_a(each, type) or each.__module__ == name)
    return [function for group in found for function in group if function.__code__.co_filename in files]
