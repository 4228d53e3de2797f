"""The report on a stream: its width, colours and encoding."""

import io
import re
import subprocess
import sys

import pexpect
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcswidth

from nbprof._core.report import render
from nbprof._results import _report
from report import samples
from report.samples import lines, profile

COLOUR = re.compile(r"\x1b\[\d+m")
SHOW = "import sys; from nbprof._results import _profile as p, _report as r; r.show(p.load(sys.argv[1])._data, None, r.Style())"


@pytest.fixture
def on_a_terminal(tmp_path, monkeypatch):
    samples.on_a_device().save(tmp_path / "a.nbprof")
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)

    def show(columns, code=SHOW):
        arguments = ["-c", code, str(tmp_path / "a.nbprof")]
        with pexpect.spawn(sys.executable, arguments, dimensions=(50, columns), encoding="utf-8") as child:
            return child.read().replace("\r\n", "\n")

    return show


def test_terminal_gets_colour_and_its_width(on_a_terminal):
    shown = on_a_terminal(60)
    plain = COLOUR.sub("", shown)
    assert plain != shown and max(map(wcswidth, plain.split("\n"))) <= 60
    assert "80.0 ms      saxpy(queue, x)" in plain
    assert "A wider terminal shows: Wait" in plain


def test_result_in_the_console_fits_too(on_a_terminal):
    shown = on_a_terminal(60, "import sys, nbprof; print(nbprof.load(sys.argv[1])._repr_mimebundle_()['text/plain'])")
    assert "saxpy" in shown and max(map(wcswidth, shown.split("\n"))) <= 60


@pytest.mark.parametrize(("name", "value"), [("NO_COLOR", "1"), ("TERM", "dumb")])
def test_colour_can_be_refused(on_a_terminal, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    shown = on_a_terminal(100)
    assert "saxpy" in shown and "\x1b" not in shown


def test_pipe_gets_the_plain_text(capsys, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    _report.show(samples.stacked()._data, None, _report.Style())
    assert capsys.readouterr().out == str(samples.stacked())


def test_ascii_stream_gets_ascii(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    _report.show(samples.stacked()._data, "lines", _report.Style())
    shown = sys.stdout.buffer.getvalue().decode("ascii")
    assert "60%  ########  frame" in shown and "7.50 us" in shown


def test_wide_characters_are_cut_by_their_width():
    shown = render(profile(10, lines=lines(("名前" * 60, 1, 10)))._data, "text", width=80)
    assert wcswidth(shown.split("\n")[-2]) in (79, 80) and shown.endswith("...\n")


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.text(st.characters(codec="utf-8", min_codepoint=1, max_codepoint=0x2100), max_size=60), st.integers(20, 150))
def test_no_text_is_obeyed_and_colour_changes_nothing_else(source, width):
    recorded = profile(10, notes=[source], lines=lines((source, 1, 10)), functions=[samples.function(source, 1, 10)])
    plain = render(recorded._data, "text", width=width)
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", plain)
    assert COLOUR.sub("", render(recorded._data, "text", width=width, colour=True)) == plain


@pytest.mark.parametrize("width", [70, 71])
def test_long_path_keeps_its_end(width):
    recorded = profile(10, functions=[samples.function("f", 1, 10, file=samples.PANDAS + "名前" * 20 + ".py", line=7)])
    row = render(recorded._data, "text", width=width).split("\n")[-2]
    assert re.search(r"f  \.\.\.[名前]+\.py:7$", row) and width - 1 <= wcswidth(row) <= width


def test_console_prints_the_text_and_capture_takes_it_as_an_output(tmp_path):
    (tmp_path / "cells.ipy").write_text(
        "from nbprof._results import _report\n"
        "from nbprof._core.profile import empty\n"
        "show = lambda: _report.show(empty(), None, _report.Style()) and None\n"
        "show()\n"
        "get_ipython().run_cell_magic('capture', 'kept', 'show()')\n"
        "print(repr(kept.stdout), [sorted(output.data) for output in kept.outputs])\n"
    )
    printed = subprocess.check_output([sys.executable, "-m", "IPython", str(tmp_path / "cells.ipy")], text=True)
    assert printed.endswith("Nothing was recorded.\n'' [['text/html', 'text/plain']]\n")
