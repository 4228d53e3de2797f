"""A cell behaves as without the magic, in our kernel and in ipykernel."""

import re

import pytest

from support.notebook import reports


def plain(traceback):
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(traceback))


def test_reports_come_between_the_prints_and_the_result(nb, header):
    cell = nb.run(f"{header}\nprint('working')\nproduct = 3 * 5\nproduct + 1")
    prints = ["stream"] * cell.shown_types.count("stream")  # a timer may split one print in two
    assert cell.shown_types == [*prints, *["display_data"] * header.count("%%"), "execute_result"]
    assert (cell.text(), cell.result) == ("working\n", "16")
    assert all(report["text/plain"].strip() for report in reports(cell))
    assert not cell.reply.get("payload")
    assert nb.evaluate(f"[_, product, Out[{cell.reply['execution_count']}]]") == [16, 15, 16]


@pytest.mark.parametrize("last", ["5;", "5;  # quiet", "5;\n\n", "x = 5", "None"])
def test_a_cell_without_a_result_still_reports(nb, last):
    cell = nb.run(f"%%profile\n{last}")
    assert (cell.result, len(reports(cell))) == (None, 1)


def test_await_at_the_top_level(nb, header):
    cell = nb.run(f"{header}\nfirst = await asyncio.sleep(0.001, 4)\nfirst + await asyncio.sleep(0, 5)")
    assert (cell.result, len(reports(cell))) == ("9", header.count("%%"))


def test_the_body_runs_in_the_users_namespace_as_typed(nb, header):
    body = "from __future__ import annotations\nfrom os.path import *\nk = 2\ndef f(a: Missing): return a * k\n"
    cell = nb.run(f"{header} # a remark\n{body}[f(a) for a in (1, 2)], '$k {{k}}', sep, vars() is globals()")
    assert cell.result == "([2, 4], '$k {k}', '/', True)"


def test_functions_are_neither_wrapped_nor_rewritten(nb, header):
    definition = "def halve(n):\n    return n // 2\n"
    nb.run(f"import inspect, pickle\n{definition}before = halve.__code__.co_code")
    nb.run(f"{header}\n{definition}during = inspect.getsource(halve), halve.__code__.co_code == before")
    after = "inspect.getsource(halve), pickle.loads(pickle.dumps(halve))(8)"
    assert nb.evaluate(f"[*during, {after}]") == [definition, True, definition, 4]


@pytest.mark.parametrize("body", ["1 +", "if True:\nx = 1", "return 1", "x = (1,\n"])
def test_a_cell_that_does_not_compile_has_no_report(nb, body):
    cell = nb.attempt(f"%%line_profile\n{body}")
    assert (cell.error, reports(cell)) == (nb.attempt(body).error, [])
    assert "nbprof/" not in plain(cell.reply["traceback"])


def test_an_error_gives_the_report_and_then_one_traceback(nb, header):
    cell = nb.attempt(f"\n{header}\n!echo a \\\n b\nsurvivor = 1\n{{}}['missing']\nran = True")
    assert cell.error == "KeyError"
    assert [kind for kind in cell.output_types if kind != "stream"] == ["display_data"] * header.count("%%") + ["error"]
    assert "nbprof/" not in plain(cell.reply["traceback"])
    line = "sys.last_value.__traceback__.tb_next.tb_lineno"
    assert nb.evaluate(f"[survivor, 'ran' in globals(), {line}]") == [1, False, header.count("%%") + 5]


@pytest.mark.parametrize("wait", ["time.sleep(60)", "while True: pass", "await asyncio.sleep(60)"])
def test_an_interrupt_gives_the_report_so_far(nb, wait):
    if "await" in wait and nb.manager.kernel_name == "python3":
        pytest.skip("ipykernel does not interrupt an await, with or without the magics")
    request = nb.submit(f"%%profile\n%%line_profile\nprint('go', flush=True); time.sleep(0.05); print('on')\n{wait}")
    nb.await_print("go")
    nb.await_print("on")
    nb.manager.interrupt_kernel()
    cell = nb.finish(request)
    assert (cell.reply["status"], len(reports(cell))) == ("error", 2)
    assert nb.hits()[3] == 1
    assert reports(nb.run("6")) == []


@pytest.mark.parametrize(
    "options, words",
    [
        ("--limt 3", ["--limt", "--limit"]),
        ("-s slef", ["slef", "self"]),
        ("-f nowhere", ["nowhere"]),
        ("-f len", ["len", "Python"]),
        ("-m no_such_module", ["no_such_module"]),
    ],
)
def test_a_bad_option_is_named_and_nothing_runs(nb, options, words):
    cell = nb.attempt(f"%%line_profile {options}\nran = True")
    assert (cell.error, reports(cell)) == ("UsageError", [])
    assert all(word in cell.reply["evalue"] for word in words)
    assert nb.evaluate("'ran' in globals()") is False


@pytest.mark.parametrize("text", ["%%profile", "%%line_profile\n", "%%profile\n%%line_profile\n \n", "%profile -q"])
def test_nothing_to_run_is_one_clear_error(nb, text):
    cell = nb.attempt(text)
    assert (cell.error, reports(cell)) == ("UsageError", [])
    assert "empty" in cell.reply["evalue"] or "needs a statement" in cell.reply["evalue"]


def test_figures_follow_the_report(nb):
    cell = nb.run("%%profile\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);", timeout=120)
    assert ["image/png" in data for data in cell.displays] == [False, True]


def test_only_the_cells_calls_are_listed(nb):
    body = (
        "async def task():\n    await asyncio.sleep(0.01)\nprint(1)\ndisplay(2)\nawait asyncio.gather(task(), task())"
    )
    nb.run(f"%%profile\n{body}")
    rows = nb.last("functions")
    assert {"<cell>": 1, "task": 2, "sleep": 2, "builtins.print": 1}.items() <= nb.calls().items()
    machinery = re.compile(r"/(IPython|ipykernel|nbprof|zmq|tornado|traitlets|jupyter_client)/|selectors|codeop")
    assert [row["file"] for row in rows if machinery.search(row["file"] or "")] == []


def test_a_forked_child_runs_on_and_is_noted(nb):
    body = "def cube(n):\n    return n ** 3\nwith mp.get_context('fork').Pool(2) as pool:\n    cubes = pool.map(cube, [1, 2])"
    assert nb.run(f"%%profile\n%%line_profile\nimport multiprocessing as mp\n{body}\ncubes").result == "[1, 8]"
    assert "Calls in child processes are not counted." in nb.last("notes")
    assert nb.by_line("hits")[5] is None


def test_options_complete_on_tab(nb):
    request = nb.channels.complete("%%line_profile --sor")
    reply = nb.receive("shell", lambda message: message["parent_header"]["msg_id"] == request)["content"]
    assert "%%line_profile --sort" in [
        "%%line_profile --sor"[: reply["cursor_start"]] + match for match in reply["matches"]
    ]


def test_help_lists_the_options(nb):
    [page] = nb.run("%%line_profile?").reply["payload"]
    assert "--device" in page["data"]["text/plain"]
