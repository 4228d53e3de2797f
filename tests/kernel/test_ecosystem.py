"""Libraries and front ends that know nothing of this kernel."""

import base64
import os
import sys

import nbclient
import nbformat
import papermill
import pexpect
import pytest

WIDGET = "application/vnd.jupyter.widget-view+json"


def notebook(*sources):
    made = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    made.metadata.kernelspec = {"name": "nbprof", "display_name": "nbprof", "language": "python"}
    return made


def move_slider(kernel, expression, value):
    update = {"method": "update", "state": {"value": value}, "buffer_paths": []}
    return kernel.send("shell", "comm_msg", {"comm_id": kernel.evaluate(f"{expression}.model_id"), "data": update})


@pytest.mark.parametrize("magic", ["", "%matplotlib inline"])
def test_matplotlib(shared, magic):
    (figure,) = shared.run(f"{magic}\nimport matplotlib.pyplot as plt\nplt.bar([1], [2]);").displays
    assert base64.b64decode(figure["image/png"]).startswith(b"\x89PNG")


def test_widget_follows_the_front_end(shared):
    assert WIDGET in shared.run("import ipywidgets; knob = ipywidgets.IntSlider(); display(knob)").displays[0]
    move_slider(shared, "knob", 17)
    assert shared.evaluate("knob.value") == 17


def test_interact_answers_between_cells(shared):
    shared.run("import ipywidgets\n@ipywidgets.interact(n=(0, 9))\ndef square(n): print('square', n * n)")
    request = move_slider(shared, "square.widget.children[0]", 7)
    assert shared.await_print("square 49")["parent_header"]["msg_id"] == request


def test_tqdm_draws_a_widget(shared):
    cell = shared.run("from tqdm.auto import tqdm\nfor _ in tqdm(range(3)): pass")
    assert WIDGET in cell.displays[0] and "3/3" not in cell.text("stderr")


def test_pandas(shared):
    (result,) = shared.run("import pandas; pandas.DataFrame({'a': [1]})").contents("execute_result")
    assert "<table" in result["data"]["text/html"]
    assert shared.evaluate("pandas.io.formats.console.in_ipython_frontend()") is True


def test_rich(shared):
    assert "font-weight: bold" in shared.run("import rich; rich.print('[bold]loud[/]')").displays[0]["text/html"]


def test_plotly(shared):
    (figure,) = shared.run("import plotly.graph_objects as go; go.Figure(go.Bar(y=[3, 1])).show()").displays
    assert figure["application/vnd.plotly.v1+json"]["data"][0]["y"] == [3, 1]


def test_pip_is_this_environments(shared):
    assert sys.prefix in shared.run("%pip --version").text()


def test_autoreload(start, tmp_path):
    kernel, module = start(), tmp_path / "edited.py"
    module.write_text("def answer(): return 1")
    kernel.run("%load_ext autoreload\n%autoreload 2\nfrom edited import answer")
    module.write_text("def answer(): return 22")
    os.utime(module, (0, module.stat().st_mtime + 5))
    assert kernel.run("answer()").result == "22"


def test_nbclient_records_an_output_widget(tmp_path):
    # nbclient can miss any kernel's reply if it arrives just as the widget's state is sent back, hence the pause.
    code = "import ipywidgets, time; out = ipywidgets.Output()\nwith out: print('in')\nprint('out'); time.sleep(0.5)"
    done = nbclient.execute(notebook(code), tmp_path)
    assert [output.text for output in done.cells[0].outputs] == ["out\n"]
    states = done.metadata.widgets["application/vnd.jupyter.widget-state+json"]["state"].values()
    assert [output["text"] for each in states for output in each["state"].get("outputs", ())] == ["in\n"]


def test_papermill(tmp_path):
    source = notebook("n = 1", "print(n * 2)")
    source.cells[0].metadata.tags = ["parameters"]
    nbformat.write(source, tmp_path / "in.ipynb")
    done = papermill.execute_notebook(tmp_path / "in.ipynb", tmp_path / "out.ipynb", {"n": 21}, progress_bar=False)
    assert done.cells[-1].outputs[0].text == "42\n"


def test_console_attaches_and_leaves_the_kernel_running(shared):
    shared.run("from_notebook = 6000")
    arguments = ["-m", "jupyter_console", "--simple-prompt", "--existing", shared.manager.connection_file]
    with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=60) as console:
        console.expect(r"In \[\d+\]")
        console.sendline("from_console = from_notebook + 7; from_console")
        console.expect("6007")
        console.expect(r"In \[\d+\]")
    assert shared.evaluate("from_console") == 6007


def test_nest_asyncio(start):
    kernel = start()
    kernel.run(
        "import asyncio\nasync def tick():\n    while True: await asyncio.sleep(0)\ntask = asyncio.create_task(tick())"
    )
    code = "import nest_asyncio2; nest_asyncio2.apply(); asyncio.run(asyncio.sleep(0.05, 4))"
    first, second = kernel.submit(code + " + task.cancel()"), kernel.submit("6")
    cell = kernel.finish(first)
    assert (cell.result, cell.text("stderr"), kernel.finish(second).result) == ("5", "", "6")


def test_tk_handles_its_events_between_cells(shared):
    pytest.importorskip("tkinter", reason="this Python was built without Tk")
    shared.run("%gui tk\nimport tkinter; tcl = tkinter.Tcl(); tcl.after(50, print, 'from Tk');")
    assert shared.await_print("from Tk")
    shared.run("%gui")
