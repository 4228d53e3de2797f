"""A hot site that calls a global Python function goes unreported. Native calls from it must still count."""

import ctypes
import dis
import sys

import pytest

from support.shell import calls

pytestmark = pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 reports no call sites")

HOT = 20_000
LOOP = f"""
def callee(n): return n
def loop(turns={HOT}):
    for n in range(turns): callee(n)
"""


def reported_calls(function):
    """With adaptive=True, Python 3.12's dis would read the cache behind an instrumented call as instructions."""
    live = function.__code__._co_code_adaptive
    return sum(dis.opname[live[each.offset]].startswith("INSTRUMENTED_CALL") for each in dis.get_instructions(function))


@pytest.mark.parametrize(
    ("call", "is_quiet"),
    [
        ("callee(n)", True),
        ("callee(n=-n + 1)", True),
        ("Plain()", True),
        ("local(n)", False),
        ("Plain.method(n)", False),
        ("(callee if n else local)(n)", False),
        ("(local if not n else callee)(n)", False),
        ("(callee or local)(n)", False),
    ],
)
def test_which_sites_go_quiet(shell, call, is_quiet):
    shell.names["reported_calls"] = reported_calls
    body = f"""
        def callee(n): return n
        class Plain:
            def __init__(self): pass
            def method(n): pass
        def loop(turns, local=callee):
            for n in turns: {call}
        loop(range({HOT}))
        reported = reported_calls(loop)
    """
    shell.profile("%%profile -q", body)
    assert shell.names["reported"] == (0 if is_quiet else 1)


@pytest.mark.parametrize("magics", ["%%profile -q", "%%profile -q\n%%line_profile -q"])
@pytest.mark.parametrize(
    "change",
    [
        "callee = abs",
        "globals()[''.join(['cal', 'lee'])] = abs",
        "globals().update(callee=abs)",
        "del callee; import builtins; builtins.callee = abs",
        "loop = type(loop)(loop.__code__, {'callee': abs})",
    ],
)
def test_a_name_that_turns_native_is_counted(shell, magics, change):
    try:
        counts = calls(shell.profile(magics, f"{LOOP}loop()\n{change}\nloop(7)"))
    finally:
        shell.run("import builtins; vars(builtins).pop('callee', None)")
    assert (counts["callee"], counts["builtins.abs"]) == (HOT, 7)


def test_a_name_that_changes_in_the_midst_of_its_loop(shell):
    body = f"""
        def callee(n):
            if n == {HOT}: globals()["callee"] = abs
        def loop():
            for n in range(1, {HOT} + 8): callee(n)
        loop()
    """
    counts = calls(shell.profile("%%profile -q", body))
    assert (counts["callee"], counts["builtins.abs"]) == (HOT, 7)


def test_a_frame_under_other_globals_that_is_already_running(shell):
    body = f"""
        def callee(n): return n
        def loop(first, turns):
            first()
            for n in range(turns): callee(n)
        type(loop)(loop.__code__, {{"callee": abs}})(lambda: loop(dict, {HOT}), 7)
    """
    assert calls(shell.profile("%%profile -q", body))["builtins.abs"] == 7


def test_globals_that_are_freed(shell):
    body = f"""
        import gc
        code = compile({LOOP!r}, "<text>", "exec")
        for _ in range(5):
            exec(code, names := {{}}); names["loop"](); names["callee"] = abs; names["loop"](7)
            exec(code, names := {{}}); names["loop"](); del names; gc.collect()
    """
    counts = calls(shell.profile("%%profile -q", body))
    assert (counts["callee"], counts["builtins.abs"]) == (10 * HOT, 35)


def test_the_next_profile_hears_from_every_site(shell):
    shell.profile("%%profile -q", f"{LOOP}loop()")
    shell.run("callee = abs")
    assert calls(shell.profile("%%profile -q", "loop(7)"))["builtins.abs"] == 7


def test_globals_that_change_often_are_not_watched(shell):
    shell.names["reported_calls"] = reported_calls
    stores = "a = n; a = None; " * 10
    body = f"{LOOP}loop()\nbefore = reported_calls(loop)\nfor n in range(1000): {stores}\nloop(1)\nafter = reported_calls(loop)"
    shell.profile("%%profile -q", body)
    assert shell.names["after"] == shell.names["before"] + 1


def test_another_tool_keeps_what_it_has_disabled(shell):
    body = """
events, seen = sys.monitoring.events, []
sys.monitoring.use_tool_id(1, "other")
sys.monitoring.register_callback(1, events.PY_START, lambda *_: seen.append(1) or sys.monitoring.DISABLE)
sys.monitoring.set_local_events(1, loop.__code__, events.PY_START)
try:
    loop(); callee = abs; loop(7)
finally:
    sys.monitoring.set_local_events(1, loop.__code__, 0)
    sys.monitoring.free_tool_id(1)
"""
    assert calls(shell.profile("%%profile -q", LOOP + body))["builtins.abs"] == 7
    assert shell.names["seen"] == [1]


def test_a_greenlet_that_is_suspended_meanwhile(shell):
    body = f"""
import greenlet
def work():
    for n in range({HOT}): callee(n)
    main.switch()
    for n in range(7): abs(n)
main, other = greenlet.getcurrent(), greenlet.greenlet(work)
other.switch(); callee = None; other.switch()
"""
    assert calls(shell.profile("%%profile -q", LOOP + body))["builtins.abs"] == 7


@pytest.mark.parametrize(
    "body",
    [
        f"""
        def steps():
            while True: callee((yield))
        early = steps(); next(early)
        def callee(n): pass
        late = steps(); next(late)
        (lambda: [late.send(n) for n in range({HOT})])()
        early.send(1)
        """,
        f"""
        def loop(argument, turns):
            for n in range(turns): callee(argument())
        def swap():
            globals()["callee"] = lambda n: n
            loop(int, {HOT})
            return 1
        loop(swap, 1)
        """,
    ],
    ids=["generator", "recursion"],
)
def test_a_native_that_was_loaded_before_its_site_went_quiet(shell, body):
    shell.run("callee = abs")
    assert calls(shell.profile("%%profile -q", body))["builtins.abs"] == 1


def test_globals_that_are_an_instances_attributes(shell):
    body = f"""
        class Names: pass
        names = Names(); names.callee = None
        exec({LOOP!r}, vars(names))
        names.loop(); setattr(names, "callee", abs); names.loop(7)
    """
    assert calls(shell.profile("%%profile -q", body))["builtins.abs"] == 7


def test_no_dict_stays_watched(shell):
    shell.profile("%%profile -q", f"{LOOP}loop()\ncallee = abs")
    heard = []
    callback = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, *[ctypes.c_void_p] * 3)(lambda *_: heard.append(1) or 0)
    watcher = ctypes.pythonapi.PyDict_AddWatcher(callback)  # it gets the id that the profile had
    shell.names["changed"] = True
    ctypes.pythonapi.PyDict_ClearWatcher(watcher)
    assert not heard
