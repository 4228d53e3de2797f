"""The line magics, the context managers, `run_cell_magic` and the extension itself."""

import linecache
import subprocess
import sys
import threading
import traceback

import pytest

import nbprof
from support.shell import calls, hits, line

EARLIER = "def count_to(n):\n    for _ in range(n):\n        n = n\n    return n"


def test_line_magic_gives_the_value_and_a_report(shell):
    shell.run(EARLIER)
    assert shell.run("total = %profile -s calls count_to(2) + count_to(3)").success
    assert (shell.names["total"], len(shell.output.outputs), calls(nbprof.last())["count_to"]) == (5, 1, 2)


@pytest.mark.parametrize("statement, value", [("a = 2; a * 2", 4), ("a = 2", None), ("4;", None), ("'{a} #'", "{a} #")])
def test_line_magic_takes_any_statement(shell, statement, value):
    shell.run(f"value = %profile -q {statement}")
    assert shell.names["value"] == value


def test_line_magic_sees_a_functions_locals(shell):
    shell.run("def f(local):\n    value = %profile -q local + 1\n    return value\nvalue = f(1)")
    assert shell.names["value"] == 2


def test_line_magic_traces_what_it_calls_by_name(shell):
    shell.run(
        f"import functools\n@functools.cache\n{EARLIER}\nclass Box:\n    def open(self):\n        return 1\nbox = Box()"
    )
    shell.run("%line_profile count_to(3) + box.open()")
    profile = nbprof.last()
    assert (profile.lines[0].source, profile.lines[0].hits) == ("count_to(3) + box.open()", 1)
    assert (line(profile, "n = n").hits, line(profile, "return 1").hits) == (3, 1)


def test_line_magics_stack(shell):
    shell.run(EARLIER)
    shell.run("%line_profile %profile count_to(2)")
    assert (line(nbprof.last(), "n = n").hits, calls(nbprof.last())["count_to"]) == (2, 1)


def test_line_magic_leaves_our_frames_out_of_a_traceback(shell):
    error = shell.attempt("%profile 1 / 0").error_in_exec
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    assert isinstance(error, ZeroDivisionError)
    assert [file for file in files if file.startswith(nbprof.__path__[0])] == []
    assert len(shell.output.outputs) == 1


@pytest.mark.parametrize("cell", ["%%profile -r -q\n1", "%%profile -r -q\nn = 1", "%profile -r -q 1"])
def test_r_returns_the_profile(shell, cell):
    assert shell.ipython.run_cell(cell, store_history=True).result is nbprof.last()


def test_run_cell_magic(shell):
    assert shell.ipython.run_cell_magic("line_profile", "-q", "n = 20\nn + 1") == 21
    assert hits(nbprof.last()) == {2: 1, 3: 1}


def test_a_notebook_that_is_run_keeps_its_magics(shell, tmp_path):
    (tmp_path / "part.ipy").write_text("%%line_profile -q\nn = 1\nn = 2\n")
    shell.run(f"%run {tmp_path / 'part.ipy'}")
    assert hits(nbprof.last()) == {2: 1, 3: 1}


def test_every_expression_is_shown_when_the_shell_says_so(shell, capsys):
    shell.ipython.ast_node_interactivity = "all"
    shell.ipython.run_cell("%%line_profile -q\n'one'\nn = 1\n'two'", store_history=True)
    assert hits(nbprof.last()) == {2: 1, 3: 1, 4: 1}
    assert [word for word in capsys.readouterr().out.split() if word.startswith("'")] == ["'one'", "'two'"]


def test_block_traces_its_own_cell_as_typed(shell):
    shell.run(f"\n!true \\\n x\n{EARLIER}\nwith nbprof.line_profile() as p:\n    count_to(2)\ncount_to(9)")
    assert shell.names["p"] is nbprof.last()
    assert hits(nbprof.last()) == {5: 3, 6: 2, 7: 1, 9: 1}
    assert nbprof.last().lines[1].source == "!true \\"


def twice(n):
    return n * 2


def test_blocks_nest_in_either_order():
    with nbprof.profile(quiet=True) as outer_calls, nbprof.line_profile(quiet=True) as inner_lines:
        twice(1)
    with nbprof.line_profile(quiet=True) as outer_lines, nbprof.profile(quiet=True) as inner_calls:
        twice(1)
    assert calls(outer_calls)["twice"] == calls(inner_calls)["twice"] == 1
    doubling = twice.__code__.co_firstlineno + 1
    assert hits(inner_lines)[doubling] == hits(outer_lines)[doubling] == 1


def test_a_second_profile_of_one_view_runs_the_code_and_says_so():
    with nbprof.profile(quiet=True) as outer, nbprof.profile(quiet=True) as inner:
        twice(1)
    assert (calls(outer)["twice"], inner.functions) == (1, [])
    assert any("another function profile" in note for note in inner.notes)


def test_block_lets_an_exception_through_and_reports(capsys):
    with pytest.raises(KeyError), nbprof.profile() as profile:
        raise KeyError(twice(1))
    assert calls(profile)["twice"] == 1
    assert "twice" in capsys.readouterr().out


