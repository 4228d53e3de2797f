"""Every cell has a profile, without a magic."""

import os
import re
import time
from pathlib import Path

import pytest

import nbprof
from nbprof._results import _cell_store
from support.shell import if_counted


def first_finding(kernel, number):
    found = kernel.evaluate(f"nbprof.cells()[{number}].findings[0]")
    return found["cause"], found["cell"], found["line"], found["source"].strip()


def test_a_line_of_an_earlier_cell_by_its_typed_number(watched):
    defined = watched.number("\n\ndef slow():\n    !true\n    time.sleep(0.5)")
    cell = watched.run("\nx = 1\nslow()")
    number = cell.reply["execution_count"]
    assert cell.output_types == [] and watched.evaluate(f"nbprof.cells()[{number}] not in nbprof.history()")
    assert first_finding(watched, number) == ("blocked", defined, 5, "time.sleep(0.5)")
    lines = watched.evaluate(f"nbprof.cells()[{number}].lines")
    assert [(row["source"], row["hits"], row["cell"]) for row in lines][2] == ("slow()", None, number)
    assert lines[2]["total_ns"] > 0.4e9
    assert "time.sleep(0.5)" in watched.shown(f"%profile_cells {number}") == watched.shown("%profile_cells -1")


@pytest.mark.parametrize(
    "header", ["%%capture", "%%capture kept\n\n", "%%capture\n%%time", "%%time\n%%capture", "%%capture\n%%capture"]
)
def test_the_lines_below_capture_have_their_own_time(watched, header):
    code = f"{header}\nx = 1\ntime.sleep(0.3)"
    lines = watched.evaluate(f"nbprof.cells()[{watched.number(code)}].lines")
    slowest = max(lines, key=lambda row: row["self_ns"] or 0)
    assert (slowest["line"], slowest["source"]) == (len(code.splitlines()), "time.sleep(0.3)")


SLOW_CELLS = {
    "blocked": ("%%time\n\nx = 1\ntime.sleep(0.6)", 4),
    "await": ("async def fetch():\n    await asyncio.sleep(0.6)\nawait fetch()", 2),
    "cpu": ("end = time.process_time() + 0.3\nwhile time.process_time() < end: sum(range(10**5))", 2),
    "output": ("class Slow:\n    def __repr__(self): return time.sleep(0.3) or ''\nSlow()", 3),
    "workers": (
        "\ndef job(n):\n    time.sleep(1)\nwith multiprocessing.get_context('fork').Pool(1) as p: p.map(job, [1])",
        3,
    ),
}


@pytest.mark.parametrize("cause", SLOW_CELLS)
def test_causes(watched, cause):
    code, line = SLOW_CELLS[cause]
    number = watched.number(code)
    assert first_finding(watched, number) == (cause, number, line, code.split("\n")[line - 1].strip())


def test_a_file_keeps_the_source_that_ran(watched, tmp_path):
    (tmp_path / "edited.py").write_text("import time\ndef nap():\n    time.sleep(0.4)\n")
    watched.run(f"sys.path.append({str(tmp_path)!r})\nimport edited")
    number = watched.number("edited.nap()")
    (tmp_path / "edited.py").write_text("import time\ndef nap():\n    pass\n")
    assert first_finding(watched, number) == ("blocked", None, 3, "time.sleep(0.4)")


def test_failed_and_interrupted_cells_keep_theirs(watched):
    failed = watched.attempt("time.sleep(0.3)\n1 / 0").reply["execution_count"]
    request = watched.submit("time.sleep(0.3); print('slept', flush=True); time.sleep(60)")
    watched.await_print("slept")
    watched.manager.interrupt_kernel()
    for number in failed, watched.finish(request).reply["execution_count"]:
        assert ["blocked", 1] in watched.evaluate(f"[[it.cause, it.line] for it in nbprof.cells()[{number}].findings]")


def test_a_post_mortem_is_not_the_cells_time(watched):
    watched.run("%pdb on")
    start_ns = time.monotonic_ns()
    request = watched.submit("time.sleep(0.1)\n1 / 0", allow_stdin=True)
    watched.receive("stdin", lambda message: True)
    until_prompt_ns = time.monotonic_ns() - start_ns
    time.sleep(1)
    watched.channels.input("quit")
    number = watched.finish(request).reply["execution_count"]
    watched.run("%pdb off")
    wall_ns, output_ns = watched.evaluate(f"[(it := nbprof.cells()[{number}]).wall_ns, it.output_ns]")
    assert 0.1e9 <= wall_ns < until_prompt_ns and output_ns == 0


def test_a_figure_that_is_drawn_after_the_cell_is_its_output(watched):
    watched.run("events = get_ipython().events\ndef draw(): display(time.sleep(0.2))")
    count = watched.evaluate("len(events.callbacks['post_execute'])")
    number = watched.number("events.register('post_execute', draw)")
    watched.run("events.unregister('post_execute', draw)")
    assert watched.evaluate(f"nbprof.cells()[{number}].output_ns") >= 0.2e9
    assert watched.evaluate("len(events.callbacks['post_execute'])") == count


