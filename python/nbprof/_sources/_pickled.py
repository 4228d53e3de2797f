"""Finds where the code that cloudpickle carried to a worker was defined. The copy has lost its file name."""

import gc
import sys
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType

from nbprof._core.workers import Watch
from nbprof._sources import _callables, _origins, _sampled, _sources


def _compare(watch: Watch, candidates: Iterable[object]) -> None:
    """With the functions of own code among `candidates`, those of the latest cell first."""
    names = watch.pickled_names()
    by_file: dict[str, list[CodeType]] = {}
    for each in candidates:
        if type(each) is FunctionType:
            by_file.setdefault(each.__code__.co_filename, []).append(each.__code__)
    own = filter(_origins.is_own_file, by_file)
    nested = (code for file in own for outer in by_file[file] for code in _sources.nested_codes(outer))
    named = [code for code in nested if code.co_qualname in names]
    cells = {file: _sampled.cell_number(file) or 0 for file in {code.co_filename for code in named}}
    for code in sorted(named, key=lambda code: -cells[code.co_filename]):
        watch.recognise(code)


def _reached_by(names: set[str]) -> list[object]:
    """The functions behind the variables that these qualified names begin with."""
    namespace = _callables.variables(sys.modules["__main__"])
    variables = (namespace.get(name.partition(".")[0]) for name in names)
    return [function for each in variables if callable(each) for function in _callables.functions_of(each)]


def _is_a_librarys(name: str) -> bool:
    """cloudpickle also carries the closures of libraries. Their outermost name is in an installed module."""
    first, is_nested, _ = name.partition(".<locals>.")
    first = first.partition(".")[0]
    modules = [
        (key, each) for key, each in list(sys.modules.items()) if is_nested and _callables.is_a(each, ModuleType)
    ]
    holders = [key for key, module in modules if first in _callables.variables(module)]
    return bool(holders) and not any(map(_origins.is_own_module, holders))


def find_files(watch: Watch, *, searches_heap: bool = True) -> None:
    """Gives each copy the file of its original. The whole heap is searched last, because that can take a second."""
    if names := watch.pickled_names():
        _compare(watch, _reached_by(names))
    if searches_heap and not all(map(_is_a_librarys, watch.pickled_names())):
        _compare(watch, gc.get_objects())
