"""Lines keep the numbers and the text that they were typed with."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbprof
from nbprof._ipython._translation import translate
from nbprof._recording import _recording
from support.shell import hits

CELLS = {
    "blank lines": ("\n\n%%line_profile\n\n\nn = 1\n\nn = 2", {6: 1, 8: 1}),
    "continued escapes": (
        "%%line_profile\n!true \\\n  a \\\n  b\nwhere = %pwd\nn = 1 + \\\n  2\nn",
        {2: 1, 5: 1, 6: 1, 8: 1},
    ),
    "indented body": ("%%line_profile\n    if True:\n        n = 1", {2: 1, 3: 1}),
    "indented magic": ("  %%line_profile\n  n = 1", {2: 1}),
    "pasted prompts": ("%%line_profile\n>>> for n in 'ab':\n...     m = n", {2: 3, 3: 2}),
    "magic without its sign": ("%%line_profile\npwd", {2: 1}),
    "not line ends": ("%%line_profile\ntext = 'x\x0cy\u2028z\x1c'\nимя = 2", {2: 1, 3: 1}),
    "only a comment": ("%%line_profile\n# nothing yet", {}),
}


@pytest.mark.parametrize("name", CELLS)
def test_rows_are_the_lines_as_typed(shell, name):
    cell, expected = CELLS[name]
    shell.run(cell)
    assert [row.source for row in nbprof.last().lines] == cell.split("\n")
    assert hits(nbprof.last()) == expected


def test_windows_line_ends(shell):
    shell.run("%%line_profile\r\nn = 1\r\nn = 2\r\n")
    assert [(row.source, row.hits) for row in nbprof.last().lines] == [
        ("%%line_profile", 0),
        ("n = 1", 1),
        ("n = 2", 1),
    ]


def test_source_stays_text_in_html(shell):
    shell.run("%%line_profile\n文 = '<img src=x onerror=f()>'")
    [report] = shell.output.outputs
    assert "<img" not in report.data["text/html"]
    assert "文 = '<img" in report.data["text/plain"]


@pytest.mark.parametrize("cell", ["# %%profile\n1", "#%%profile\n1", "profile = 1", "'''\n%%profile\n'''"])
def test_other_cells_are_left_alone(shell, cell):
    before = nbprof.last()
    shell.run(cell)
    assert nbprof.last() is before
    assert shell.names["In"][-1] == cell


def test_a_magic_with_a_longer_name_is_not_ours(shell):
    shell.ipython.register_magic_function(lambda line, cell: cell, "cell", "profile_memory")
    assert shell.run("%%profile_memory\nbody").result == "body\n"


def test_a_cell_from_the_history_is_profiled_again(shell):
    first = shell.profile("%%line_profile", "n = 1")
    shell.run(shell.names["In"][-1])
    assert nbprof.last() is not first
    assert hits(nbprof.last()) == {2: 1}


def test_completeness_is_that_of_any_cell_magic(shell):
    check = shell.ipython.input_transformer_manager.check_complete
    assert [check("%%profile\nn = 1")[0], check("%%profile\nn = 1\n\n")[0]] == ["incomplete", "complete"]


def test_translating_never_raises_and_never_moves_a_line(shell):
    pieces = ["%%profile -q", "%%line_profile", "", "  ", "!a \\", "x = (", ")", "'''", "n = 1", "\x0c", "%pwd", "f?"]

    @settings(max_examples=300, deadline=None, derandomize=True)
    @given(st.lists(st.sampled_from(pieces), max_size=8))
    def check(lines):
        text = "\n".join(["%%profile", *lines, "", "last = 1\n"])
        python = translate(shell.ipython, text, [], []).lines()
        assert len(python) == len(lines) + 3 or "last = 1" not in python[-1].split("get_ipython")[0]

    check()


def test_a_statement_that_ipython_adds_takes_no_lines_hits(shell):
    shell.ipython.ast_node_interactivity = "last_expr_or_assign"
    assert shell.run("%%line_profile\nm = 1\nn = 2").result == 2
    assert hits(nbprof.last()) == {2: 1, 3: 1}


def test_a_magic_below_is_loaded_before_the_recording(shell, monkeypatch):
    find, start, steps = shell.ipython.find_cell_magic, _recording.Recording.start, []
    monkeypatch.setattr(_recording.Recording, "start", lambda self: steps.append("start") or start(self))
    monkeypatch.setattr(shell.ipython, "find_cell_magic", lambda name: steps.append("lookup") or find(name))
    shell.run("%%profile\n%%time\nn = 1")
    assert steps[:2] == ["lookup", "start"]
