"""Each greenlet has its own calls and lines, and gets no time while it is switched out."""

import pytest

from support.shell import MS, calls, function, hits, line

PING_PONG = """
import greenlet
def idle():
    while True:
        main.switch()
def busy():
    for _ in range(5):
        other.switch()
        time.sleep(0.02)
main, other = greenlet.getcurrent(), greenlet.greenlet(idle)
busy()
"""
QUERY = """
import greenlet
def query():
    before = 1
    main.switch()
    time.sleep(0.05)
    after = 2
main, other = greenlet.getcurrent(), greenlet.greenlet(query)
other.switch()
"""


def paths(profile):
    rows, functions = profile._data.rows("call_paths"), profile._data.rows("functions")

    def path(row):
        above = () if row["parent"] is None else path(rows[row["parent"]])
        return (*above, functions[row["function"]]["name"])

    return {path(row): row["calls"] for row in rows}


def test_a_switched_out_greenlet_gets_no_time(shell):
    profile = shell.profile("%%profile -q\n%%line_profile -q", PING_PONG)
    assert function(profile, "busy").total_ns > 90 * MS
    assert function(profile, "idle").total_ns < function(profile, "busy").total_ns / 2
    assert line(profile, "main.switch()").total_ns < line(profile, "time.sleep").total_ns / 2
    assert paths(profile)["<cell>", "busy", "time.sleep"] == 5


def test_greenlet_may_be_imported_by_the_cell(kernel):
    assert kernel.run("import sys, time, nbprof\n'greenlet' in sys.modules").result == "False"
    kernel.run("%%profile -q" + PING_PONG)
    kernel.run("totals = {row.name: row.total_ns for row in nbprof.last().functions}")
    assert kernel.run("totals['idle'] < totals['busy'] / 2").result == "True"


def test_a_resumed_greenlet_keeps_its_time(shell):
    profile = shell.profile("%%profile -q", QUERY + "other.switch()")
    assert function(profile, "query").calls == 1
    assert function(profile, "query").total_ns > 45 * MS


def test_so_does_one_that_an_earlier_cell_suspended(shell):
    shell.run(QUERY)
    profile = shell.profile("%%profile -q\n%%line_profile -q -f query", "other.switch()")
    assert function(profile, "query").calls == 0
    assert function(profile, "query").total_ns > 45 * MS
    assert [line(profile, text).hits for text in ("before =", "main.switch", "time.sleep", "after =")] == [0, 0, 1, 1]


def test_hits_of_a_greenlet_that_is_still_suspended(shell):
    profile = shell.profile("%%line_profile -q", QUERY)
    assert [line(profile, text).hits for text in ("before =", "main.switch", "time.sleep", "after =")] == [1, 1, 0, 0]
    assert hits(shell.profile("%%line_profile -q -f query", "pass")) == {2: 1}


def test_earlier_greenlets_add_no_hits_to_code_that_is_found_later(shell):
    shell.run(QUERY + "second = greenlet.greenlet(query); second.switch()")
    profile = shell.profile("%%line_profile -q --follow", "third = greenlet.greenlet(query); third.switch()")
    assert [line(profile, text).hits for text in ("before =", "main.switch", "time.sleep")] == [1, 1, 0]


def test_a_line_that_resumes_midway_gets_its_time(shell):
    body = """
        import greenlet
        def nap():
            time.sleep(main.switch())
        main, other = greenlet.getcurrent(), greenlet.greenlet(nap)
        other.switch()
        other.switch(0.2)
    """
    profile = shell.profile("%%line_profile -q", body)
    assert line(profile, "time.sleep").self_ns > 100 * MS


def test_so_does_one_that_goes_on_when_a_greenlet_ends(shell):
    body = """
        import greenlet
        def seconds():
            return 0.2
        time.sleep(greenlet.greenlet(seconds).switch())
    """
    assert line(shell.profile("%%line_profile -q", body), "time.sleep").self_ns > 100 * MS


