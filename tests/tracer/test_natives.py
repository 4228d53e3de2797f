"""Callables that are not written in Python have rows, under names that say which they are."""

import sys

import pytest

from support.shell import calls

needs_monitoring = pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 reports built-in functions only")


@needs_monitoring
def test_numba_functions(shell):
    pytest.importorskip("numba", reason="only the main environment has numba")
    shell.run("""
import numba, numpy as np
@numba.njit
def twice(x): return 2 * x
@numba.vectorize
def half(x): return x / 2
twice(1), half(np.ones(2))
""")
    counts = calls(shell.profile("%%profile -q", "for n in range(7): twice(n), half(np.ones(2))"))
    assert [count for name, count in counts.items() if "twice" in name or "half" in name] == [7, 7]


@needs_monitoring
def test_foreign_functions_and_ufuncs_of_other_libraries(shell):
    shell.run("""
import ctypes, numpy as np
libc = ctypes.CDLL(None)
pointer, plus = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("abs", libc)), np.frompyfunc(abs, 1, 1)
libc.abs
""")
    counts = calls(shell.profile("%%profile -q", "libc.abs(-1), pointer(-1), pointer(-2), plus(1)"))
    del counts["<cell>"]
    assert counts == {
        "ctypes.abs": 1,
        "ctypes.CFUNCTYPE.<locals>.CFunctionType.__call__": 2,
        "abs (vectorized) (numpy.ufunc)": 1,
    }


@needs_monitoring
def test_a_property_is_not_run_for_a_name(shell):
    body = """
        import ctypes
        asked = []
        class Named(ctypes.CDLL(None)._FuncPtr):
            _flags_, _restype_ = ctypes._FUNCFLAG_CDECL, ctypes.c_int
            __name__ = property(asked.append)
        Named(("abs", ctypes.CDLL(None)))(-1)
    """
    assert calls(shell.profile("%%profile -q", body))["__main__.Named.__call__"] == 1
    assert shell.names["asked"] == []


@needs_monitoring
def test_pybind11_methods_are_named_with_their_class(shell):
    shell.run("from matplotlib import ft2font, font_manager\nfont = ft2font.FT2Font(font_manager.findfont('serif'))")
    counts = calls(shell.profile("%%profile -q", "font.clear(), font.clear()"))
    assert counts["matplotlib.ft2font.FT2Font.clear"] == 2


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="later Pythons report these calls")
def test_a_note_says_that_numba_has_no_rows(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", type(sys)("numba"))
    assert any("numba" in note for note in shell.profile("%%profile -q", "pass").notes)
