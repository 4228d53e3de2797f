"""Times on programs whose answer is known.

A busy machine can lengthen any line, so no bound from above is a constant. A sleep gives a bound from below, and
what it leaves of the wall time is the most that another line can have. tests/unit/tracer has the exact times.
"""

import pytest

from support.shell import MS, function, line

BOTH = "%%profile -q\n%%line_profile -q"
NOW = "time.monotonic_ns()"

# A loop that makes its lines and its calls hot, so that their time comes from samples.
HEAT = "for _ in range(100_000): nap(0)"
NAP = "def nap(seconds):\n    if seconds:\n        time.sleep(seconds)\n    return seconds\n"


def test_self_times_add_up_to_the_wall_time(shell):
    # One statement, because what IPython does between two is on no line.
    body = f"if True:\n  start = {NOW}\n  nap(0.1)\n  time.sleep(0.05)\n  spent_ns = {NOW} - start"
    profile = shell.profile(BOTH, NAP + body)
    sleep, caller = line(profile, "sleep(seconds)"), line(profile, "nap(0.1)")
    assert caller.total_ns >= sleep.self_ns >= 99 * MS
    assert caller.self_ns <= profile.wall_ns - 148 * MS
    assert line(profile, "sleep(0.05)").self_ns >= 49 * MS
    for rows in (profile.lines, profile.functions):
        assert (
            0.99 * shell.names["spent_ns"] - profile.overhead_ns <= sum(row.self_ns for row in rows) <= profile.wall_ns
        )


def test_a_method_chain_shows_its_slow_step(shell):
    shell.run("class Steps:\n    def quick(self): return self\n    def slow(self): time.sleep(0.05); return self")
    profile = shell.profile("%%line_profile -q", "(Steps()\n .slow()\n .quick())")
    assert [row.hits for row in profile.lines] == [0, 1, 0, 0]
    assert line(profile, ".slow").self_ns >= 49 * MS
    assert line(profile, ".quick").self_ns <= profile.wall_ns - 49 * MS


def test_recursion_counts_once(shell):
    profile = shell.profile(BOTH, "def down(n):\n    time.sleep(0.01)\n    return n and down(n - 1)\ndown(5)")
    assert 59 * MS <= function(profile, "down").total_ns <= profile.wall_ns
    assert 49 * MS <= line(profile, "return").total_ns <= profile.wall_ns


def test_a_suspended_generator_is_charged_nothing(shell):
    profile = shell.profile(BOTH, "def g():\n    yield 1\n    yield 2\nfor _ in g():\n    time.sleep(0.05)")
    assert line(profile, "sleep").self_ns >= 99 * MS
    assert max(line(profile, "yield 1").total_ns, function(profile, "g").total_ns) <= profile.wall_ns - 99 * MS


def test_time_after_an_exception_goes_to_whoever_caught_it(shell):
    shell.run("def shield(f):\n    try: f()\n    except KeyError: time.sleep(0.05)")
    profile = shell.profile("%%line_profile -q", "def fail():\n    raise KeyError\nshield(fail)")
    assert line(profile, "shield").self_ns >= 49 * MS
    assert line(profile, "raise").self_ns <= profile.wall_ns - 49 * MS


def test_awaiting_is_apart_from_running(shell):
    body = """
        async def patient():
            try:
                await asyncio.sleep(900)
            except asyncio.CancelledError:
                return
        async def outer():
            await patient()
        task = asyncio.ensure_future(outer())
        asyncio.get_running_loop().call_soon(time.sleep, 0.05)  # once all three are suspended
        await asyncio.sleep(0)
        task.cancel(); await task
        time.sleep(0.3)
    """
    profile = shell.profile("%%line_profile -q", body)
    for text in ("sleep(900)", "await patient", "sleep(0)"):
        assert 49 * MS <= line(profile, text).await_ns <= profile.wall_ns - 295 * MS
        assert line(profile, text).total_ns <= profile.wall_ns - 348 * MS


def test_each_thread_has_its_own_time(shell):
    body = f"{NAP}team = [threading.Thread(target=nap, args=[0.05]) for _ in 'ab']\nfor t in team: t.start()\nfor t in team: t.join()"
    profile = shell.profile(BOTH, body)
    assert 99 * MS <= line(profile, "sleep").self_ns <= 2 * profile.wall_ns
    assert 99 * MS <= function(profile, "nap").total_ns <= 2 * profile.wall_ns


