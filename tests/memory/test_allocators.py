"""Each way to get memory, on cells whose answer is known: the peak, the sum and the rest of the last line."""

import os
import sys

import pytest

from memory.sizes import MB, about, sizes
from support.shell import IS_FREE_THREADED

NUMPY = "import numpy as np"
LIBC = """import ctypes
from ctypes import c_int, c_size_t as size, c_void_p as pointer
libc = ctypes.CDLL(None)
for name, kinds in dict(
    malloc=[size], aligned_alloc=[size, size], realloc=[pointer, size], free=[pointer], munmap=[pointer, size],
    mmap=[pointer, size, c_int, c_int, c_int, size],
).items():
    getattr(libc, name).argtypes, getattr(libc, name).restype = kinds, pointer
"""
MMAP = "import mmap, tempfile"
ANSWERS = {
    "touched": (NUMPY, "x = np.ones(2_500_000)", 20, 20, 20),
    "untouched": (NUMPY, "x = np.zeros(2_500_000)", 20, 20, 20),
    "temporary": (NUMPY, "x = np.ones(2_500_000).sum()", 20, 20, 0),
    "passes": (NUMPY, "for _ in range(30):\n    np.ones(500_000).sum()", 4, 120, 0),
    "replaced": (NUMPY, "for _ in range(5):\n    x = np.ones(500_000)", 8, 20, 4),
    "shrunk": (NUMPY, "x = np.ones(2_500_000); x.resize(500_000, refcheck=False)", 20, 20, 4),
    "grown": ("", "x = bytearray(10**7); x += bytes(10**7)", 30, 30, 20),
    "grown from before": ("x, y = bytearray(10**7), bytes(5 * 10**6)", "x += y", 5, 5, 5),
    "small objects": ("x, y = [None] * 200_000, [None] * 200_000", "x[:] = (bytes(67) for _ in y)", 23.2, 23.2, 20),
    "objects in holes": (
        "y = [bytes(67) for _ in range(220_000)][::50]; nones = [None] * 200_000",
        "x = [bytes(67) for _ in nones]",
        *(21.6,) * 3,
    ),
    "objects from malloc": ("", "x = [bytes(1967) for _ in range(10_000)]", 20, 20, 20),
    "lines in turn": (
        "x, y = [None] * 100_000, [None] * 100_000; numbers = list(range(100_000))",
        "for n in numbers:\n    y[n] = bytes(31)\n    x[n] = bytes(415)",
        *(44.8,) * 3,
    ),
    "calls": ("import itertools\ndef f(): pass", "for _ in itertools.repeat(0, 50_000):\n    f()", 0, 0, 0),
    "pool of threads": (
        NUMPY + "\nfrom concurrent.futures import ThreadPoolExecutor",
        "with ThreadPoolExecutor(4) as y:\n    x = list(y.map(np.ones, [500_000] * 5))",
        *(20,) * 3,
    ),
    "malloc": (LIBC, "x = libc.malloc(20_000_000); libc.free(libc.aligned_alloc(64, 8_000_000))", 28, 28, 20),
    "failed resize": (LIBC, "x = libc.malloc(20_000_000); assert not libc.realloc(x, 2**62)", 20, 20, 20),
    "mapping": (MMAP, "x = mmap.mmap(-1, 20_000_000)", 20, 20, 20),
    "resized mapping": (MMAP, "x = mmap.mmap(-1, 10**7, mmap.MAP_PRIVATE); x.resize(3 * 10**7); x.close()", 30, 30, 0),
    "mapping from before": (MMAP + "\nx = mmap.mmap(-1, 10**7, mmap.MAP_PRIVATE)", "x.resize(3 * 10**7)", 20, 20, 20),
    "mapping with a hole": (LIBC, "x = libc.mmap(0, 3 << 23, 3, 0x22, -1, 0); libc.munmap(x + 4096, 1 << 23)", 25.2, 25.2, 16.8),
    "reserved addresses": (LIBC, "libc.munmap(libc.mmap(0, 1 << 30, 0, 0x22, -1, 0), 1 << 30);", 0, 0, 0),
    "mapped file": (MMAP + "\ny = tempfile.TemporaryFile(); y.truncate(10**8)", "x = mmap.mmap(y.fileno(), 0); y.close()", 0, 0, 0),
    "thread": (NUMPY, "x = threading.Thread(target=np.ones, args=[2_500_000]); x.start(); x.join()", 20, 20, 0),
    "torch": ("import torch; torch.ones(9).sum()", "x = torch.ones(5_000_000); len(torch.empty(10**6))", 24, 24, 20),
    "pyarrow": ("import pyarrow as pa; pa.repeat(1.5, 2_500_000)", "x = pa.repeat(1.5, 2_500_000)", 20, 20, 20),
    "pyarrow, freed": ("import pyarrow as pa; pa.repeat(1.5, 9)", "len(pa.repeat(1.5, 2_500_000))", 20, 20, 0),
    "pyarrow's jemalloc": (
        "import pyarrow as pa; y = pa.jemalloc_memory_pool()",
        "x = pa.allocate_buffer(0, y, resizable=True); x.resize(10**7); x.resize(2 * 10**7); len(pa.allocate_buffer(10**7, y))",
        *(30, 30, 20),
    ),
    "polars": ("import polars as pl; pl.int_range(9, eager=True)", "x = pl.int_range(2_500_000, eager=True)", 20, 20, 20),
    "polars, in passes": (
        "import polars as pl; y = pl.int_range(1_000_000, eager=True); y * 2",
        "for _ in range(5):\n    len(y * 2)",
        *(8, 40, 0),
    ),
}  # fmt: skip
if IS_FREE_THREADED:
    # Each object is 16 bytes larger. A list that grows gets a new array each time, about nine times its last in all.
    # The allocator does not tell the size of a block from before the profile.
    for name, answer in {
        "grown from before": (15, 15, 15),
        "small objects": (26.4, 39.4, 23.2),
        "objects in holes": (24.8, 37.8, 24.8),
        "objects from malloc": (20.2, 20.9, 20.2),
        "lines in turn": (46.4, 46.4, 46.4),
    }.items():
        ANSWERS[name] = (*ANSWERS[name][:2], *answer)
    # Each thread takes some 200 kB for its own copies of bytecode and reference counts.
    setup, cell, *_ = ANSWERS["pool of threads"]
    ANSWERS["pool of threads"] = (setup, cell.replace("500_000", "2_500_000"), 100, 100, 100)


