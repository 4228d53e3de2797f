"""torch.compile sees no change, and its regions are one row each."""

import pytest

from layers.models import Runs, Tower, by_path, calls, has_note, nn, op_counts, recording, torch


@pytest.fixture(autouse=True)
def nothing_stays_compiled():
    """Once torch has compiled something, the line view doubts each 0, in other files' tests too."""
    yield
    torch.compiler.reset()


@pytest.fixture
def backend():
    """Keeps each graph that it is given, in `graphs`."""

    def compile_graph(graph, inputs):
        compile_graph.graphs.append(graph)
        return graph

    compile_graph.graphs = []
    return compile_graph


def test_a_compiled_model_is_not_compiled_again(backend):
    model, x = torch.compile(Tower(), backend=backend, fullgraph=True), torch.ones(5, 6)
    expected = model(x)
    with recording() as p:
        result = model(x)
    model(x)
    assert len(backend.graphs) == 1 and torch.equal(result, expected)
    assert calls(p) == {"": 1} and p.layers[0].name == "compiled Tower()"
    assert op_counts(p.layers[0])["linear"] == 3
    assert has_note(p, "compiled region is one row") and not has_note(p, "own work")


def test_the_compilers_ops_are_not_listed(backend):
    model, x = Tower(), torch.ones(5, 6)
    with recording() as p:
        model.compile(backend=backend, fullgraph=True)
        model(x)
    model(x)
    assert len(backend.graphs) == 1 and has_note(p, "own work")
    assert calls(p) == {"": 1} and op_counts(p.layers[0])["linear"] == 3


def test_a_compiled_function_with_a_graph_break(backend):
    tower = Tower()

    @torch.compile(backend=backend)
    def twice(x):
        first = tower(x)
        torch._dynamo.graph_break()
        return first + tower(x)

    model = Runs(lambda m, x: m.after(twice(x)), after=nn.Tanh())
    with recording() as p:
        model(torch.ones(5, 6))
    assert calls(p) == {"": 1, "<compiled>": 1, "after": 1}
    assert by_path(p)["<compiled>"].name == f"compiled {twice.__qualname__}"
    assert op_counts(by_path(p)["<compiled>"])["linear"] == 6


def test_a_compiled_child_has_its_backward_time(backend):
    model = nn.Sequential(torch.compile(Tower(), backend="aot_eager"), nn.Linear(3, 1))
    x = torch.ones(5, 6)
    model(x).sum().backward()
    with recording() as p:
        model(x).sum().backward()
    assert calls(p) == {"": 1, "0": 1, "1": 1}
    assert by_path(p)["0"].backward_host_ns > 0 and op_counts(by_path(p)["0"])["tanh_backward"] == 2


def test_the_line_view_names_what_may_have_run_compiled(kernel):
    kernel.run("import nbprof, torch", timeout=120)
    cell = """%%line_profile -q
def inlined(x):
    return x + 1
@torch.compile(backend="eager")
def outer(x):
    return inlined(x) * 2
def plain(x):
    return outer(x)
plain(torch.ones(2))
"""
    kernel.run(cell, timeout=120)
    notes = kernel.run("print(*nbprof.last().notes)").text()
    assert "has compiled outer." in notes and "No line of inlined was seen" in notes
    assert "plain" not in notes and "replaced" not in notes
    kernel.run("%%line_profile -q --follow\nplain(torch.ones(2))")
    hits = kernel.evaluate("{row.source.strip(): row.hits for row in nbprof.last().lines}")
    assert (hits["return outer(x)"], hits["return inlined(x) * 2"]) == (1, None)
