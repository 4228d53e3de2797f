"""Profiles a cell under the magics given, once for each allocation that nbprof._core makes, failing that one.

Runs with allocator.c preloaded. Prints what went wrong, then the number of allocations.
"""

import ctypes
import gc
import itertools
import os
import sys
import time
from pathlib import Path

import nbprof
from nbprof import _core
from nbprof._results import _history
from support.probes import probes_left_on
from support.shell import Shell, calls, hits

BODY = """
steps.append("began")
def down(n):
    return n and down(n - 1) + len(str(n))
def letters():
    yield from "ab"
def work():
    try:
        for letter in letters():
            down(9)
        raise KeyError
    except KeyError:
        steps.append("worked")
thread = threading.Thread(target=work)
thread.start(); thread.join()
work()
steps.append("ended")
"""

allocator = ctypes.CDLL(None)


def watch_the_extension():
    for mapping in Path("/proc/self/maps").read_text().splitlines():
        if mapping.endswith(str(Path(_core.__file__).resolve())) and " r-xp " in mapping:
            for name, address in zip(("code_start", "code_end"), mapping.split()[0].split("-"), strict=True):
                ctypes.c_size_t.in_dll(allocator, name).value = int(address, 16)


def counts(profile):
    own = {name: count for name, count in calls(profile).items() if name in ("down", "letters", "work", "builtins.len")}
    return hits(profile), own if any(own.values()) else {}


def attempt(shell, cell, failing):
    """The cell's steps, its error, whether lack of memory was mentioned, and its profile's counts."""
    steps = shell.names["steps"] = []
    allocations_left.value = failing
    result = shell.attempt(cell)
    left, allocations_left.value = allocations_left.value, -1
    error, profile = result.error_before_exec or result.error_in_exec, nbprof.last()
    said = [repr(error), shell.output.stdout, shell.output.stderr, *(profile.notes if profile else ())]
    outcome = steps, repr(error), "memory" in "".join(said).lower(), profile and counts(profile)
    return left < 0, outcome


def thread_count():
    return len(os.listdir("/proc/self/task"))


def forget_the_run(shell, lasting_threads):
    while thread_count() > lasting_threads:  # a thread frees its record after join() has returned
        time.sleep(0.001)
    _history._latest.clear()
    shell.ipython.last_execution_result = shell.ipython.InteractiveTB.tb = None
    sys.last_exc = sys.last_value = sys.last_traceback = None
    gc.collect()


def faults(shell, cell):
    lasting_threads = thread_count()
    _, (all_steps, *_, true_counts) = attempt(shell, cell, -1)
    forget_the_run(shell, lasting_threads)
    gc.freeze()
    live_before = live_count.value
    for failing in itertools.count():
        has_failed, (steps, error, is_said, found_counts) = attempt(shell, cell, failing)
        forget_the_run(shell, lasting_threads)
        if not has_failed:
            yield f"{failing} allocations"
            return
        if steps != all_steps and (steps or "memory" not in error.lower()):
            yield f"{failing}: the cell ended after {steps}, with {error}"
        if not is_said and found_counts != true_counts:
            yield f"{failing}: counted {found_counts}, and not {true_counts}, without a note"
        if left_on := probes_left_on(shell.names["work"]):
            yield f"{failing}: left on: {left_on}"
        if live_count.value > live_before:
            yield f"{failing}: {live_count.value - live_before} blocks leaked"
            live_before = live_count.value


if __name__ == "__main__":
    allocations_left, live_count = (
        ctypes.c_long.in_dll(allocator, name) for name in ("allocations_left", "live_count")
    )
    watch_the_extension()
    shell = Shell()
    shell.ipython.InteractiveTB.set_mode("Minimal")
    print(*faults(shell, sys.argv[1] + BODY), sep="\n")