def test_ipythons_own_hooks_around_a_figure_are_not_its_time(watched):
    watched.run("""
events = get_ipython().events
hooks = [lambda: time.sleep(0.5), lambda: display(time.sleep(0.1)), lambda: time.sleep(0.5)]
hooks[0].__module__ = hooks[2].__module__ = "IPython.extensions.autoreload"
""")
    start_ns = time.monotonic_ns()
    number = watched.number("for hook in hooks: events.register('post_execute', hook)")
    all_ns = time.monotonic_ns() - start_ns
    watched.run("for hook in hooks: events.unregister('post_execute', hook)")
    assert 0.1e9 <= watched.evaluate(f"nbprof.cells()[{number}].output_ns") <= all_ns - 1e9


@pytest.mark.parametrize("code", ["%%line_profile -q\nx = 1", "%profile -q x = 1", "%%capture\n%%profile\nx = 1"])
def test_the_profile_of_a_magic_is_the_cells(watched, code):
    assert watched.evaluate(f"nbprof.cells()[{watched.number(code)}] is nbprof.last()")


def test_a_block_is_only_a_part_of_its_cell(watched):
    number = watched.number("with nbprof.line_profile(quiet=True):\n    x = 1\ntime.sleep(0.5)")
    assert watched.evaluate("[row.hits for row in nbprof.last().lines][1]") == if_counted(1)
    assert watched.evaluate(f"nbprof.cells()[{number}].lines[2].self_ns") > 0.3e9


def test_a_short_cell_has_no_false_zeros(watched):
    numbers = [watched.number("y = 2") for _ in range(20)]
    short = watched.evaluate(f"min((nbprof.cells()[n] for n in {numbers}), key=lambda it: it.wall_ns).to_dict()")
    assert short["wall_ns"] > 0 and [(row["source"], row["self_ns"]) for row in short["lines"]] == [("y = 2", None)]
    assert "before its first sample" in short["notes"][0]


def test_the_ranking_and_a_cell_that_ran_again(watched):
    def run(code):
        message = watched.channels.session.msg("execute_request", {"code": code}, metadata={"cellId": "one"})
        watched.channels.shell_channel.send(message)
        return watched.finish(message["msg_id"]).reply["execution_count"]

    watched.run("from mmap import MAP_POPULATE, MAP_PRIVATE, mmap")  # an object could reuse what is resident already
    before = run("time.sleep(0.05) # <b>\x1b")
    after = run("held = mmap(-1, 90_000_000, MAP_PRIVATE | MAP_POPULATE)\ntime.sleep(1)")
    watched.run("del held")
    [report] = watched.run("%profile_cells -l 100").displays
    text, html = report["text/plain"], report["text/html"]
    assert re.search(rf"\+9\d.\d MB .* slower +In\[{after}\]  held = .* was In\[{before}\]\n.* went to ", text)
    assert "data-closed" in html and "# <b>" not in html and "\x1b" not in text
    slowest = watched.evaluate(
        "max(nbprof.cells(), key=lambda n: nbprof.cells()[n].wall_ns + nbprof.cells()[n].output_ns)"
    )
    assert f"In[{slowest}]" in text.split("\n")[0] or "%profile_cells" in watched.evaluate(f"In[{slowest}]")
    assert "slower" in watched.shown(f"%profile_cells --diff {after}")
    assert "faster" in watched.shown(f"%profile_cells --diff {after} {before}")


@pytest.mark.parametrize("magic", ["", "%%line_profile -q\n"])
@pytest.mark.parametrize(
    ("error", "mark", "cause"),
    [("KeyError", "failed", "failed with KeyError"), ("KeyboardInterrupt", "interrupted", "was interrupted")],
)
def test_a_run_that_was_cut_short_is_no_speed_up(watched, magic, error, mark, cause):
    code = f"{magic}if fails: raise {error}\ntime.sleep(0.2)"
    numbers = []
    for fails in False, True, False:
        watched.run(f"fails = {fails}")
        numbers.append(watched.attempt(code).reply["execution_count"])
    whole, cut, again = numbers
    rows = watched.shown("%profile_cells -l 1000").split("\n")
    [cut_row], [again_row] = ([row for row in rows if f"  In[{number}]  " in row] for number in (cut, again))
    assert cut_row.endswith(mark) and "faster" not in cut_row and again_row.endswith(f"was In[{whole}]")
    assert f"The run after is partial: In[{cut}] {cause}." in watched.shown(f"%profile_cells --diff {cut}")
    assert "The run before is partial" in watched.shown(f"%profile_cells --diff {cut} {again}")
    assert "partial" not in watched.shown(f"%profile_cells --diff {again}")


@pytest.mark.parametrize("width", [40, 80, 120])
def test_the_ranking_wraps_a_finding_in_a_terminal(watched, width):
    number = watched.number("time.sleep(0.3 + 0 * len('a line that is named in full'))")
    rows = watched.evaluate(f"nbprof._results._cells.ranking(100)('text', width={width})").split("\n")
    finding = watched.evaluate(f"nbprof.cells()[{number}].findings[0].text")
    assert max(map(len, rows)) <= width and "on line 1" in finding
    assert finding in " ".join(" ".join(rows).split())


