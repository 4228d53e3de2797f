"""--layers in a notebook."""

import json
import subprocess
import sys

import pytest

from support.client import Client

SETUP = """
import nbprof, torch
from torch import nn
torch.set_num_threads(1)
model = nn.Sequential(nn.Sequential(nn.Linear(3, 5), nn.GELU()), nn.Linear(5, 1))
x = torch.ones(7, 3)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cells")


@pytest.fixture(scope="module")
def notebook(folder):
    pytest.importorskip("torch", reason="torch is not installed")
    with Client(cwd=folder) as client:
        client.run(SETUP, timeout=180)
        yield client


def test_the_report_shows_the_layers(notebook):
    cell = notebook.run("%%profile --layers\nmodel(x).sum().backward()")
    [report] = cell.displays
    for form in ("text/plain", "text/html"):
        assert "Linear(weight=float32[5, 3], bias=float32[5])" in report[form] and "Backward" in report[form]
    assert cell.shown_types == ["display_data"]
    assert not [name for name in notebook.evaluate("[f.name for f in nbprof.last().functions]") if "Layers" in name]


def test_depth_hides_the_inner_layers(notebook):
    [report] = notebook.run("%%line_profile --layers --depth 2\nmodel(x);").displays
    assert "Linear(weight=float32[1, 5]" in report["text/plain"] and "GELU()" not in report["text/plain"]


def test_stacked_with_both_views_and_steps(notebook):
    notebook.run("%%profile --layers --steps 1:3\n%%line_profile\nfor _ in range(5):\n    model(x)\n    nbprof.step()")
    profile = notebook.evaluate("nbprof.last().to_dict()")
    assert (profile["layers"][0]["calls"], profile["lines"][3]["hits"]) == (2, 2)
    assert [row["calls"] for row in profile["functions"] if row["name"] == "Module._wrapped_call_impl"] == [10]


def test_an_error_gives_the_layers_so_far(notebook):
    cell = notebook.attempt("%%profile --layers\nmodel(x.T)")
    assert cell.error == "RuntimeError" and "Linear(weight=float32[5, 3]" in cell.displays[0]["text/plain"]
    notebook.run("%profile --layers model(x)")
    assert notebook.evaluate("[layer.calls for layer in nbprof.last().layers]") == [1]


def test_the_layers_nest_in_the_trace(notebook, folder):
    notebook.run("%%profile --layers --timeline\nmodel(x).sum().backward()")
    notebook.run("nbprof.last().export('trace.json')")
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    spans = {each["name"]: (each["ts"], each["ts"] + each["dur"]) for each in events if each.get("cat") == "layer"}
    root, block, gelu = spans["Sequential()"], spans["0: Sequential()"], spans["0.1: GELU()"]
    assert root[0] < block[0] < gelu[0] < gelu[1] < block[1] < root[1] < spans["0.1: GELU() backward"][0]


def test_a_full_timeline_says_so(notebook):
    notebook.run("%%line_profile --layers --timeline --set max_events=3\nmodel(x)")
    assert any("first 3 layer calls and dropped 2" in note for note in notebook.evaluate("nbprof.last().notes"))


def test_the_compiler_can_be_imported_in_the_cell(notebook):
    assert notebook.evaluate("'torch._dynamo' in __import__('sys').modules") is False
    notebook.run("%%profile --layers\ndef run(x):\n    return model(x)\ntorch.compile(run, backend='eager')(x)", 180)
    roots = notebook.evaluate("[(layer.name, layer.children) for layer in nbprof.last().layers]")
    assert roots[0] == ["compiled run", []]


def test_a_forked_child_runs_the_model_undisturbed(notebook):
    notebook.run("""%%profile --layers
import os
if not (child := os.fork()):
    model(x)
    os._exit(7)
status = os.waitpid(child, 0)[1]
model(x)""")
    assert notebook.evaluate("(os.waitstatus_to_exitcode(status), nbprof.last().layers[0].calls)") == [7, 1]


def test_without_torch_the_cell_does_not_run(kernel):
    kernel.run("import sys\nsys.modules['torch'] = None\nran = False")
    cell = kernel.attempt("%%profile --layers\nran = True")
    assert cell.error == "UsageError" and "--layers needs torch" in cell.reply["evalue"]
    assert kernel.evaluate("ran") is False


def test_a_torch_that_cannot_be_read_still_gives_its_modules():
    script = """
import torch, nbprof
real = torch.autograd._record_function_with_args_enter
torch.autograd._record_function_with_args_enter = lambda name, *values: real(name, values[0], *values[:0:-1])
with nbprof.profile(layers=True, quiet=True) as p:
    torch.nn.Linear(2, 2)(torch.ones(2)).sum().backward()
[layer] = p.layers
print(layer.calls, layer.ops, layer.backward_host_ns, *p.notes)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.startswith("1 [] None Ops and backward time were not measured")
