"""What the line that waits says of the workers, and which waits are not for them."""

import pytest

from workers.reading import causes, finding

LINES = "%%line_profile"


def test_it_says_how_many_and_their_hottest_line(nb):
    nb.run("pool = fork.Pool(3)\npool.map(nap, [0.05] * 3, 1)")
    found = finding(nb.profile(LINES, "pool.map(nap, [0.4] * 3, 1)"))
    assert found.source.strip() == "time.sleep(seconds)" and found.advice is None
    assert "reached through line 2" in found.text and "3 workers were" in found.text


@pytest.mark.parametrize("magic", ["%%profile", "%%profile --sample"])
def test_the_function_table_tells_a_wait_for_workers_from_a_sleep(nb, magic):
    nb.run("pool = fork.Pool(1)\ndef farm():\n    pool.apply(nap, [0.3])\ndef rest():\n    time.sleep(0.3)")
    report = str(nb.profile(magic, "farm()\nrest()"))
    rows = report.split("Your code")[1].splitlines()
    farm, rest = (next(row for row in rows if name in row.split()) for name in ("farm", "rest"))
    assert "workers" in farm and "blocked" not in farm, report
    assert "blocked" in rest and "workers" not in rest, report


def test_one_worker_ran_long_after_the_rest(nb):
    nb.run("pool = fork.Pool(3)\npool.map(nap, [0.05] * 3, 1)")
    found = finding(nb.profile(LINES, "pool.map(nap, [0.05, 0.05, 0.8], 1)"))
    assert "one worker ran alone" in found.text and "smaller tasks" in found.advice


def test_the_time_went_to_starting_workers(nb):
    found = finding(nb.profile(LINES, "with mp.get_context('spawn').Pool(2) as pool:\n    pool.map(abs, range(2), 1)"))
    assert "Starting workers took" in found.text and "use them again" in found.advice


def test_the_time_went_to_pickling(nb):
    nb.run("pool = fork.Pool(2)\nparts = [list(map(str, range(200_000)))] * 10")
    found = finding(nb.profile(LINES, "pool.map(len, parts, 1)"))
    assert "Pickling and sending took" in found.text and "Send less" in found.advice


def test_workers_without_own_code_name_their_function(nb):
    nb.run("import heapq\npool = fork.Pool(1)")
    found = finding(nb.profile(LINES, "pool.apply(heapq.nlargest, [2, range(1_000_000)]);"))
    assert found.line == 2 and "`nlargest` took" in found.text


def test_a_wait_for_a_child_that_only_sleeps(nb):
    profile = nb.profile(LINES, "subprocess.run([sys.executable, '-c', 'import time; time.sleep(0.3)'])")
    assert causes(profile)[0] == "workers" and "blocked" not in causes(profile)


def test_an_await_of_a_worker(nb):
    nb.run("pool = ProcessPoolExecutor(1, fork)\npool.submit(abs, 1).result()\ntime.sleep(0.1)")
    profile = nb.profile(LINES, "await asyncio.get_running_loop().run_in_executor(pool, nap, 0.3)")
    nb.run("pool.shutdown()")
    assert (profile.findings[0].cause, profile.findings[0].source.strip()) == ("workers", "time.sleep(seconds)")


def start_server(nb, wait="pass"):
    """Starts a worker that sleeps until it is sent a number of seconds, naps for those, and answers."""
    nb.run(
        f"""
import psutil
ours, theirs = fork.Pipe()
def serve():
    {wait}
    theirs.send(nap(theirs.recv()))
worker = fork.Process(target=serve)
worker.start()
while psutil.Process(worker.pid).status() != psutil.STATUS_SLEEPING:
    time.sleep(0.01)
"""
    )


@pytest.mark.parametrize("wait", ["pass", "theirs.poll(None)"])
def test_a_worker_whose_own_code_waits_for_a_task_is_no_background_job(nb, wait):
    start_server(nb, wait)
    profile = nb.profile(LINES, "sum(range(500_000))\nours.send(0.3)\nos.read(ours.fileno(), 100)")
    assert causes(profile)[0] == "workers" and "blocked" not in causes(profile)


def test_a_worker_that_was_woken_but_waits_for_a_core_is_no_background_job(nb):
    start_server(nb)
    nb.run(
        "cores = os.sched_getaffinity(0)\nos.sched_setaffinity(worker.pid, [min(cores)])\n"
        "os.sched_setscheduler(worker.pid, os.SCHED_IDLE, os.sched_param(0))\nos.sched_setaffinity(0, [min(cores)])"
    )
    profile = nb.profile(
        LINES, "ours.send(0.3)\nsum(range(500_000))\nos.sched_setaffinity(0, cores)\nos.read(ours.fileno(), 100)"
    )
    assert causes(profile)[0] == "workers" and "blocked" not in causes(profile)


def test_a_job_that_waits_to_report_its_progress_stays_in_the_background(nb):
    nb.run(
        """
ours, theirs = fork.Pipe()
began, reports = fork.Event(), fork.RawValue("b")
def job():
    began.set()
    while not reports.value: pass
    theirs.send("half done")
    theirs.recv()
    while True: pass
fork.Process(target=job).start()
began.wait()
"""
    )
    report = "time.sleep(0.1)\nreports.value = 1\ntime.sleep(0.1)\nours.send('go on')\n"
    profile = nb.profile(LINES, report + "threading.Event().wait(0.3)")
    assert causes(profile)[0] == "blocked" and "workers" not in causes(profile)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("time.sleep(0.3)", "blocked"),
        ("threading.Event().wait(0.3)", "blocked"),
        ("with ThreadPoolExecutor(2) as threads:\n    list(threads.map(time.sleep, [0.3] * 2))", "blocked"),
        ("with ThreadPoolExecutor(2) as threads:\n    list(threads.map(nap, [0.3] * 2))", "blocked"),
        ("sum(range(10_000_000))", "cpu"),
    ],
)
def test_a_job_in_the_background_is_not_what_the_cell_waits_for(nb, cell, cause):
    nb.run(
        "def spin():\n    began.set()\n    while True: pass\nbegan = fork.Event()\nfork.Process(target=spin).start()\nbegan.wait()"
    )
    profile = nb.profile(LINES, cell)
    assert causes(profile)[0] == cause and "workers" not in causes(profile)
    assert len(profile.workers) == 1