@pytest.mark.parametrize("name", ANSWERS)
def test_known_answer(shell, name):
    setup, cell, *answer = ANSWERS[name]
    if name == "failed resize" and "NBPROF_SANITIZED" in os.environ:
        pytest.skip("the sanitizer reports a failed allocation")
    for library in {"torch", "pyarrow", "polars"} & set(setup.replace(";", " ").split()):
        pytest.importorskip(library)
    shell.run(f"{setup}\npass")
    profile = shell.profile("%%line_profile --memory", cell)
    assert sizes(profile.lines[-1]) == about(*answer), profile.notes


EARLIER = {
    "malloc": "x = bytearray(30_000_000)",
    "numpy": NUMPY + "; x = np.ones(3_750_000)",
    "mapping": "import mmap; x = mmap.mmap(-1, 30_000_000)",
    "pyarrow": "import pyarrow as pa; x = pa.allocate_buffer(30_000_000)",
    "polars": "import polars as pl; x = pl.int_range(3_750_000, eager=True)",
}


@pytest.mark.parametrize("name", EARLIER)
def test_freeing_what_was_there_before(shell, name):
    if name in ("pyarrow", "polars"):
        pytest.importorskip(name)
    shell.run(EARLIER[name])
    memory = shell.profile("%%line_profile --memory", "y = bytes(10**7)\ndel x, y").memory
    is_from_python = name == "malloc" or (name == "numpy" and sys.version_info >= (3, 15))
    freed = 0 if is_from_python and IS_FREE_THREADED else 30  # its allocator tells no sizes
    assert [memory.freed_bytes, memory.retained_bytes] == pytest.approx([freed * MB, 0], abs=2 * MB)


def test_closing_a_mapped_file_frees_nothing(shell):
    shell.run(MMAP + "\ny = tempfile.TemporaryFile(); y.truncate(10**8); x = mmap.mmap(y.fileno(), 0)")
    assert shell.profile("%%line_profile --memory", "x.close(); y.close()").memory.freed_bytes < 2 * MB


def test_duckdb_and_its_pool_of_threads(shell):
    pytest.importorskip("duckdb")
    shell.run("import duckdb\ndb = duckdb.connect(config={'threads': 2})\ndb.execute('select 1');")
    cell = (
        "db.execute('create table t as select hash(range) from range(4000000)')\nused = db.execute(QUERY).fetchone()[0]"
    )
    shell.names["QUERY"] = "select sum(memory_usage_bytes) from duckdb_memory()"
    profile = shell.profile("%%line_profile --memory", cell)
    assert shell.value("used") > 30 * MB
    assert profile.lines[1].retained_bytes == pytest.approx(shell.value("used"), rel=0.1)


@pytest.mark.skipif("NBPROF_SANITIZED" in os.environ, reason="the sanitizer's own memory is resident too")
def test_growth_that_no_hook_explains_is_noted(shell):
    shell.run("import gc, mmap\ngc.collect()  # or what earlier tests left may be freed meanwhile")
    cell = "x = mmap.mmap(-1, 80_000_000, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE\nfor n in range(0, len(x), 4096): x[n] = 1"
    profile = shell.profile("%%line_profile --memory", cell)
    assert profile.memory.peak_bytes < MB
    assert profile.memory.resident_end_bytes - profile.memory.resident_start_bytes > 60 * MB
    assert any("more than any line explains" in note for note in profile.notes)
