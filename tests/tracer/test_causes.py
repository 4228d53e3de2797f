"""Why a row took its time, against what the cell measured of itself in the same run."""

import asyncio
import subprocess
import sys
import time
from collections import Counter

import pytest

from support.shell import MS, function, line, needs_gil

SPIN = "def spin(seconds):\n    end = time.thread_time() + seconds\n    while time.thread_time() < end: pass"
VIEWS = ["%%line_profile -q", "%%profile -q", "%%profile -q\n%%line_profile -q", "%%line_profile -q --sample"]


def moments(profile):
    """The elapsed time by cause and by the source of the innermost frame."""
    frames, sums = profile._data.rows("frames"), Counter()
    for row in profile._data.rows("moments"):
        sums[row["cause"], None if row["frame"] is None else frames[row["frame"]]["source"].strip()] += row["ns"]
    return sums


def longest(profile):
    return moments(profile).most_common(1)[0][0]


def stack_of_longest(profile):
    frames = profile._data.rows("frames")
    at, stack = max(profile._data.rows("moments"), key=lambda row: row["ns"])["frame"], []
    while at is not None:
        stack.insert(0, frames[at])
        at = frames[at]["parent"]
    return stack


@pytest.mark.parametrize("flags", [pytest.param("", marks=needs_gil), "--sample"])
def test_computing_and_waiting_are_told_apart(shell, flags):
    shell.run(f"{SPIN}\ndef nap():\n    time.sleep(0.4)")
    profile = shell.profile(f"%%profile -q {flags}\n%%line_profile -q", "spin(0.4)\nnap()")
    busy, asleep = line(profile, "spin("), line(profile, "nap(")
    # The cell's own figure includes the probes, which the row leaves out.
    assert 0.75 * (400 * MS - profile.overhead_ns) < busy.cpu_ns < 500 * MS
    assert busy.blocked_ns < 0.15 * busy.self_ns and asleep.blocked_ns > 0.85 * asleep.self_ns
    sleep = function(profile, "nap" if flags else "time.sleep")
    assert sleep.blocked_ns > 0.85 * sleep.self_ns
    for row in (*profile.lines, *profile.inner_lines, *profile.functions):
        assert row.cpu_ns is None or row.gc_ns <= row.cpu_ns <= row.self_ns - row.gil_ns - row.blocked_ns + 2


def test_lines_that_alternate_faster_than_the_samples(shell):
    shell.run(SPIN)
    profile = shell.profile(VIEWS[0], "for _ in range(1000):\n    spin(0.0003)\n    time.sleep(0.0003)")
    busy, asleep = line(profile, "spin("), line(profile, "sleep(")
    assert busy.blocked_ns < 0.25 * busy.self_ns and asleep.blocked_ns > 2 * asleep.cpu_ns


@needs_gil
def test_a_row_without_a_sample_has_no_causes(shell):
    profile = shell.profile(VIEWS[0], "time.sleep(0.05)\n" + "n = 1\n" * 50 + "if not n:\n    never = 1")
    assert None in {row.cpu_ns for row in profile.lines if row.source == "n = 1"}
    assert line(profile, "never").cpu_ns == 0


def test_the_collector_against_its_own_callbacks(shell):
    body = """
        import gc
        gc.freeze()  # or the objects of earlier tests would leave time for only one pass
        kept, spent = [[n] for n in range(300_000)], []
        def note(phase, _): spent.append(time.thread_time_ns() * (-1 if phase == "start" else 1))
        gc.callbacks.append(note)
        while sum(spent) < 4e8: gc.collect(); sum(range(1_000_000))
        gc.callbacks.remove(note)
        gc.unfreeze()
    """
    profile = shell.profile(VIEWS[0], body)
    assert line(profile, "collect()").gc_ns == pytest.approx(sum(shell.names["spent"]), rel=0.3)
    assert line(profile, "collect()").gc_ns < line(profile, "collect()").cpu_ns


@pytest.mark.parametrize("header", VIEWS)
@needs_gil
def test_threads_that_queue_for_the_gil(shell, header):
    shell.run(
        "from concurrent.futures import ThreadPoolExecutor\ndef count(n):\n    return sum(k % 3 for k in range(n))"
    )
    pool = "ThreadPoolExecutor(4, initializer=threading.Barrier(4).wait)"  # or the first may end before the last starts
    profile = shell.profile(header, f"with {pool} as pool:\n    list(pool.map(count, [1_500_000] * 4))")
    [row] = [row for row in profile.inner_lines if "k % 3" in row.source]
    assert row.gil_ns > 0.5 * row.self_ns
    assert longest(profile) == ("gil", "return sum(k % 3 for k in range(n))")
    assert "pool.map" in stack_of_longest(profile)[0]["source"]
    assert sum(moments(profile).values()) <= profile.wall_ns * 1.01


