"""Which processes are measured, and what their rows and lines say."""

import json
import pstats
import subprocess
import sys

import pytest

from support.forbidding import PROCESS_VM_READV, forbidding
from support.shell import HAS_GIL, function, if_counted, line, needs_gil, other_notes
from workers.reading import SECOND, causes, finding, in_workers

LINES, BOTH = "%%line_profile", "%%profile\n%%line_profile"


def test_shares_of_worker_time_match_the_workers_own_clock(nb):
    body = """
        def work(_):
            start = time.perf_counter()
            while time.perf_counter() < start + 0.45: pass
            middle = time.perf_counter()
            time.sleep(0.15)
            return middle - start, time.perf_counter() - middle
        with fork.Pool(2) as pool:
            times = pool.map(work, range(2), 1)
    """
    profile = nb.profile(LINES, body)
    spun, slept = map(sum, zip(*nb.value("times"), strict=True))
    assert in_workers(profile, "while time") == pytest.approx(spun, abs=0.2 * (spun + slept))
    assert in_workers(profile, "time.sleep") == pytest.approx(slept, abs=0.2 * (spun + slept))
    assert in_workers(profile, "with fork.Pool") == 0  # which the workers inherited
    assert len(profile.workers) == 2


def test_the_start_of_a_call_is_not_on_the_def_line(nb):
    nb.run("def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\npool = fork.Pool(1)")
    sources = [row.source.split()[0] for row in nb.profile(LINES, "pool.apply(fib, [32])").inner_lines]
    assert sources == ["return"]


@needs_gil
@pytest.mark.parametrize("flag", ["", " --no-workers"])
def test_a_function_that_only_a_child_ran_has_no_count(nb, flag):
    body = """
        def cube(n):
            return n ** 3
        def square(n):
            if n < 0:
                return None
            return n ** 2
        square(2)
        with fork.Pool(1) as pool:
            pool.map(cube, [1])
    """
    profile = nb.profile(LINES + flag, body)
    assert [line(profile, text).hits for text in ("n ** 3", "n ** 2", "return None")] == [None, 1, 0]
    assert line(profile, "n ** 3").self_ns == 0
    assert any("not counted" in note for note in profile.notes)


def test_without_children_a_function_that_never_ran_has_no_hits(nb):
    profile = nb.profile(LINES, "def unused():\n    return 1\ntime.sleep(0.02)")
    assert (line(profile, "return 1").hits, profile.workers, other_notes(profile.notes)) == (if_counted(0), [], [])


def test_no_workers_measures_none(nb):
    profile = nb.profile(LINES + " --no-workers", "with fork.Pool(1) as pool:\n    pool.map(nap, [0.2])")
    assert profile.workers == [] and {row.worker_ns for row in profile.lines} == {None}
    assert "workers" not in causes(profile)


def test_a_killed_grandchild_keeps_its_time(nb):
    body = """
        if not (child := os.fork()):
            if not (grandchild := os.fork()):
                time.sleep(60)
            time.sleep(0.4)
            os.kill(grandchild, signal.SIGKILL)
            os.waitpid(grandchild, 0)
            os._exit(0)
        os.waitpid(child, 0)
    """
    profile = nb.profile(LINES, body)
    assert 0.2 < in_workers(profile, "time.sleep(60)") < profile.wall_ns / SECOND
    assert len(profile.workers) == 2


def test_each_thread_of_a_worker_counts(nb):
    nb.run("def in_threads():\n    with ThreadPoolExecutor(3) as pool:\n        list(pool.map(nap, [0.3] * 3))")
    profile = nb.profile(LINES, "with fork.Pool(1) as pool:\n    pool.apply(in_threads)")
    assert in_workers(profile, "time.sleep(seconds)") > 0.5
    assert finding(profile).source.strip() == "time.sleep(seconds)"


def test_another_program_has_a_row(nb):
    profile = nb.profile(LINES, "!dd if=/dev/zero of=/dev/null bs=50M count=60 2>/dev/null")
    row = max((row for row in profile.workers if row.command.startswith("dd if=/dev/zero")), key=lambda row: row.cpu_ns)
    assert row.cpu_ns > 0 and row.peak_resident_bytes > 50e6 and row.host is None
    assert "`dd` took" in finding(profile).text and "dd if=/dev/zero" in str(profile).split("Worker processes")[1]


def test_cpu_time_is_on_a_row_or_in_a_note(nb):
    profile = nb.profile(LINES, "subprocess.run('for n in $(seq 300); do /bin/true; done', shell=True)")
    assert len(profile.workers) > 250 or any("between two samples" in note for note in profile.notes)


def test_a_child_sees_no_difference(nb):
    probe = (
        "import os, signal, sys, time; time.sleep(0.1); print(sorted(os.environ.items()), sorted(sys.modules),"
        "os.listdir('/proc/self/task') == [str(os.getpid())], os.listdir('/proc/self/fd'), os.sched_getaffinity(0),"
        "[row for row in open('/proc/self/status') if row.startswith(('Tracer', 'SigB', 'SigI', 'SigC', 'SigP'))])"
    )
    cell = f"print(subprocess.check_output([sys.executable, '-c', {probe!r}]))"
    assert nb.run(f"{BOTH}\n{cell}").text() == nb.run(cell).text()


def test_idle_workers_are_not_mentioned(nb):
    nb.run("pool = fork.Pool(2)\npool.map(nap, [0.1] * 2, 1)\ntime.sleep(0.1)")
    profile = nb.profile(LINES, "time.sleep(0.2)")
    assert (other_notes(profile.notes), causes(profile)[0], profile.workers) == ([], "blocked", [])
    assert "orker" not in str(profile)


