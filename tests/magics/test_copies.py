"""A line that ran never reads 0, whatever code object ran it."""

import importlib.util

import pytest

from support.shell import line

MODULE = "def helper(n):\n    return n + 1\nLIMIT = 3\n"
CHECKED = """from typeguard import typechecked
@typechecked
def double(x: int) -> int:
    if x:
        return 2 * x
    return 0
"""


def needs(package):
    return pytest.mark.skipif(not importlib.util.find_spec(package), reason=f"{package} is not installed")


@pytest.fixture
def module(ipython, tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    ipython.run("import importlib, mine, runpy")
    return tmp_path / "mine.py"


@pytest.mark.parametrize(
    "copy",
    [
        "types.FunctionType(work.__code__.replace(), {})",
        "types.FunctionType(marshal.loads(marshal.dumps(work.__code__)), {})",
        pytest.param("pickle.loads(__import__('cloudpickle').dumps(work))", marks=needs("cloudpickle")),
    ],
)
def test_a_copy_adds_to_the_hits(ipython, copy):
    body = f"import marshal, pickle, types\ndef work():\n    return 7\ndef unused():\n    return 8\n{copy}(), work()"
    profile = ipython.profile("%%line_profile", body)
    assert (line(profile, "return 7").hits, line(profile, "return 8").hits, profile.notes) == (2, 0, [])


def test_a_generator_that_types_coroutine_copies(ipython):
    body = "import types\n@types.coroutine\ndef copied():\n    yield 7\nlist(copied())"
    assert line(ipython.profile("%%line_profile", body), "yield 7").hits == 1


def test_endless_copies_are_not_kept(shell):
    body = "def work():\n    return 7\nfor _ in range(2100):\n    type(work)(work.__code__.replace(), {})()"
    profile = shell.profile("%%line_profile", body)
    assert line(profile, "return 7").hits is None and "too many copies" in " ".join(profile.notes)


@pytest.mark.usefixtures("module")
@pytest.mark.parametrize("option", ["-f mine.helper", "-m mine"])
@pytest.mark.parametrize("again", ["vars(importlib.reload(mine))", "runpy.run_path(mine.__file__)"])
def test_a_file_that_runs_again(ipython, option, again):
    profile = ipython.profile(f"%%line_profile {option}", f"mine.helper(1), {again}['helper'](1)")
    assert (line(profile, "n + 1").hits, profile.notes) == (2, [])


@pytest.mark.usefixtures("module")
def test_the_text_of_a_file_that_is_given_to_exec(ipython):
    profile = ipython.profile("%%line_profile -m mine", "exec(open(mine.__file__).read(), {})")
    assert (line(profile, "def helper").hits, line(profile, "n + 1").hits) == (1, 0)


@pytest.mark.parametrize("option", ["-f mine.helper", "-m mine"])
def test_a_file_that_is_edited_and_reloaded_during_the_run(ipython, module, option):
    body = (
        f"open({str(module)!r}, 'w').write('\\n\\ndef helper(n):\\n  return n * 9')\nimportlib.reload(mine).helper(1)"
    )
    profile = ipython.profile(f"%%line_profile {option}", body)
    assert line(profile, "n + 1").hits is None and "replaced" in " ".join(profile.notes)


@needs("typeguard")
@pytest.mark.parametrize(("option", "before"), [("-m checked", ""), ("-f checked.double", "import checked")])
def test_a_function_that_typeguard_compiles_anew(ipython, tmp_path, option, before):
    (tmp_path / "checked.py").write_text(CHECKED)
    ipython.run(before)
    profile = ipython.profile(f"%%line_profile {option}", "import checked\nchecked.double(1), checked.double(2)")
    assert [line(profile, text).hits for text in ("if x", "2 * x", "return 0")] == [2, 2, 0]


@pytest.mark.parametrize("file", ["'<string>'", "f.__code__.co_filename"])
def test_a_function_that_is_compiled_anew_at_other_lines_has_no_count(ipython, file):
    body = f"""
        def anew(f):
            made = {{}}
            exec(compile("def work():\\n  return 3 + 4", {file}, "exec"), made)
            return made["work"]
        @anew
        def work():
            return 7
        work()
    """
    profile = ipython.profile("%%line_profile", body)
    assert line(profile, "return 7").hits is None and "work was replaced" in " ".join(profile.notes)


@pytest.mark.parametrize("option", ["-f counting", "--follow"])
@pytest.mark.parametrize("resume", ["next(suspended)", "suspended.throw(KeyError)"])
def test_a_generator_that_was_suspended_before_the_start(ipython, option, resume):
    ipython.run("""def counting():
    before = 1
    try:
        yield
    except KeyError:
        pass
    after = 2
    yield
suspended = counting()
next(suspended)""")
    profile = ipython.profile(f"%%line_profile {option}", resume)
    assert (line(profile, "before =").hits, line(profile, "after =").hits) == (0, 1)


@pytest.mark.parametrize("commands", [["quit"], ["next", "quit"], ["next", "next", "quit"]])
def test_quitting_the_debugger_keeps_the_lines_that_ran(kernel, commands):
    cell = "%%line_profile\ndef f():\n    a = id\n    breakpoint()\n    b = 1\n    c = b\n    return c\nf()"
    request = kernel.submit(cell, allow_stdin=True)
    for command in commands:
        kernel.channels.get_stdin_msg(timeout=30)
        kernel.channels.input(command)
    kernel.finish(request)
    assert kernel.evaluate("[row.hits for row in __import__('nbprof').last().lines[2:4]]") == [1, 1]


@needs("numba")
def test_what_numba_runs_has_no_lines_and_a_note(kernel):
    kernel.run("import nbprof, numba\ndef slow(x):\n    return x + 1\nfast = numba.njit(slow)", timeout=120)
    cell = (
        "%%line_profile -f slow\n@numba.njit\ndef own(x):\n    return x + 2\ndef unused():\n    return 3\nfast(own(1))"
    )
    kernel.run(cell, timeout=120)
    hits = kernel.evaluate("{row.source.strip(): row.hits for row in nbprof.last().lines}")
    assert [hits[f"return {text}"] for text in ("x + 1", "x + 2", "3")] == [None, None, 0]
    assert "compiled by numba, which leaves no Python to trace" in kernel.evaluate("' '.join(nbprof.last().notes)")
    kernel.run("@numba.njit\ndef own(x):\n    return x\nwith nbprof.line_profile(quiet=True) as p:\n    own(1)")
    assert kernel.evaluate("p.lines[2].hits") is None


@needs("greenlet")
def test_a_greenlet_that_was_suspended_before_the_start(ipython):
    ipython.run("""import greenlet
def paused():
    before = 1
    main.switch()
    after = 2
main, other = greenlet.getcurrent(), greenlet.greenlet(paused)
other.switch()""")
    profile = ipython.profile("%%line_profile -f paused", "other.switch()")
    after = line(profile, "after =").hits
    assert after == 1 or (after is None and profile.notes)


@pytest.mark.parametrize(
    ("copy", "expected"),
    [
        ("type(work)(work.__code__.replace(co_filename='<none>'), {})()", 1),
        ("exec('def work(): return 3 + 4' + chr(10) + 'work()', {})", None),
    ],
)
@pytest.mark.parametrize("has_compiler", [False, True])
def test_a_block_sees_a_copy_of_a_function_that_never_ran_itself(shell, copy, expected, has_compiler):
    if has_compiler:
        pytest.importorskip("numba")
    shell.run(f"def work():\n    return 7\nwith nbprof.line_profile(quiet=True) as p:\n    {copy}")
    assert line(shell.names["p"], "return 7").hits == expected
