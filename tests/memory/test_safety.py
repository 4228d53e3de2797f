"""The hooks among threads, forks, libraries that come and go, and other allocators and tools.

Each test has a process of its own."""

import ctypes.util
import os
import subprocess
import sys
import textwrap

import pytest

import nbprof
from memory.sizes import MB, about
from support.client import Client
from support.shell import IS_FREE_THREADED

PRELUDE = """
import ctypes, nbprof, os, sys, threading
from itertools import repeat
LENGTH = 100 - sys.getsizeof(b"")
def other_notes(): return [note for note in nbprof.last().notes if "runs without the GIL" not in note]
def record(): return nbprof.line_profile(memory=True, quiet=True)
def say(text):
    print(*[row.retained_bytes for row in nbprof.last().lines if row.source.strip().startswith(text)])
def measure():
    with record():
        large = bytes(10**7)
        small = [bytes(LENGTH) for _ in repeat(0, 100_000)]
        len([bytes(LENGTH) for _ in repeat(0, 100_000)])
    say("large ="), say("small ="), say("len(")
"""
MEASURED = (10, 10.8, 0)
unsanitized = pytest.mark.skipif("NBPROF_SANITIZED" in os.environ, reason="a sanitizer has replaced the allocator")
needs_mimalloc = pytest.mark.skipif(sys.version_info < (3, 13), reason="Python has mimalloc from 3.13")


@pytest.fixture
def run(tmp_path):
    """Gives the numbers that the script prints."""

    def run_script(source, python=sys.executable, **variables):
        (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(source))
        command, environment = [python, "script.py"], os.environ | variables
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return [int(word) for word in done.stdout.split()]

    return run_script


ALLOCATORS = ["mimalloc_debug"] if IS_FREE_THREADED else ["pymalloc", "malloc", "pymalloc_debug", "malloc_debug"]


@pytest.mark.parametrize("allocator", [*ALLOCATORS, pytest.param("mimalloc", marks=needs_mimalloc)])
def test_each_allocator_of_python(run, allocator):
    assert run("measure(); measure()", PYTHONMALLOC=allocator) == about(*MEASURED * 2)


@needs_mimalloc
@pytest.mark.parametrize("allocator", ["mimalloc", "mimalloc_debug"])
def test_raw_memory_under_mimalloc(run, allocator):
    """From 3.15 on it does not come from malloc. Other threads take it, without the GIL, as hooks go in and out."""
    source = """
        import numpy
        python = ctypes.CDLL(None)
        python.PyMem_RawMalloc.restype, python.PyMem_RawFree.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
        def raw_allocator():
            words = (ctypes.c_void_p * 5)()
            python.PyMem_GetAllocator(0, words)
            return list(words)
        def churn():
            while not is_done:
                python.PyMem_RawFree(python.PyMem_RawMalloc(20_000))
        before, is_done = raw_allocator(), False
        thread = threading.Thread(target=churn)
        thread.start()
        for _ in range(3):
            with record():
                raw = python.PyMem_RawMalloc(10**7)
                array = numpy.zeros(2_500_000)
                len(numpy.ones(2_500_000))
            say("raw ="), say("array ="), say("len(numpy")
        is_done = True
        thread.join()
        assert raw_allocator() == before
    """
    assert run(source, PYTHONMALLOC=allocator) == about(*(10, 20, 0) * 3)


@unsanitized
def test_a_preloaded_jemalloc(run):
    library = ctypes.util.find_library("jemalloc") or pytest.skip("install tests/memory/debian-packages.txt")
    source = "assert ctypes.CDLL(None).mallctl\nmeasure()"
    assert run(source, LD_PRELOAD=library) == about(*MEASURED)


def test_debians_python(run):
    """It is not position-independent, so the address of malloc is a stub in the program."""
    python = "/usr/bin/python{}.{}".format(*sys.version_info)
    if not os.path.exists(python):
        pytest.skip(f"{python} is missing; ./dev oldest has Debian 12's version")
    packages = os.path.dirname(os.path.dirname(nbprof.__file__))
    assert run("measure(); measure()", python, PYTHONPATH=packages) == about(*MEASURED * 2)


def test_all_hooks_come_out(run):
    source = """
        def allocators():
            words = (ctypes.c_void_p * 13)()
            ctypes.pythonapi.PyMem_GetAllocator(1, words)
            ctypes.pythonapi.PyMem_GetAllocator(2, ctypes.byref(words, 40))
            ctypes.pythonapi.PyObject_GetArenaAllocator(ctypes.byref(words, 80))
            return list(words)
        before = allocators()
        measure()
        assert allocators() == before
    """
    assert run(source) == about(*MEASURED)


def test_tracemalloc_below_and_on_top(run):
    source = """
        import tracemalloc
        with record():
            tracemalloc.start()
        kept = [bytes(LENGTH) for _ in repeat(0, 100_000)]
        print(tracemalloc.get_traced_memory()[0])
        measure()
        print(sum("were not counted, because" in note for note in other_notes()))
        with record():
            tracemalloc.stop()
        measure()
    """
    traced, large, small, freed, note_count, *afterwards = run(source)
    assert traced > 10 * MB and afterwards == about(*MEASURED)
    if IS_FREE_THREADED:
        assert note_count == 1
    else:
        assert note_count == 0 and [large, small, freed] == about(*MEASURED)


