"""A Python without the GIL: times are sampled, counts are None, and threads that run side by side break nothing."""

import os
import subprocess
import sys
import threading
import tracemalloc

import pytest

import nbprof
from support.shell import MS, function, line

pytestmark = pytest.mark.skipif(
    "t" not in sys.abiflags or sys.flags.gil == 1, reason="needs a free-threaded Python: ./dev matrix 3.14t:9"
)

SPIN = """
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        total = sum(range(1_000_000))
def nap(seconds):
    time.sleep(seconds)
def together(*jobs):
    team = [threading.Thread(target=job, args=(0.4,)) for job in jobs]
    for thread in team:
        thread.start()
    for thread in team:
        thread.join()
"""


def python(program, **environment):
    command = [sys.executable, "-W", "error", "-c", program]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True).stdout


def test_neither_module_turns_the_gil_on(kernel):
    assert python("import sys, nbprof._core, nbprof.kernel._wire; print(sys._is_gil_enabled())") == "False\n"
    assert kernel.run("%%profile -q\n%%line_profile -q\nimport sys\nsys._is_gil_enabled()").result == "False"


def test_both_views_give_times_and_findings_and_say_why_there_are_no_counts(shell):
    profile = shell.profile("%%profile\n%%line_profile", SPIN + "spin(0.05)\nnap(0.5)")
    assert {row.hits for row in profile.lines} | {row.calls for row in profile.functions} == {None}
    assert line(profile, "sum(").self_ns > 30 * MS and function(profile, "nap").blocked_ns > 300 * MS
    assert ("blocked", "time.sleep(seconds)") in [(each.cause, each.source.strip()) for each in profile.findings]
    assert ["without the GIL" in note for note in profile.notes] == [True]
    assert shell.profile("%%line_profile --sample", "time.sleep(0.01)").notes == []


def test_each_threads_own_copy_of_the_bytecode_gives_the_right_line(shell):
    profile = shell.profile("%%line_profile", SPIN + "together(spin, spin, nap)")
    summing = line(profile, "sum(")
    assert summing.self_ns > 500 * MS and line(profile, "time.sleep").self_ns > 300 * MS
    assert summing.cpu_ns > 0 == summing.gil_ns
    assert (profile.findings[0].cause, profile.findings[0].line) == ("cpu", summing.line)


def test_a_collection_is_blamed_on_the_thread_that_makes_it(shell):
    shell.run("import gc\nheap = [[n] for n in range(300_000)]")
    body = "def collect(_):\n    for _ in range(20): gc.collect()\ntogether(collect)"
    profile = shell.profile("%%line_profile", SPIN + body)
    assert (profile.findings[0].cause, profile.findings[0].line) == ("gc", line(profile, "gc.collect").line)


def test_code_is_found_as_many_threads_enter_it(shell):
    shell.run(SPIN)
    profile = shell.profile("%%line_profile --follow", "together(*[nap] * 8)")
    assert line(profile, "time.sleep").self_ns > 8 * 300 * MS


def test_a_workers_threads_are_read(shell):
    body = "import multiprocessing\nchild = multiprocessing.get_context('fork').Process(target=together, args=[spin])"
    profile = shell.profile("%%line_profile", f"{SPIN}{body}\nchild.start(); child.join()")
    assert line(profile, "sum(").worker_ns > 200 * MS


def test_objects_are_counted_on_the_thread_that_makes_them(shell):
    body = "def fill(_):\n    kept.append([bytes(100) for _ in range(50_000)])\nkept = []\ntogether(fill, fill, fill)"
    profile = shell.profile("%%line_profile --memory", SPIN + body)
    expected = 3 * 50_000 * (sys.getsizeof(bytes(100)) + 8)
    assert line(profile, "bytes(100)").retained_bytes == pytest.approx(expected, rel=0.15)


def test_what_cannot_be_measured_gets_a_note(shell):
    assert any("No layers" in note for note in shell.profile("%%profile --layers", "pass").notes)
    tracemalloc.start()
    try:
        assert any("tracemalloc" in note for note in shell.profile("%%profile --memory", "pass").notes)
    finally:
        tracemalloc.stop()


def test_python_gil_brings_the_counts_back(tmp_path):
    (tmp_path / "job.py").write_text(
        "import nbprof\nwith nbprof.line_profile(quiet=True) as profile:\n    for n in range(9):\n        pass\n"
        "print(profile.lines[3].hits)"
    )
    assert python(f"import runpy; runpy.run_path({str(tmp_path / 'job.py')!r})", PYTHON_GIL="1") == "9\n"


def test_profiles_start_and_stop_on_many_threads_while_threads_come_and_go():
    failures, profiles, done = [], [], threading.Event()

    def churn():
        while not done.is_set():
            thread = threading.Thread(target=lambda: [str(n) for n in range(100)])
            thread.start()
            thread.join()

    def record(block, **options):
        try:
            for _ in range(int(os.environ.get("NBPROF_EXAMPLES", "10"))):
                with block(quiet=True, **options) as profile:
                    done.wait(0.005)
                profiles.append(profile)
                str(profile)
        except Exception as error:
            failures.append(error)

    ways = [(nbprof.profile, {}), (nbprof.line_profile, {"follow": True}), (nbprof.line_profile, {"memory": True})]
    others = [threading.Thread(target=churn) for _ in range(2)]
    recorders = [threading.Thread(target=record, args=[block], kwargs=options) for block, options in ways * 2]
    for thread in others + recorders:
        thread.start()
    for thread in recorders:
        thread.join()
    done.set()
    for thread in others:
        thread.join()
    assert failures == []
    assert all(profile.wall_ns >= 5 * MS for profile in profiles)


@pytest.mark.parametrize("is_forked", [False, True])
def test_threads_that_print_together_lose_nothing(kernel, is_forked):
    cell = kernel.run(f"""
import multiprocessing, sys, threading
def write(letter):
    for _ in range(5000): sys.stdout.write(letter)
def together():
    team = [threading.Thread(target=write, args=letter) for letter in "abcd"]
    for thread in team: thread.start()
    for thread in team: thread.join()
if {is_forked}:
    child = multiprocessing.get_context("fork").Process(target=together)
    child.start(); child.join()
else:
    together()
""")
    assert [cell.text().count(letter) for letter in "abcd"] == [5000] * 4
