"""A debugger, coverage or cProfile keeps working beside us, and we beside it."""

import cProfile
import dis
import sys

import pytest

from support.shell import calls, hits

BOTH = "%%profile -q\n%%line_profile -q"
STEPS = "def step():\n    return 1\nfor _ in range(5):\n    step()"


def cprofile_calls(profiler, name):
    return [entry.callcount for entry in profiler.getstats() if getattr(entry.code, "co_name", None) == name]


@pytest.mark.parametrize("header", ["%%line_profile -q\n", BOTH])
def test_cprofile_inside_the_cell(shell, header):
    body = "import cProfile\ndef step():\n    return 1\nstep()\nwith cProfile.Profile() as inner:\n    step(); step()\nstep()"
    profile = shell.profile(header, body)
    assert cprofile_calls(shell.names["inner"], "step") == [2]
    assert hits(profile) == {3: 1, 4: 1, 5: 4, 6: 1, 7: 1, 8: 1, 9: 1}
    assert header != BOTH or calls(profile)["step"] == 4


def test_cprofile_around_the_cell(shell):
    with cProfile.Profile() as outer:
        profile = shell.profile(BOTH, STEPS)
        shell.run("step()")
    assert (cprofile_calls(outer, "step"), calls(profile)["step"], hits(profile)[4]) == ([6], 5, 5)


def line_logger(seen):
    def trace(frame, event, _):
        if frame.f_code.co_name == "step":
            seen.append(event)
            return trace
        return None

    return trace


def test_a_tracer_that_was_active_stays_active(shell):
    seen, before = [], sys.gettrace()
    sys.settrace(trace := line_logger(seen))
    try:
        profile = shell.profile(BOTH, f"{STEPS}\nduring = sys.gettrace()")
        after = sys.gettrace()
    finally:
        sys.settrace(before)
    assert shell.names["during"] is after is trace
    assert seen == ["call", "line", "return"] * 5
    assert hits(profile)[4] == 5


def test_a_tracer_that_comes_and_goes_inside_the_cell(shell):
    shell.names["trace"] = line_logger(seen := [])
    body = "def step():\n    return 1\nstep()\nsys.settrace(trace)\nstep()\nsys.settrace(None)\nstep()"
    profile = shell.profile(BOTH, body)
    assert (seen, hits(profile)[4], calls(profile)["step"]) == (["call", "line", "return"], 3, 3)


def test_no_probe_is_left_on(shell):
    shell.attempt(f"{BOTH}\n{STEPS}\n1 / 0")
    assert (sys.gettrace(), sys.getprofile()) == (None, None)
    if sys.version_info >= (3, 12):
        assert [sys.monitoring.get_tool(tool) for tool in range(6)] == [None] * 6
        code = shell.names["step"].__code__
        shell.run("step()")
        assert not [each for each in dis.get_instructions(code, adaptive=True) if "INSTRUMENTED" in each.opname]


FOUR_LINES = """
def four_lines(given):
    a, b = given
    c = a + b
    d = c + 1
    return 2 * d
"""


@pytest.mark.parametrize("traces_during_the_profile", [False, True])
def test_a_trace_hook_sees_every_line_of_code_that_was_profiled(shell, traces_during_the_profile):
    lines, before = [], sys.gettrace()

    def trace(frame, event, _):
        if frame.f_code.co_name == "four_lines":
            if event == "line":
                lines.append(frame.f_lineno - frame.f_code.co_firstlineno)
            return trace

    try:
        sys.settrace(trace if traces_during_the_profile else None)
        shell.run(f"%%line_profile{FOUR_LINES}four_lines((1, 2))")
        if not traces_during_the_profile:
            sys.settrace(trace)
        lines.clear()
        shell.names["four_lines"]((1, 2))
    finally:
        sys.settrace(before)
    assert lines == [1, 2, 3, 4]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="sys.monitoring came with 3.12")
def test_no_free_tool_id_is_a_clear_error(shell):
    for tool in range(6):
        sys.monitoring.use_tool_id(tool, "another tool")
    try:
        error = shell.attempt("%%profile\nran = True").error_before_exec
    finally:
        for tool in range(6):
            sys.monitoring.free_tool_id(tool)
    assert "sys.monitoring" in str(error)
    assert "ran" not in shell.names


@pytest.mark.skipif(sys.version_info < (3, 12), reason="sys.monitoring came with 3.12")
@pytest.mark.parametrize("event", ["LINE", "PY_START", "PY_RETURN"])
def test_beside_coverage_hits_are_right_or_have_a_note(shell, event):
    """Like coverage, the tool wants each line once. With PY_START, it asks for the lines of each code that starts."""
    monitoring, events = sys.monitoring, sys.monitoring.events
    started = []

    def watch(code, _):
        if code.co_name == "step":
            started.append(code)
            monitoring.set_local_events(1, code, events.LINE)

    monitoring.use_tool_id(1, "coverage")
    monitoring.register_callback(1, events.PY_START, watch)
    monitoring.register_callback(1, events.LINE, lambda *_: monitoring.DISABLE)
    monitoring.set_events(1, getattr(events, event))
    try:
        profile = shell.profile(BOTH, STEPS)
    finally:
        monitoring.set_events(1, 0)
        for code in started:
            monitoring.set_local_events(1, code, 0)
        for each in events.PY_START, events.LINE:
            monitoring.register_callback(1, each, None)
        monitoring.free_tool_id(1)
    is_fixed = sys.version_info >= ((3, 15, 1) if sys.version_info >= (3, 15) else (3, 14, 9))
    has_note = any("another tool" in note for note in profile.notes)
    assert has_note == (event != "PY_RETURN" and not is_fixed)
    assert has_note or hits(profile) == {3: 1, 4: 5, 5: 6, 6: 5}


@pytest.mark.parametrize("wraps", [False, True])
def test_line_profiler_inside_the_cell(shell, wraps):
    body = f"""
        from line_profiler import LineProfiler
        def step():
            return 1
        inner = LineProfiler(step)
        inner.wrap_trace = {wraps}
        with inner:
            step(); step()
        step()
    """
    shell.run("import line_profiler")
    profile = shell.profile(BOTH, body)
    [[(_, inner_hits, _)]] = shell.names["inner"].get_stats().timings.values()
    assert (inner_hits, calls(profile)["step"], hits(profile)[10]) == (2, 3, 1)
