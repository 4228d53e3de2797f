"""Finds where the code that cloudpickle carried to a worker was defined. The copy has lost its file name."""

import gc
from types import CodeType, FunctionType

from nbprof._core.workers import Watch
from nbprof._sources import _origins, _sampled, _sources


def find_files(watch: Watch) -> None:
    """Compares the copies with the living functions of own code, those of the latest cell first."""
    if not (names := watch.pickled_names()):
        return
    by_file: dict[str, list[CodeType]] = {}
    for each in gc.get_objects():
        if type(each) is FunctionType:
            by_file.setdefault(each.__code__.co_filename, []).append(each.__code__)
    own = filter(_origins.is_own_file, by_file)
    nested = (code for file in own for outer in by_file[file] for code in _sources.nested_codes(outer))
    named = [code for code in nested if code.co_qualname in names]
    cells = {file: _sampled.cell_number(file) or 0 for file in {code.co_filename for code in named}}
    for code in sorted(named, key=lambda code: -cells[code.co_filename]):
        watch.recognise(code)
