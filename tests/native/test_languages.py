"""The names of what real compilers and libraries ran. tests/unit/native has more symbols."""

import subprocess
import sys
import sysconfig

from support.native import NATIVE, cpu_by_name, hottest_stack, stacks
from support.shell import function

CPP = """
#include <stdexcept>
namespace physics {
template <typename T> struct Grid {
    __attribute__((noinline)) void relax(int turns) { for (volatile int at = 0; at < turns; at = at + 1) {} }
};
__attribute__((noinline)) void fail() { throw std::runtime_error("on purpose"); }
}
extern "C" int run(int throws) {
    physics::Grid<double>().relax(100000000);
    int caught = 0;
    while (throws--) try { physics::fail(); } catch (const std::runtime_error &) { caught++; }
    return caught;
}
"""

CYTHON = """
cdef extern from *:
    '''__attribute__((noinline)) static void spin(void) { for (volatile int at = 0; at < 100000000; at++); }'''
    void spin()

cdef int inner_loop():
    spin()
    return 1

cdef class Model:
    def fit(self):
        return inner_loop()
"""


def test_cpp_is_demangled_and_its_exceptions_still_work(native, build, tmp_path):
    (tmp_path / "grid.cpp").write_text(CPP)
    path = build("libgrid.so", source=tmp_path / "grid.cpp", compiler="c++")
    profile = native.profile(NATIVE, f"caught = ctypes.CDLL({path!r}).run(50_000)")
    assert native.value("caught") == 50_000
    assert any(stack.endswith(";run;physics::Grid<double>::relax") for stack in stacks(profile))


def test_cython_functions_have_their_python_names(native, build, tmp_path):
    (tmp_path / "fitting.pyx").write_text(CYTHON)
    subprocess.run([sys.executable, "-m", "cython", tmp_path / "fitting.pyx"], check=True)
    path = build("fitting.so", "-O0", f"-I{sysconfig.get_path('include')}", source=tmp_path / "fitting.c")
    native.run(
        f"import importlib.util\nspec = importlib.util.spec_from_file_location('fitting', {path!r})\n"
        "fitting = importlib.util.module_from_spec(spec)\nspec.loader.exec_module(fitting)"
    )
    assert hottest_stack(native.profile(NATIVE, "fitting.Model().fit()")).endswith(";Model.fit;inner_loop;spin")


def test_numba_functions_are_named_whenever_they_were_compiled(kernel):
    define = "@numba.njit\ndef {}(n):\n    total = 0.0\n    for k in range(n):\n        total += math.sin(k)\n    return total\n"
    kernel.run(f"import math, nbprof, numba\n{define.format('earlier')}earlier(1)")
    kernel.run(f"{NATIVE}\nearlier(10_000_000)\n{define.format('later')}later(10_000_000)")
    rows = {row["name"]: row for row in kernel.evaluate("nbprof.last().functions") if row["calls"] is None}
    assert rows["earlier"]["file"] == rows["later"]["file"] == "<numba>"
    # Unwinding goes through generated code.
    assert rows["earlier (wrapper)"]["total_ns"] >= rows["earlier"]["total_ns"] > rows["sin"]["total_ns"] / 10


def test_a_polars_query_names_what_its_pool_ran(kernel):
    kernel.run("import nbprof, polars as pl\nframe = pl.select(n=pl.int_range(3_000_000).hash(), eager=True)")
    kernel.run(f"{NATIVE}\nfor _ in range(3): frame.sort('n')")
    rows = [row for row in kernel.evaluate("nbprof.last().functions") if "polars" in (row["file"] or "")]
    top = max(rows, key=lambda row: row["cpu_ns"] or 0)
    assert "::" in top["name"] and "sort" in top["name"]
    assert not [row["name"] for row in rows if row["name"].startswith(("_R", "_Z"))]


def test_the_unwinders_own_memory_is_not_the_cells(kernel):
    kernel.run("import nbprof, polars as pl\nnumbers = pl.int_range(1000, eager=True)")
    kernel.run(f"{NATIVE} --memory\nfor _ in range(100_000): numbers.sum()")
    assert any(
        row["name"].startswith("polars") and "::" in row["name"] for row in kernel.evaluate("nbprof.last().functions")
    )
    assert (
        kernel.evaluate("nbprof.last().memory.peak_bytes") < 2_000_000
    )  # the symbols of polars take several times that


def test_an_operator_shows_what_it_ran(native):
    native.run("import numpy as np\nmatrix = np.ones((700, 700))")
    profile = native.profile(f"{NATIVE}\n%%line_profile -q", "for _ in range(10):\n    matrix @ matrix")
    [(name, _)] = [each for each in cpu_by_name(profile).most_common() if "gemm" in each[0] or "blas" in each[0]][:1]
    assert function(profile, name).calls is None
    assert {row["line"] for row in profile._data.rows("native_lines") if row["name"] == name} >= {4}