def test_the_cores_that_a_line_used(shell):
    body = """
        team = [threading.Thread(target=hashlib.pbkdf2_hmac, args=("sha256", b"a", b"b", 2_000_000)) for _ in "ab"]
        start = time.process_time_ns()
        [each.start() for each in team]; [each.join() for each in team]
        used = time.process_time_ns() - start
    """
    shell.run("import hashlib")
    profile = shell.profile(VIEWS[0], body)
    assert line(profile, "join").process_cpu_ns == pytest.approx(shell.names["used"], rel=0.15)
    assert longest(profile)[0] == "cpu"


@pytest.mark.parametrize("header", VIEWS)
def test_lines_of_an_earlier_cell_are_inner_lines(shell, header):
    defined = shell.run("\n%time 1\ndef inner():\n    time.sleep(0.1)\n    time.sleep(0.3)\ndef outer():\n    inner()")
    profile = shell.profile(header, "outer()")
    inner = {row.line: row for row in profile.inner_lines if row.cell == defined.execution_count}
    assert (inner[5].source, inner[5].hits) == ("    time.sleep(0.3)", None)
    assert 50 * MS < inner[4].self_ns < inner[5].self_ns < inner[7].total_ns <= profile.wall_ns
    assert [row.source for row in profile.inner_lines if row.cell == defined.execution_count + 1] == (
        [] if "line" in header else ["outer()"]
    )
    assert {row.cell for row in profile.lines} <= {defined.execution_count + 1}
    assert "%%profile" not in header or function(profile, "inner").cell == defined.execution_count
    assert [frame["function"] for frame in stack_of_longest(profile)] == ["<cell>", "outer", "inner"]


FIB = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)"
CLOSURE = "def make():\n " + FIB.replace("\n", "\n ") + "\n return fib\nfib = make()"


@pytest.mark.parametrize("header", VIEWS)
@pytest.mark.parametrize(("definition", "body_line"), [(FIB, 2), (CLOSURE, 3)], ids=["function", "closure"])
def test_the_start_of_a_call_is_not_on_the_def_line(shell, header, definition, body_line):
    shell.run(definition)
    profile = shell.profile(header, "fib(29)")
    assert [row.line for row in profile.inner_lines if row.source != "fib(29)"] == [body_line]


@pytest.mark.parametrize("header", VIEWS)
def test_the_start_of_a_generator_is_not_on_the_def_line(shell, header):
    shell.run("def one():\n    yield 1\ndef many():\n    for _ in range(580_000): next(one())")
    lines = {row.line for row in shell.profile(header, "many()").inner_lines if row.source != "many()"}
    assert lines and lines <= {2, 4}


def test_a_frame_names_its_expression_and_the_library_function_that_it_called(shell):
    profile = shell.profile(VIEWS[0], "é = 1 + threading.Event().wait(0.2) + 1")
    [frame] = stack_of_longest(profile)
    assert frame["source"].encode()[frame["column"] : frame["end_column"]] == b"threading.Event().wait(0.2)"
    assert frame["callee"] == "Event.wait" and frame["callee_file"].endswith("threading.py")