@pytest.mark.parametrize("words", ["9999", "-9999", "seven", "1 2 3", "--diff 1", "-l 0"])
def test_bad_arguments(watched, words):
    cell = watched.attempt(f"%profile_cells {words}")
    assert cell.error == "UsageError" and len(cell.text("stderr").splitlines()) == 1


def test_off_and_on(watched):
    threads = (
        "[open(f'/proc/self/task/{n}/comm').read() for n in os.listdir('/proc/self/task')].count('nbprof-cells\\n')"
    )
    watched.run("%profile_cells off")
    assert watched.evaluate(f"[{watched.number('x = 1')} in nbprof.cells(), {threads}]") == [False, 0]
    assert watched.records == []
    watched.run("%profile_cells on\n%profile_cells on")
    assert watched.evaluate(f"[{watched.number('x = 1')} in nbprof.cells(), {threads}]") == [True, 1]


def test_a_cell_sees_nothing_of_it(watched):
    watched.run("""
time.sleep(0.05)
hooks = [sys.getprofile(), sys.gettrace(), *(map(sys.monitoring.get_tool, range(6)) if hasattr(sys, "monitoring") else [])]
if not (child := os.fork()):
    sys.exit(7)
status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
""")
    assert watched.evaluate("[any(hooks), status]") == [False, 7]
    assert len(watched.records) == 1


def test_subshells_are_sampled_side_by_side(watched):
    request = watched.channels.session.msg("create_subshell_request", {})
    watched.channels.control_channel.send(request)
    subshell = watched.receive("control", lambda reply: True)["content"]["subshell_id"]
    waiting = watched.submit("done = threading.Event(); print('waits', flush=True)\ndone.wait()")
    watched.await_print("waits")
    message = watched.channels.session.msg("execute_request", {"code": "time.sleep(0.5)\ndone.set()"})
    message["header"]["subshell_id"] = subshell
    watched.channels.shell_channel.send(message)
    replies = [watched.receive("shell", lambda reply: True) for _ in range(2)]
    numbers = {reply["parent_header"]["msg_id"]: reply["content"]["execution_count"] for reply in replies}
    assert watched.evaluate(f"nbprof.cells()[{numbers[waiting]}].lines[1].self_ns") > 0.3e9
    if numbers[message["msg_id"]] > numbers[waiting]:  # an older IPython keeps the second out of its history
        assert first_finding(watched, numbers[message["msg_id"]])[2:] == (1, "time.sleep(0.5)")


def sampling_thread(kernel):
    tasks = Path(f"/proc/{kernel.manager.provisioner.pid}/task").iterdir()
    return next(task for task in tasks if (task / "comm").read_text() == "nbprof-cells\n")


@pytest.mark.skipif(
    tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (5, 9), reason="close_range came with Linux 5.9"
)
def test_its_descriptors_are_not_the_cells(watched):
    watched.run("time.sleep(0.05)")
    assert {path.name for path in (sampling_thread(watched) / "fd").iterdir()} <= {"0", "1"}


def test_an_idle_kernel_does_not_wake_it(watched):
    watched.run("time.sleep(0.05)")
    task = sampling_thread(watched)
    turns = []
    while len(turns) < 2 or turns[-1] != turns[-2]:
        assert len(turns) < 20
        turns.append(re.findall("ctxt_switches.*", (task / "status").read_text()))
        time.sleep(0.4)


def test_another_ipython_waits_to_be_asked(shell, monkeypatch):
    monkeypatch.setattr(_cell_store.store, "entries", {})
    assert "%profile_cells on" in str(shell.attempt("%profile_cells").error_in_exec)
    shell.run("def nap():\n    time.sleep(0.3)")
    shell.run("%profile_cells on")
    try:
        number = shell.run("nap()").execution_count
    finally:
        shell.run("%unload_ext nbprof")
    assert list(nbprof.cells()) == [number] and not shell.ipython.events.callbacks["post_run_cell"]
    assert nbprof.cells()[number].findings[0].source.strip() == "time.sleep(0.3)"


def test_the_store_keeps_the_costly_cells_and_the_latest():
    store = _cell_store.Store()
    for number in range(1, 10_001):
        entry = _cell_store.Entry(number, "", "x = 1", None, 0)
        entry.wall_ns, entry.packed = 10**9 if number % 100 == 1 else 10**7 - number, bytes(2000)
        store.add(entry)
    assert set(range(1, 10_001, 100)) | {9999, 10_000} <= set(store.entries)
    assert len(store.entries) * 2000 < 7e6 and len(store.entries) + store.dropped_count == 10_000


def test_pasted_data_does_not_push_out_the_costly_cells():
    store = _cell_store.Store()
    for number, text in enumerate(["train()", *["x" * 1_000_000] * 10], 1):
        entry = _cell_store.Entry(number, "", text, None, 0)
        entry.wall_ns = 10**12 if number == 1 else 10**6
        store.add(entry)
    assert {1, 11} <= set(store.entries) and store.dropped_count
