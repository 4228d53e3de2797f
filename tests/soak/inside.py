"""What the soak asks of the kernel's process. It is imported there."""

import _ctypes
import contextlib
import ctypes
import gc
import linecache
import os
import re
import sys
import threading

import executing
import psutil
from IPython import get_ipython

import nbprof
from nbprof._core import journal
from nbprof._results import _cell_store, _cells
from support.probes import probes_left_on

expects_interrupt = False

libc = ctypes.CDLL(None)
long_string = b"x" * (16 << 20)
detached = ctypes.create_string_buffer(64)
libc.pthread_attr_init(detached)
libc.pthread_attr_setdetachstate(detached, 1)


def run_native_code():
    """On this thread and on one that Python does not know, while a library comes and goes."""
    assert libc.pthread_create(ctypes.byref(ctypes.c_ulong()), detached, libc.strlen, long_string) == 0
    for _ in range(3):
        _ctypes.dlclose(_ctypes.dlopen("libBrokenLocale.so.1"))
        libc.strlen(long_string)


def leaf_counts():
    """How often each view of the latest profile saw `leaf` run."""
    profile = nbprof.last()
    hits = [row.hits for row in profile.lines if row.source.endswith("# counted")]
    return hits + [row.calls for row in profile.functions if row.name == "leaf"]


def left_on(namespace):
    assert journal.is_open()
    return probes_left_on(*(namespace[name] for name in ("leaf", "down", "linger") if name in namespace))


def release_locks_of_start(threads):
    """In plain Python too, an interrupt inside Thread.start() can leave one of its two locks held."""
    while threading._active_limbo_lock._is_owned():
        threading._active_limbo_lock.release()
    for thread in threads:
        lock = thread._started._cond._lock
        lock.acquire(timeout=5)
        lock.release()


def after_interrupt(namespace):
    """Threads that the cell did not get to join would call the next cell's `leaf`."""
    global expects_interrupt
    expects_interrupt = False
    threads = namespace.pop("threads", [])
    release_locks_of_start([*threads, *threading._limbo.values()])
    for thread in threads:
        thread._started.wait(0.1)
        if thread.is_alive():
            thread.join()


def count_timers():
    """0 on a Linux that does not list them."""
    with contextlib.suppress(FileNotFoundError), open("/proc/self/timers") as timers:
        return sum(row.startswith("ID:") for row in timers)
    return 0


def forget_history(shell):
    """IPython's grows by design. So does the store of the cells' profiles, up to a limit that has its own test."""
    assert nbprof.cells()[max(nbprof.cells())].wall_ns and "Share" in _cells.ranking(5)("text")
    _cell_store.store.__init__()
    history = shell.history_manager
    for inputs in history.input_hist_parsed, history.input_hist_raw:
        inputs[:] = [""] * len(inputs)
    for outputs in history.output_hist, history.output_hist_reprs, getattr(history, "exceptions", {}):
        outputs.clear()
    getattr(shell.compile, "_filename_map", {}).clear()
    for names in shell.user_ns, shell.user_ns_hidden:
        for name in [name for name in names if re.fullmatch(r"_i?\d+", name)]:
            del names[name]


def memory(process):
    """A sanitizer keeps each call stack and thread that it has seen, so resident memory grows under one without a leak.

    It counts the bytes in use exactly, though, and Python's objects are then among them.
    """
    if allocated_bytes := getattr(libc, "__sanitizer_get_current_allocated_bytes", None):
        allocated_bytes.restype = ctypes.c_size_t
        return {"allocated_kib": allocated_bytes() >> 10}
    return {"resident_kib": process.memory_info().rss >> 10, "python_blocks": sys.getallocatedblocks()}


def holdings():
    """What the process holds, once the cells' own threads and children have ended."""
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread() and thread.is_alive():
            thread.join()
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass
    # IPython keeps these by design: every cell's output, and the text and syntax of each file that a traceback passed through.
    getattr(get_ipython().history_manager, "outputs", {}).clear()
    forget_history(get_ipython())
    for name, cache in vars(executing.Source).items():
        if "cache" in name and isinstance(cache, dict):
            cache.clear()
    for file in [file for file in linecache.cache if file.endswith(".py") and os.path.exists(file)]:
        del linecache.cache[file]
    gc.collect()
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    process = psutil.Process()
    return memory(process) | {
        "descriptors": process.num_fds(),
        "threads": process.num_threads(),
        "timers": count_timers(),
    }