def test_a_stopped_worker_holds_nothing_up(nb):
    nb.run(
        "child = fork.Process(target=nap, args=[60])\nchild.start()\ntime.sleep(0.2)\nos.kill(child.pid, signal.SIGSTOP)"
    )
    assert causes(nb.profile(LINES, "time.sleep(0.2)"))[0] == "blocked"


def test_the_latest_of_two_equal_definitions_gets_the_time(nb):
    pytest.importorskip("cloudpickle")
    nb.run("import cloudpickle\ndef call(pickled):\n    cloudpickle.loads(pickled)()\npool = fork.Pool(1)")
    nb.run("def work():\n    time.sleep(0.21)\nold = work")
    latest = nb.run("def work():\n    time.sleep(0.22)").reply["execution_count"]
    held = nb.run("tasks = [lambda: time.sleep(0.23)]").reply["execution_count"]
    profile = nb.profile(LINES, "pool.map(call, map(cloudpickle.dumps, [work, *tasks, lambda: time.sleep(0.24)]))")
    assert {row.cell for row in profile.inner_lines if row.worker_ns > 0.1 * SECOND} == {latest, held}
    assert in_workers(profile, "0.24") > 0.1


@pytest.mark.parametrize(("old", "new"), [("n - n", "n * n"), ("abs(n)", "int(n)"), ("-n", "~n")])
def test_versions_that_differ_in_an_operator_or_a_name_are_told_apart(nb, old, new):
    pytest.importorskip("cloudpickle")
    nb.run("import cloudpickle\ndef call(pickled):\n    cloudpickle.loads(pickled)(1)\npool = fork.Pool(1)")
    # The first loop has the worker specialise the code.
    work = "def work(n):\n    for _ in range(500): n = n + 0\n    time.sleep(0.2 + 0 * ({}))"
    nb.run(work.format(old) + "\nold = work")
    nb.run(work.format(new))
    profile = nb.profile(LINES, "pool.map(call, map(cloudpickle.dumps, [old, work]), 1)")
    assert in_workers(profile, old) > 0.1 and in_workers(profile, new) > 0.1, str(profile)


def test_pickled_code_that_a_worker_monitors_is_still_found(nb):
    pytest.importorskip("cloudpickle")
    nb.run("import cloudpickle\ndef call(pickled):\n    cloudpickle.loads(pickled)()")
    nb.run("def trace(*_): return trace\npool = fork.Pool(1, sys.settrace, [trace])")
    nb.run("def work():\n    time.sleep(0.21)")
    assert in_workers(nb.profile(LINES, "pool.apply(call, [cloudpickle.dumps(work)])"), "0.21") > 0.1


def test_reports_and_exports_show_workers(nb, tmp_path):
    profile = nb.profile("%%profile --timeline", "with fork.Pool(2) as pool:\n    pool.map(nap, [0.3] * 2, 1)")
    pids = {row.pid for row in profile.workers}
    assert len(pids) == 2
    html = profile._repr_mimebundle_()["text/html"]
    assert "Flame graph of the workers" in html and all(f"Process {pid}" in html for pid in pids)
    texts = {}
    for name in "out.folded", "out.speedscope.json", "out.trace.json", "out.prof":
        profile.export(tmp_path / name)
        texts[name] = (tmp_path / name).read_text(errors="replace")
    stacks = [row.split(";") for row in texts["out.folded"].splitlines()]
    assert {stack[0] for stack in stacks if stack[-1].startswith("nap")} == {f"process {pid}" for pid in pids}
    assert "nap" in [frame["name"] for frame in json.loads(texts["out.speedscope.json"])["shared"]["frames"]]
    naps = [event for event in json.loads(texts["out.trace.json"])["traceEvents"] if event["name"] == "nap"]
    assert len({event["pid"] for event in naps}) == 2
    assert sum(event["dur"] for event in naps) * 1000 == pytest.approx(function(profile, "nap").worker_ns, rel=0.01)
    assert "nap" not in [name for _, _, name in pstats.Stats(str(tmp_path / "out.prof")).stats]
    profile.export(tmp_path / "workers.csv", view="workers")
    assert {int(row.split(",")[0]) for row in (tmp_path / "workers.csv").read_text().splitlines()[1:]} == pids


FORBIDDING = """
import json, multiprocessing, nbprof, time
with nbprof.line_profile(quiet=True) as profile:
    def spin():
        while time.process_time() < 0.3: pass
    child = multiprocessing.get_context("fork").Process(target=spin)
    child.start()
    child.join()
rows = [[row.hits, row.worker_ns] for row in profile.lines if row.source.strip().startswith("while")]
print(json.dumps([[row.cpu_ns for row in profile.workers], rows, profile.notes]))
"""


@pytest.mark.parametrize("allowed", [None, "__import__('os').getpid()"], ids=["everywhere", "in others"])
def test_where_reading_is_forbidden_rows_stay_and_a_note_says_why(tmp_path, allowed):
    (tmp_path / "script.py").write_text(forbidding(PROCESS_VM_READV, allowed) + FORBIDDING)
    [cpu_ns], rows, notes = json.loads(subprocess.check_output([sys.executable, tmp_path / "script.py"]))
    assert cpu_ns > 0.15 * SECOND
    if HAS_GIL or allowed:
        assert rows == [[None, None]]
    else:
        assert not rows and any("No lines or functions were recorded" in note for note in notes)
    assert any("forbids reading their memory" in note for note in notes)