def test_a_hot_line_that_turns_slow_gets_the_time(shell):
    profile = shell.profile(BOTH, f"{NAP}for _ in range(20_000): nap(1e-9 * (_ < 200))\nnap(0.3)\nn = 1")
    assert line(profile, "time.sleep").self_ns > 200 * MS
    assert line(profile, "nap(0.3)").self_ns <= line(profile, "nap(0.3)").total_ns - 200 * MS
    assert function(profile, "time.sleep").self_ns > 200 * MS


def test_a_line_that_ran_once_after_hot_code_is_timed_exactly(shell):
    profile = shell.profile(
        "%%line_profile -q", f"{NAP}def main():\n    {HEAT}\n    time.sleep(0.0002)\n    {HEAT}\nmain()"
    )
    once = line(profile, "0.0002")
    assert (once.self_ns >= 200_000, once.error_ns) == (True, 0)
    assert line(profile, "if seconds").error_ns > 0
    assert sum(row.self_ns for row in profile.lines) + profile.overhead_ns <= 1.01 * profile.wall_ns


def test_a_hot_thread_that_ends_stops_taking_time(shell):
    body = f"{NAP}def work():\n    {HEAT}\nt = threading.Thread(target=work); t.start(); t.join()\ntime.sleep(0.3)"
    profile = shell.profile("%%line_profile -q", body)
    assert line(profile, HEAT).total_ns <= profile.wall_ns - 295 * MS


@pytest.mark.parametrize("magic", ["%%line_profile", "%%profile"])
def test_without_a_device_its_time_is_none(shell, magic):
    profile = shell.profile(f"{magic} -q --device none", "n = 1")
    assert {(row.device_ns, row.wait_ns) for row in profile.lines + profile.functions} == {(None, None)}


@pytest.mark.parametrize("threaded", [True, False])
def test_the_cost_of_other_threads_probes_is_noted(shell, threaded):
    shell.run("def tiny(): pass\ndef work():\n    for _ in range(1_000_000): tiny()")
    body = "thread = threading.Thread(target=work); thread.start(); thread.join()" if threaded else "work()"
    profile = shell.profile("%%profile -q", body)
    assert profile.overhead_ns > MS
    is_noted = any("Probes on other threads" in note for note in profile.notes)
    assert is_noted == (threaded and profile.overhead_ns > max(profile.wall_ns / 10, 10 * MS))


BUSY = """
    def tiny(): pass
    def work():
        for _ in range(1_000_000):
            tiny()
"""


@pytest.mark.parametrize("magic", ["%%line_profile", "%%profile"])
def test_a_thread_that_waits_for_others_is_not_charged_their_probes(shell, magic):
    body = """
    def wait():
        global spent_ns
        start = time.monotonic_ns()
        team = [threading.Thread(target=work) for _ in "ab"]
        for thread in team: thread.start()
        for thread in team: thread.join()
        spent_ns = time.monotonic_ns() - start
    wait()
    """
    profile = shell.profile(f"{magic} -q", BUSY + body)
    waiting = profile.lines[-1] if profile.lines else function(profile, "wait")
    assert waiting.total_ns > 0.9 * (shell.names["spent_ns"] - profile.overhead_ns)
    assert waiting.total_ns < profile.wall_ns - profile.overhead_ns / 2


@pytest.mark.parametrize("magic", ["%%line_profile", "%%profile"])
@pytest.mark.parametrize(
    "wait",
    [
        "time.sleep(0.4)",
        "threading.Event().wait(0.4)",
        "threading.Timer(0.4, (rung := threading.Event()).set).start(); rung.wait()",
        "for _ in range(80): time.sleep(1e-6)  # and then 5 ms for the GIL",
        "sleeper = threading.Thread(target=doze); sleeper.start(); sleeper.join()",
    ],
)
def test_a_wait_that_probes_cannot_lengthen_keeps_its_time(shell, magic, wait):
    body = f"""
    def doze():
        time.sleep(0.4)
    def spin():
        while not done:
            tiny()
    def wait():
        global seconds
        start = time.monotonic()
        {wait}
        seconds = time.monotonic() - start
    done = False
    spinner = threading.Thread(target=spin); spinner.start()
    wait()  # here
    done = True; spinner.join()
    """
    profile = shell.profile(f"{magic} -q", BUSY + body)
    waiting = line(profile, "# here") if profile.lines else function(profile, "wait")
    assert waiting.total_ns > 0.93e9 * shell.names["seconds"]