@unsanitized
def test_memray_outside_and_inside(run):
    pytest.importorskip("memray")
    source = """
        import memray
        def has_note(): return any("Memray" in note for note in nbprof.last().notes)
        with memray.Tracker("outside.bin"):
            measure()
        assert has_note()
        with record(), memray.Tracker("inside.bin"):
            x = bytes(10**7)
        assert has_note()
        for name in "outside.bin", "inside.bin":
            assert memray.FileReader(name).metadata.peak_memory >= 10**7
        measure()
        assert not has_note()
    """
    assert run(source) == about(*MEASURED * 2)


LIBRARY = """
#include <pthread.h>
#include <stdlib.h>
void (*release)(void *) = free;
void *reallocarray(void *old, size_t count, size_t size) { return realloc(old, count * size); }
void *take_array(size_t count) { return reallocarray(NULL, count, 10); }
void *take(size_t size) { return malloc(size); }
void give(void *block) { release(block); }
void *address_of_malloc(void) { return (void *)malloc; }
static _Atomic int is_done;
static void *churn(void *unused) {
    for (size_t size = 1; !is_done; size = size * 3 % 100003) free(realloc(malloc(size), size * 2));
    return unused;
}
static pthread_t threads[3];
void start(void) { for (int at = 0; at < 3; at++) pthread_create(&threads[at], NULL, churn, NULL); }
void stop(void) { is_done = 1; for (int at = 0; at < 3; at++) pthread_join(threads[at], NULL); }
"""
LOAD = """
import _ctypes
def load():
    library = ctypes.CDLL("./library.so")
    library.take.restype = library.address_of_malloc.restype = ctypes.c_void_p
    library.give.argtypes = [ctypes.c_void_p]
    return library
"""


@pytest.fixture
def run_with_library(run, tmp_path):
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-fno-builtin", "-pthread"]
    subprocess.run([*compiler, "-xc", "-", "-o", "library.so"], input=LIBRARY, text=True, cwd=tmp_path, check=True)
    return lambda source: run(LOAD + textwrap.dedent(source))


def test_libraries_that_are_loaded_and_unloaded(run_with_library):
    source = """
        with record():
            for _ in range(3):
                library = load()
                kept = library.take(10**7)
                library.give(library.take(10**7))
                _ctypes.dlclose(library._handle)
        say("kept = library"), say("library.give(library")
        measure()
        library = load()
        usual = library.address_of_malloc()
        measure()
        assert library.address_of_malloc() == usual
    """
    assert run_with_library(source) == about(30, 0, *MEASURED * 2)


@unsanitized
def test_a_library_with_a_reallocarray_of_its_own(run_with_library):
    source = """
        library = ctypes.CDLL("./library.so", os.RTLD_DEEPBIND)
        with record():
            library.take_array(10**6)
        say("library.take_array")
        assert not other_notes(), other_notes()
    """
    assert run_with_library(source) == about(10)


def test_native_threads_through_starts_stops_and_forks(run_with_library):
    source = """
        library = load()
        library.start()
        for _ in range(10):
            with record():
                if not (child := os.fork()):
                    with record():
                        kept = bytes(10**7)
                    os._exit(nbprof.last().memory.retained_bytes // 10**6)
                assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 10
            assert nbprof.last().memory.retained_bytes < 2 * 10**6
        with record():
            threading.Event().wait(0.1)
        library.stop()
        print(max(row.allocated_bytes or 0 for row in nbprof.last().lines))
    """
    [allocated] = run_with_library(source)
    assert allocated > MB


def test_an_allocator_of_an_unknown_version_gets_a_note(run_with_library):
    source = """
        os.rename("library.so", "libarrow.so.99")
        library = ctypes.CDLL("./libarrow.so.99")
        measure()
        assert any("The memory of Arrow may be missing" in note for note in nbprof.last().notes)
    """
    assert run_with_library(source) == about(*MEASURED)


@unsanitized
@pytest.mark.parametrize(
    "magic, size, allocator",
    [("line_profile", 10**5, ""), ("profile", 400, ""), pytest.param("profile", 40, "mimalloc", marks=needs_mimalloc)],
)
def test_a_memory_error_still_gives_the_report(tmp_path, magic, size, allocator):
    # mimalloc would first have a gigabyte to fill.
    with Client(cwd=tmp_path, env={"PYTHONMALLOC": allocator, "MIMALLOC_ARENA_RESERVE": "64M"}) as kernel:
        kernel.run("import resource\nsize = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()")
        kernel.run("resource.setrlimit(resource.RLIMIT_AS, (size + 300_000_000, -1))")
        cell = kernel.attempt(f"%%{magic} --memory\nhoard = None\nwhile True:\n    hoard = hoard, bytes({size})")
    assert cell.error == "MemoryError"
    [report] = cell.displays
    assert "grew with each pass" in str(report)


@unsanitized
def test_without_the_flag_a_gigabyte_gets_a_note(run):
    """The last run stays below the process's record, so only a sample can see its peak. The memory is mapped,
    because mimalloc would keep a freed object resident for the next run."""
    source = """
        import mmap
        for size in 10**8, 1_200_000_000, 1_100_000_000:
            with nbprof.profile(quiet=True) as profile:
                len([mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE), threading.Event().wait(0.2)])
            print(sum(f"grew by {size / 1e9:.1f} GB. --memory shows" in note for note in profile.notes))
    """
    assert run(source) == [0, 1, 1]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="concurrent.interpreters came with Python 3.14")
@pytest.mark.skipif(IS_FREE_THREADED, reason="mimalloc has no such arenas")
def test_arenas_count_after_a_profile_that_started_another_interpreter(run):
    source = """
        from concurrent import interpreters
        with record():
            other = interpreters.create()
        measure()
        other.close()
    """
    _, small, _ = run(source, PYTHONMALLOC="pymalloc")
    assert small > 6 * MB
