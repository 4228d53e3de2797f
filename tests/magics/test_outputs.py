"""The time that goes into a cell's result and figures, after its last statement."""

import json

import pytest

import nbprof
from support.shell import MS

SLOW = "class Slow:\n    def __repr__(self):\n        time.sleep(0.2)\n        return 'shown'"
# What matplotlib-inline does: it displays the figures in a callback of post_execute.
AFTERWARDS = """
def afterwards(action):
    def callback():
        get_ipython().events.unregister("post_execute", callback)
        action()
    get_ipython().events.register("post_execute", callback)
"""


def output_moments(profile):
    saved = json.loads(profile._data.to_json())
    return [
        (saved["frames"][row["frame"]] if "frame" in row else None, row["ns"])
        for row in saved["moments"]
        if row["cause"] == "output"
    ]


def test_a_slow_result_updates_the_report_that_stands_before_it(nb, header):
    nb.run(SLOW)
    cell = nb.run(f"{header}\nSlow()")
    count = header.count("%%")
    assert cell.output_types == [*["display_data"] * count, "execute_result", *["update_display_data"] * count]
    first, final = cell.contents("display_data"), cell.contents("update_display_data")
    assert [each["transient"] for each in first] == [each["transient"] for each in final]
    assert len({each["transient"]["display_id"] for each in first}) == count
    assert nb.last("wall_ns") < 200 * MS <= nb.last("output_ns")


def test_inline_figures_count_and_so_do_those_of_a_cell_that_fails_or_awaits(nb):
    pytest.importorskip("matplotlib")
    nb.run("import matplotlib.pyplot as plt")
    nb.run("def plot():\n    plt.plot([1])[0].draw = lambda renderer: time.sleep(0.1)")
    for rest in ("", "1 / 0", "await asyncio.sleep(0)"):
        cell = nb.attempt(f"%%line_profile\nplot()\n{rest}")
        assert any("image/png" in data for data in cell.displays)
        assert cell.output_types[-1] == "update_display_data" and nb.last("output_ns") >= 100 * MS


def test_a_saved_notebook_holds_only_the_final_report():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    sources = [f"import time\n{SLOW}", "%%line_profile\nSlow()"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    report, result = nbclient.execute(notebook, kernel_name="nbprof").cells[1].outputs
    assert "showing the result" in report.data["text/plain"] and result.data["text/plain"] == "shown"


def test_the_result_is_on_its_line_and_figures_are_on_none(shell):
    shell.run(SLOW + AFTERWARDS)
    profile = shell.profile("%%profile", "afterwards(lambda: display(Slow()))\n[\n    Slow()]")
    (frame, result_ns), (no_frame, figures_ns) = output_moments(profile)
    assert (frame["line"], frame["source"], no_frame) == (3, "[", None)
    assert min(result_ns, figures_ns) >= 200 * MS and profile.output_ns == result_ns + figures_ns


def test_callbacks_that_draw_nothing_and_our_own_report_do_not_count(shell):
    shell.run(AFTERWARDS)
    before = {event: list(each) for event, each in shell.ipython.events.callbacks.items()}
    for header, last in (("%%profile", "pass"), ("%%profile -r", "1")):
        assert shell.profile(header, f"afterwards(lambda: time.sleep(0.05))\n{last}").output_ns == 0
    assert shell.ipython.events.callbacks == before


def test_files_and_a_captured_report_get_the_time(shell, tmp_path):
    shell.run(SLOW)
    files = f"-D {tmp_path}/a.nbprof -T {tmp_path}/a.txt --save-dir {tmp_path}/job"
    profile = shell.profile(f"%%line_profile {files}", "Slow()")
    assert nbprof.load(tmp_path / "a.nbprof").output_ns == profile.output_ns >= 200 * MS
    assert [nbprof.load(file).output_ns for file in tmp_path.glob("job/*.nbprof")] == [profile.output_ns]
    [report] = [each.data["text/plain"] for each in shell.output.outputs if "text/html" in each.data]
    assert report == (tmp_path / "a.txt").read_text() == str(profile)


def test_a_statement_has_the_outputs_only_of_a_cell_that_holds_nothing_else(shell):
    shell.run(SLOW)
    shell.run("%profile Slow()")
    assert nbprof.last().output_ns >= 200 * MS
    shell.run("%profile 1\nSlow()")
    assert nbprof.last().output_ns is None


@pytest.mark.parametrize(
    "cell", ["with nbprof.profile():\n    pass\n1", "%%profile --steps 0:1\nnbprof.step()\n1"], ids=["block", "window"]
)
def test_a_profile_that_ends_before_the_cell_has_no_outputs(shell, cell):
    shell.run(cell)
    assert nbprof.last().output_ns is None
