"""The libraries other than torch, each of which reaches the driver in its own way."""

import subprocess
import sys

import pytest
from measuring import Work, line

import nbprof


def test_cupy(library, assert_measured):
    cupy = library("cupy")
    matrix = cupy.ones((8192, 8192), "float32")
    assert_measured(Work(lambda: cupy.tanh(matrix @ matrix), lambda _: cupy.cuda.Device().synchronize()))


def test_jax(jax_work, assert_measured):
    assert_measured(jax_work)


def test_jax_first_use_in_a_profile(jax):
    """JAX loads the driver only then."""
    with nbprof.line_profile(quiet=True) as profile:
        jax.numpy.arange(16).sum().block_until_ready()
    assert line(profile, "jax.numpy.arange").device_ns, profile.notes


def test_jax_graph(jax, assert_measured):
    """XLA makes a CUDA graph of five or more kernels in a row."""

    @jax.jit
    def network(x):
        for _ in range(6):
            x = jax.numpy.tanh(x @ x)
        return x

    matrix = jax.numpy.ones((4096, 4096))
    assert_measured(Work(lambda: network(matrix), jax.block_until_ready))


def test_triton(triton_work, assert_measured):
    assert_measured(triton_work)


def test_numba(library, assert_measured):
    library("numba_cuda")
    import numpy

    numpy.row_stack = numpy.vstack  # numba-cuda 0.30 needs it, and NumPy 2.5 has dropped it.
    from numba import cuda

    @cuda.jit
    def decay(values, rounds):
        at = cuda.grid(1)
        value = values[at]
        for _ in range(rounds):
            value = value * 0.999 + 0.5
        values[at] = value

    values = cuda.to_device(numpy.zeros(1 << 22))
    assert_measured(Work(lambda: decay[len(values) // 256, 256](values, 20_000), lambda _: cuda.synchronize()))


RAPIDS = {
    "cudf": """import cudf.pandas; cudf.pandas.install()
import nbprof, pandas
frame = pandas.DataFrame({"a": [1, 2]})
with nbprof.profile(quiet=True) as profile:
    frame.sum(), frame.to_html()
expected = {"DataFrame.sum": (1, 0), "DataFrame.to_html": (0, 1)}""",
    "cuml": """import cuml.accel; cuml.accel.install()
import nbprof, numpy, sklearn.linear_model
x = numpy.random.rand(100, 3)
with nbprof.profile(quiet=True) as profile:
    for positive in (False, True):
        sklearn.linear_model.Ridge(positive=positive).fit(x, x[:, 0])
expected = {"Ridge.fit": (1, 1)}""",
}


@pytest.mark.parametrize("package", RAPIDS)
def test_rapids(library, package):
    library(package)
    check = """
found = {row.name: (row.accelerated_calls, row.fallback_calls) for row in profile.dispatches}
assert expected.items() <= found.items(), found
assert all(row.reasons for row in profile.dispatches if row.fallback_calls) and profile.device_ops"""
    subprocess.run([sys.executable, "-c", RAPIDS[package] + check], check=True)
