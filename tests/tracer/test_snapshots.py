"""A snapshot gives what was measured so far, and takes nothing from the final profile."""

import threading
import time

import pytest

from nbprof import ProfileOptions
from nbprof._recording._recording import Recording

PROGRAM = """\
def step(n):
    return n % 3
def run(turns):
    for n in range(turns):
        step(n)
        if n == turns // 2:
            time.sleep(0.05)
            taken.append(snapshot())
run(TURNS)
"""


def record(text, **options):
    """The snapshots that the program took, and the final profile."""
    recording = Recording(ProfileOptions(**options), {"lines", "functions"})
    recording.add_source("/program.py", text)
    recording.add_code(code := compile(text, "/program.py", "exec"))
    names = {"snapshot": recording.snapshot, "taken": [], "time": time, "threading": threading}
    recording.start()
    try:
        exec(code, names)
    finally:
        final = recording.stop()
    return names["taken"], final


def hits(data):
    return [row["hits"] for row in data.rows("lines")]


def calls(data, name):
    return next(row["calls"] for row in data.rows("functions") if row["name"] == name)


@pytest.mark.parametrize("turns", [10, 200_000], ids=["timed", "hot"])
def test_counts_are_exact_in_the_snapshot_and_at_the_end(turns):
    [half], final = record(PROGRAM.replace("TURNS", str(turns)))
    done = turns // 2 + 1
    assert (hits(half), calls(half, "step")) == ([1, done, 1, done, done, done, 1, 1, 1], done)
    assert (hits(final), calls(final, "step")) == ([1, turns, 1, turns + 1, turns, turns, 1, 1, 1], turns)


@pytest.mark.parametrize("sample", [False, True])
def test_a_line_that_is_under_way_has_its_time_so_far_and_all_of_it_at_the_end(sample):
    [early], final = record("time.sleep(0.2); taken.append(snapshot()); time.sleep(0.2)\n", sample=sample)
    for data, slept_ns in (early, 0.2e9), (final, 0.4e9):
        assert slept_ns / 2 < data.rows("lines")[0]["self_ns"] <= data.figures()["wall_ns"] * 1.01
        # Threads that pytest or an earlier test started can have rows too.
        file = data.rows("lines")[0]["file"]
        own = [row for row in data.rows("functions") if row["file"] == file or row["name"] == "time.sleep"]
        assert slept_ns / 2 < sum(row["self_ns"] for row in own) <= data.figures()["wall_ns"] * 1.01
    assert final.figures()["wall_ns"] - early.figures()["wall_ns"] >= 0.2e9


@pytest.mark.parametrize("sample", [False, True])
def test_snapshots_while_other_threads_run_hot_code(sample):
    text = """\
def work():
    for n in range(300_000):
        abs(n)
threads = [threading.Thread(target=work) for _ in range(2)]
[thread.start() for thread in threads]
while any(thread.is_alive() for thread in threads): taken.append(snapshot())
"""
    taken, final = record(text, sample=sample)
    counts = [hits(data)[2] for data in (*taken, final)]
    assert set(counts) == {None} if sample else (counts == sorted(counts) and counts[-1] == 600_000)
