"""Memory in reports, files, exports and comparisons."""

import json
import re
import subprocess
import sys

import pytest

import nbprof
from memory.sizes import about
from support.shell import other_notes

CELL = "small = bytes(5_000_000)\nlarge = bytes({size}) if '<b>' else 0\ntime.sleep(0.01)\ndel large"


@pytest.fixture
def record(shell):
    return lambda size, flags="": shell.profile(f"%%line_profile --memory {flags}\n%%profile", CELL.format(size=size))


def test_the_report(record):
    profile = record(15_000_000)
    text, html = (profile._repr_mimebundle_()[kind] for kind in ("text/plain", "text/html"))
    assert re.search(r"Memory peaked at 20\.\d MB, and 7\d% of that was held by\s+line 4", text)
    assert "Peak" in text and "Retained" in text
    chart = html.partition("<div class='memory'")[2]
    assert "height:100%" in chart and "&lt;b&gt;" in chart and "'<b>'" not in chart


def test_the_chart_has_a_layer_for_each_line_and_what_stays_lies_lowest(record):
    chart = record(15_000_000)._repr_mimebundle_()["text/html"].partition("<div class='memory'")[2]
    assert "height:100%;--1:25%;--2:100%" in chart
    assert re.findall(r"class='m(\d)'></i>line (\d)", chart) == [("1", "3"), ("2", "4")]


def test_sorting_by_memory(record):
    table = str(record(15_000_000, "-s memory")).partition("Source")[2]
    assert table.index("large = ") < table.index("small = ")


def test_a_quick_line_of_a_long_cell_is_shown_for_its_memory(shell):
    cell = "time.sleep(0.2)\n" + "pass\n" * 40 + "x = bytes(10**8)\n" + "pass\n" * 40
    table = str(shell.profile("%%line_profile --memory", cell)).partition("Source")[2]
    assert "more lines" in table and "x = bytes" in table


def test_saving_and_merging(record, tmp_path):
    profile = record(15_000_000)
    profile.save(tmp_path / "run.nbprof")
    assert nbprof.load(tmp_path / "run.nbprof").to_dict() == profile.to_dict()
    merged = nbprof.merge([profile, profile])
    assert [merged.memory.peak_bytes, merged.memory.retained_bytes, merged.lines[3].peak_bytes] == about(20, 10, 15)
    assert merged.findings[-1].share == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("view", ["lines", "functions"])
def test_stacks_weighed_by_bytes(record, tmp_path, view):
    profile = record(15_000_000)
    profile.export(tmp_path / "run.bytes.folded", view=view)
    profile.export(tmp_path / "run.speedscope.json", view=view)
    folded = sum(int(row.split()[-1]) for row in (tmp_path / "run.bytes.folded").read_text().splitlines())
    graphs = json.loads((tmp_path / "run.speedscope.json").read_text())["profiles"]
    [weighed] = [graph for graph in graphs if graph["unit"] == "bytes"]
    assert [folded, sum(weighed["weights"])] == about(20, 20)


def test_bytes_need_the_flag(shell, tmp_path):
    with pytest.raises(ValueError, match="record it with --memory"):
        shell.profile("%%profile", "pass").export(tmp_path / "run.bytes.folded")


def test_comparing_peaks(record, shell, tmp_path):
    runs = {"low": record(15_000_000), "high": record(35_000_000), "none": shell.profile("%%profile", "pass")}
    diff = nbprof.diff(runs["low"], runs["high"])
    assert [diff.before_peak_bytes, diff.after_peak_bytes] == about(20, 40) and diff.peak_bytes_verdict == "more"
    assert "Peak memory: " in str(diff)
    assert nbprof.diff(runs["low"], runs["none"]).peak_bytes_verdict == "same"
    for name, profile in runs.items():
        profile.save(tmp_path / f"{name}.nbprof")

    def status(before, after, allowed):
        arguments = ["diff", f"{before}.nbprof", f"{after}.nbprof", "--fail-over-memory", allowed]
        return subprocess.run(
            [sys.executable, "-m", "nbprof", *arguments], cwd=tmp_path, capture_output=True
        ).returncode

    assert [status("low", "high", "50%"), status("low", "high", "150%"), status("high", "low", "5%")] == [1, 0, 0]
    assert status("low", "none", "50%") == 2


def test_the_kernel_has_nothing_out_of_reach(kernel):
    kernel.run("import nbprof, numpy")
    kernel.run("%%line_profile --memory\nx = numpy.ones(10**6)")
    assert not other_notes(kernel.evaluate("nbprof.last().notes"))
