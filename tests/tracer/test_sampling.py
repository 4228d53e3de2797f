"""`--sample`, and the sampler under a program that does not hold still."""

import subprocess
import sys
import textwrap

import pytest

from support.forbidding import FORBID_SAMPLING
from support.shell import MS, function, line, needs_gil

SAMPLE = "%%profile -q --sample\n%%line_profile -q"


def test_samples_give_both_views_and_no_counts(shell):
    shell.run("import ctypes\ndef 待つ():\n    ctypes.PyDLL(None).usleep(200_000)  # holds the GIL")
    profile = shell.profile(SAMPLE, "def outer():\n    待つ()\nouter()\nfor _ in range(20): time.sleep(0.005)")
    assert {row.hits for row in profile.lines} == {row.calls for row in profile.functions} == {None}
    assert 150 * MS <= line(profile, "待つ").self_ns <= profile.wall_ns
    assert 150 * MS <= function(profile, "待つ").self_ns <= function(profile, "outer").total_ns <= profile.wall_ns
    assert 0 < line(profile, "sleep").error_ns < line(profile, "sleep").self_ns
    names = [row["name"] for row in profile._data.rows("functions")]
    paths = profile._data.rows("call_paths")
    assert ("outer", "待つ") in [
        (names[paths[path["parent"]]["function"]], names[path["function"]])
        for path in paths
        if path["parent"] is not None
    ]


def test_the_time_after_the_last_sample_is_not_lost(shell):
    for _ in range(3):
        profile = shell.profile(f"{SAMPLE} --set sample_interval_us=1000000", "time.sleep(0.3)")
        assert line(profile, "sleep").self_ns > 290 * MS
        assert 290 * MS < function(profile, "<cell>").self_ns <= profile.wall_ns


def test_a_thread_that_sleeps_through_the_cell_is_left_out(shell):
    shell.run(
        "done = threading.Event()\ndef bystander():\n    done.wait()\nt = threading.Thread(target=bystander); t.start()"
    )
    shell.run("time.sleep(0.05)")
    profile = shell.profile(
        SAMPLE, "def helper():\n    time.sleep(0.1)\nh = threading.Thread(target=helper); h.start(); h.join()"
    )
    shell.run("done.set(); t.join()")
    assert function(profile, "helper").self_ns > 50 * MS
    assert "bystander" not in [row.name for row in profile.functions]


@pytest.mark.parametrize("options", ["--sample", ""])
def test_threads_that_end_code_that_is_freed_and_forks(shell, options):
    body = """
        import os, warnings
        def churn():
            for n in range(300):
                names = {}
                exec(f"def f{n}(k): return k and f{n}(k - 1)", names); names[f"f{n}"](50); names.clear()
        for _ in range(10):
            team = [threading.Thread(target=churn) for _ in range(3)]
            for each in team: each.start()
            for each in team: each.join()
            with warnings.catch_warnings(action="ignore"):
                child = os.fork()
            if not child:
                churn(); os._exit(7)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    """
    profile = shell.profile(f"%%profile -q {options} --set sample_interval_us=100\n%%line_profile -q", body)
    assert shell.names["status"] == 7
    assert function(profile, "churn").total_ns > 0


def test_the_cell_gets_no_signal(shell):
    shell.run("import ctypes\nlibc = ctypes.CDLL(None)")
    shell.profile(SAMPLE, "interrupted = libc.usleep(50_000)")
    assert shell.names["interrupted"] == 0


FORBIDDING = """
    import nbprof
    for sample in (False, True):
        with nbprof.line_profile(quiet=True, sample=sample) as profile:
            for n in range(50_000):
                last = n
        [row] = [row for row in profile.lines if row.source.strip() == "last = n"]
        print(row.hits, row.error_ns, "process_vm_readv" in profile.notes[0])
"""


@needs_gil
def test_where_the_system_forbids_sampling_every_probe_is_timed(tmp_path):
    (tmp_path / "script.py").write_text(FORBID_SAMPLING + textwrap.dedent(FORBIDDING))
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True) == "50000 0 True\n" * 2


def test_the_interpreters_own_frames_are_not_listed(kernel):
    body = (
        "class Slow:\n    def __init__(self): sum(range(300))\ndef work():\n    for _ in range(30_000): Slow()\nwork()"
    )
    assert kernel.functions_listed(f"%%profile --sample -q\n{body}") == {"<cell>", "work", "Slow.__init__"}


def test_two_lambdas_on_one_line_stay_apart(shell):
    profile = shell.profile(SAMPLE, "for nap in lambda: time.sleep(0.1), lambda: time.sleep(0.1): nap()")
    assert [row.self_ns > 30 * MS for row in profile.functions if row.name == "<lambda>"] == [True, True]