def test_a_module_is_imported_and_then_edited(shell, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (file := tmp_path / "slow_module.py").write_text("import time\ntime.sleep(0.2)\ndef nap():\n    time.sleep(0.1)\n")
    profile = shell.profile(VIEWS[0], "import slow_module")
    assert longest(profile) == ("import", "time.sleep(0.2)") and profile.inner_lines[0].cell is None
    file.write_text("one = 1\n" * 10)
    assert longest(shell.profile(VIEWS[0], "slow_module.nap()")) == ("blocked", "time.sleep(0.1)")  # as read before
    profile = shell.profile(VIEWS[0], "slow_module.nap()")
    del sys.modules["slow_module"]
    assert longest(profile) == ("blocked", "") and any("has changed" in note for note in profile.notes)


def test_a_join_is_charged_to_the_thread_that_it_waits_for(shell):
    shell.run("def fetch():\n    time.sleep(0.3)")
    profile = shell.profile(VIEWS[0], "(worker := threading.Thread(target=fetch)).start()\nworker.join()")
    assert longest(profile) == ("blocked", "time.sleep(0.3)")


def test_a_sleep_is_not_charged_to_a_busy_thread_beside_it(shell):
    shell.run(SPIN)
    body = "(worker := threading.Thread(target=spin, args=[0.02])).start()\ntime.sleep(0.5)\nworker.join()"
    assert longest(shell.profile(VIEWS[0], body)) == ("blocked", "time.sleep(0.5)")


FETCH = "async def fetch(awaited, slept):\n    await asyncio.sleep(0.01)\n    await asyncio.sleep(awaited)\n    time.sleep(slept)"
RUNNERS = ["await main()", "asyncio.run(main())"]


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(
    ("tasks", "awaited", "slept", "expected"),
    [
        (5, 0.3, 0, ("await", "await asyncio.sleep(awaited)")),
        (8, 0, 0.05, ("loop_blocked", "time.sleep(slept)")),
        (1, 0, 0.3, ("blocked", "time.sleep(slept)")),
    ],
)
def test_an_event_loop(shell, runner, tasks, awaited, slept, expected):
    shell.run(
        f"{FETCH}\nasync def main():\n    await asyncio.gather(*(fetch({awaited}, {slept}) for _ in range({tasks})))"
    )
    profile = shell.profile(VIEWS[0], runner)
    assert longest(profile) == expected
    assert stack_of_longest(profile)[0]["source"] == runner
    if awaited:
        [row] = [row for row in profile.inner_lines if "sleep(awaited)" in row.source]
        assert 3 * 300 * MS < row.await_ns <= tasks * profile.wall_ns


@pytest.mark.parametrize("delay", [lambda: time.sleep(0.002), lambda: sum(range(200_000))], ids=["waits", "computes"])
def test_a_slow_look_at_the_tasks_does_not_put_off_the_next(shell, monkeypatch, delay):
    all_tasks = asyncio.all_tasks
    monkeypatch.setattr(asyncio, "all_tasks", lambda loop: (delay(), all_tasks(loop))[1])
    shell.run("async def fetch():\n    time.sleep(0.04)")
    sums = moments(shell.profile(VIEWS[0], "await asyncio.gather(fetch(), fetch(), fetch(), fetch())"))
    # Only the last task holds up no other.
    assert sums["loop_blocked", "time.sleep(0.04)"] > sums["blocked", "time.sleep(0.04)"]


def test_sampling_finds_a_thread_from_an_earlier_cell_that_mostly_sleeps(shell):
    shell.run(
        "def poll():\n    while not done: time.sleep(0.2)\ndone = False\n(t := threading.Thread(target=poll)).start()"
    )
    profile = shell.profile("%%profile -q --sample", "time.sleep(0.15)")
    shell.run("done = True; t.join()")
    assert function(profile, "poll").self_ns > 50 * MS


def test_sampling_finds_the_cell_among_thousands_of_threads(shell):
    shell.run("done, usual = threading.Event(), threading.stack_size(131072)")
    shell.run("team = [threading.Thread(target=done.wait) for _ in range(4200)]\nfor each in team: each.start()")
    profile = shell.profile(VIEWS[3], "time.sleep(0.3)")
    shell.run("threading.stack_size(usual); done.set()\nfor each in team: each.join()")
    assert line(profile, "sleep").self_ns > 200 * MS


FORKS = """
import logging, os, time, nbprof
for sample in False, True:
    with nbprof.line_profile(quiet=True, sample=sample) as profile:
        for n in range(200_000): abs(n)
        for _ in range(20):
            os.waitpid(os.fork() or os._exit(0), 0)
        time.sleep(0.3)
    [row] = [row for row in profile.lines if row.source.strip() == "time.sleep(0.3)"]
    print(row.blocked_ns > 0.2e9)
"""


def test_a_fork_gets_no_warning_about_threads_and_sampling_goes_on(tmp_path):
    (script := tmp_path / "forks.py").write_text(FORKS)
    done = subprocess.run([sys.executable, "-Walways", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\nTrue\n", "")


def test_positions_in_every_form_of_the_line_table(shell):
    far, wide = "\n" * 300, " " * 200
    shell.run(f"def naps():\n    time.sleep(0.1){far}    ({wide}time.sleep(0.1))\n    time.sleep(\n        0.1)")
    profile = shell.profile(VIEWS[0], "naps()")
    spans = {(row["line"], row["column"], row["end_column"]) for row in profile._data.rows("frames")}
    assert spans >= {(2, 4, 19), (302, 205, 220), (303, 4, None)}