@pytest.mark.parametrize("command", [[], ["import sys\n", "other = 1\n"]])
def test_block_without_source_says_so(command, monkeypatch):
    monkeypatch.setitem(linecache.cache, "<string>", (0, None, command, "<string>"))  # as python -c leaves it
    names = {"nbprof": nbprof}
    exec("with nbprof.line_profile(quiet=True) as p:\n    n = 1", names)
    assert any("source" in note for note in names["p"].notes)


def test_block_needs_no_ipython(tmp_path):
    script = (
        "import nbprof, sys\nwith nbprof.line_profile():\n    n = 1\nprint({'IPython', 'zmq'} & set(sys.modules))\n"
    )
    (tmp_path / "script.py").write_text(script)
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert "n = 1" in printed
    assert printed.endswith("set()\n")


def test_unloading_inside_a_profiled_cell_is_noted(shell):
    profile = shell.profile("%%line_profile", "%unload_ext nbprof\nlater = 1")
    assert shell.names["later"] == 1
    assert any("unloaded" in note for note in profile.notes)


def test_a_block_shows_its_cells_magic_as_typed_without_a_history(shell):
    shell.ipython.run_cell("%%profile -q\nwith nbprof.line_profile(quiet=True) as p:\n    n = 1")
    assert shell.names["p"].lines[0].source == "%%profile -q"


def test_loading_twice_and_unloading_leave_the_shell_as_it_was(shell):
    ipython = shell.ipython
    nbprof.load_ipython_extension(ipython)
    shell.run("%reload_ext nbprof")
    shell.run("%%profile\n1")
    assert len(shell.output.outputs) == 1
    shell.run("%unload_ext nbprof")
    assert not {"run_ast_nodes", "showtraceback"} & vars(ipython).keys()
    assert type(ipython.compile).__module__.startswith("IPython")
    assert "not found" in str(shell.attempt("%%profile\n1").error_in_exec)


@pytest.mark.parametrize("cell", ["%%profile -q -T $file\nabs(1)", "%profile -q -l {rows} -T $file len('$file')"])
def test_variables_are_filled_into_options_only(shell, tmp_path, cell):
    shell.names.update(file=tmp_path / "a #1 report's.txt", rows=3)
    assert shell.run(cell).result in (1, len("$file"))
    assert "builtins." in shell.names["file"].read_text()


def test_a_relative_file_name_that_leads_nowhere_is_not_the_users(shell):
    shell.run("exec(compile('def built(): pass', 'package/built.pyx', 'exec'))")
    rows = shell.profile("%%profile", "built()")._data.rows("functions")
    assert {row["name"]: row["is_own"] for row in rows} == {"<cell>": True, "built": False}


def test_a_statement_that_awaits_is_sent_to_the_cell_magic(shell):
    error = shell.attempt("%profile ran = await asyncio.sleep(0)").error_in_exec
    assert "Put %%profile" in str(error) and "ran" not in shell.names
    assert shell.run("%profile -q async def later(): await asyncio.sleep(0)").success


@pytest.mark.parametrize("inside", ["", "with nbprof.line_profile():\n        "])
def test_the_end_of_a_block_is_no_row(kernel, inside):
    cell = f"import nbprof\ndef work(): pass\nwith nbprof.profile():\n    {inside}work()"
    assert kernel.functions_listed(cell) == {"<cell>", "work"}


def test_pruning_layers_that_were_not_recorded_is_noted(shell):
    assert any("--layers" in note for note in shell.profile("%%profile --depth 2", "n = 1").notes)


def test_one_block_object_gives_each_task_its_own_profile(shell):
    shell.run("""block = nbprof.profile(quiet=True, sample=True)
async def use(leave, left):
    with block as profile:
        await leave.wait()
    left.set()
    return profile.wall_ns
async def both():
    now, first_left = asyncio.Event(), asyncio.Event()
    asyncio.get_running_loop().call_later(0.01, now.set)
    return await asyncio.gather(use(now, first_left), use(first_left, asyncio.Event()))
times = asyncio.run(both())""")
    assert all(shell.names["times"])


def test_one_block_object_gives_each_thread_its_own_profile():
    block, entered, leave = nbprof.profile(quiet=True, sample=True), threading.Event(), threading.Event()
    others = []

    def use():
        with block as other:
            others.append(other)
            entered.set()
            leave.wait()

    thread = threading.Thread(target=use)
    with block as own:
        thread.start()
        entered.wait()
    at_exit = bool(own.wall_ns), bool(others[0].wall_ns)
    leave.set()
    thread.join()
    assert at_exit == (True, False) and others[0].wall_ns


def only_in_a_list():
    return "called from a list"


CALLBACKS = [only_in_a_list]
del only_in_a_list


def test_a_line_block_finds_its_files_functions_without_searching_the_heap(monkeypatch):
    monkeypatch.delattr("gc.get_objects")
    with nbprof.line_profile(quiet=True) as profile:
        CALLBACKS[0]()
    assert [row.hits for row in profile.lines if row.source.startswith('    return "called from')] == [1]