def test_hot_calls_stay_on_their_own_greenlets_paths(shell):
    body = """
        import greenlet
        def leaf(): pass
        def pause(): main.switch()
        def left():
            while True: leaf(), pause()
        def right():
            while True: pause(), leaf(), leaf()
        main, team = greenlet.getcurrent(), [greenlet.greenlet(left), greenlet.greenlet(right)]
        for _ in range(10_000):
            for each in team: each.switch()
        for each in team: each.throw()
    """
    found = paths(shell.profile("%%profile -q", body))
    leaves = {path: count for path, count in found.items() if path[-1] == "leaf"}
    assert leaves == {("left", "leaf"): 10_000, ("right", "leaf"): 19_998}


def test_contexts_and_deep_stacks_are_no_switches(shell):
    body = """
        import contextvars
        def down(n):
            return n and contextvars.copy_context().run(down, n - 1)
        down(300)
    """
    found = paths(shell.profile("%%profile -q", body))
    assert {path[0] for path in found} == {"<cell>"}


def test_the_programs_trace_function_is_left_alone(shell):
    body = """
        import greenlet
        events = []
        before = greenlet.settrace(lambda event, _: events.append(event))
        greenlet.greenlet(lambda: None).switch()
        greenlet.settrace(None)
        greenlet.greenlet(lambda: None).switch()
        after = greenlet.gettrace()
    """
    shell.profile("%%profile -q\n%%line_profile -q", body)
    assert [shell.names[name] for name in ("before", "events", "after")] == [None, ["switch"] * 2, None]


def test_calls_in_the_timeline_do_not_span_a_switch(shell):
    profile = shell.profile("%%profile -q --timeline", PING_PONG)
    events = profile._data.rows("events")
    idle, naps = ([row for row in events if row["name"] == name] for name in ("idle", "time.sleep"))
    assert (len(idle), len(naps)) == (5, 5)
    for turn, nap in zip(idle, naps, strict=True):
        assert turn["start_ns"] + turn["duration_ns"] <= nap["start_ns"]


@pytest.mark.parametrize("hub_exists", [False, True])
def test_gevent_charges_nobody_for_the_wait_of_its_hub(shell, hub_exists):
    gevent = pytest.importorskip("gevent", reason="only the main environment has gevent")
    if hub_exists:
        gevent.sleep(0.001)
    body = """
        import gevent
        def waits():
            gevent.sleep(0.4)
        def works():
            gevent.sleep(0.01)
            time.sleep(0.1)
            gevent.sleep(0.2)
        gevent.joinall([gevent.spawn(waits), gevent.spawn(works)])
    """
    profile = shell.profile("%%profile -q", body)
    gevent.get_hub().destroy()
    assert (calls(profile)["waits"], calls(profile)["works"]) == (1, 1)
    assert function(profile, "waits").total_ns < function(profile, "works").total_ns / 2
    assert function(profile, "works").total_ns > 80 * MS
    assert function(profile, "<greenlets in native code>").self_ns > 100 * MS


def test_samples_follow_the_greenlet_that_runs(shell):
    profile = shell.profile("%%profile -q --sample\n%%line_profile -q", PING_PONG.replace("0.02", "0.06"))
    slept_ns = line(profile, "time.sleep").self_ns
    assert slept_ns > 200 * MS and function(profile, "busy").total_ns >= slept_ns * 0.9
    assert line(profile, "main.switch()").total_ns < slept_ns / 2
    assert (profile.findings[0].cause, profile.findings[0].source.strip()) == ("blocked", "time.sleep(0.06)")


def test_samples_find_work_inside_a_greenlet(shell):
    profile = shell.profile("%%profile -q --sample", QUERY.replace("0.05", "0.3") + "other.switch()")
    assert function(profile, "query").total_ns > 200 * MS
    assert profile.findings[0].source.strip() == "time.sleep(0.3)"
