"""What the views say, read from their text."""

import re
from pathlib import Path

import pytest

from nbprof._results import _report
from nbprof._results._profile import Profile
from report import samples
from report.samples import function, lines, profile

EXPECTED = {
    "stacked": samples.stacked,
    "device": samples.on_a_device,
    "explained": samples.explained,
    "routed": samples.routed,
    "merged": samples.merged,
    "sampled": samples.sampled,
    "model": lambda: samples.model(2),
    "summary": lambda: samples.model(12, on_device=True),
}


def text(recorded, view=None, **style):
    return _report.text(recorded._data, view, _report.Style(**style))


def line_numbers(report):
    return [int(number) for number in re.findall(r"^ *(\d+) .*value_", report, re.MULTILINE)]


@pytest.mark.parametrize("name", EXPECTED)
def test_report_is_as_expected(name):
    assert text(EXPECTED[name]()) == (Path(__file__).parent / "expected" / f"{name}.txt").read_text("utf-8")


def test_empty_profile_says_so():
    assert text(Profile()) == "Nothing was recorded.\n"


def test_unknown_view_is_named():
    with pytest.raises(ValueError, match=r"no view 'line'.*lines, functions"):
        text(samples.stacked(), "line")


def test_view_that_was_not_recorded_says_how_to_get_it():
    assert "Functions were not recorded: `%%profile` records them." in text(samples.routed(), "functions")


def test_decorators_wrapper_is_not_blamed():
    library = samples.PANDAS + "strings.py"
    functions = [function("<cell>", 1, 1, 100), function("check.<locals>.wrapper", 1, 1, 99, file=library)]
    functions += [function("title", 1, 8, 98, file=library), function("map_each", 1, 90, file=None)]
    paths = [samples.call(at - 1 if at else None, at, 1, ms, 100 - at) for at, ms in enumerate((1, 1, 8, 90))]
    report = text(profile(100, functions=functions, call_paths=paths))
    assert "98% went to `title`" in report and "<cell> → title (" in report


def test_shares_leave_out_the_probes_and_say_so():
    report = text(profile(100, overhead_ns=60 * samples.MS, lines=lines(("work()", 1, 40))))
    assert "100% went to line 1" in report and "Profiling itself cost about 60.0 ms" in report


def test_a_costly_function_profile_says_how_far_off_it_may_be():
    def report(overhead_ms, **rows):
        return " ".join(text(profile(100, overhead_ns=overhead_ms * samples.MS, **rows)).split())

    functions = [function("<cell>", 1, 40, 40)]
    assert "may be off by 15.0 ms in all. `--sample` gives truer times" in report(60, functions=functions)
    assert "may be off" not in report(20, functions=functions)
    assert "may be off" not in report(60, functions=[function("<cell>", None, 40, 40)])  # it was sampled
    assert "may be off" not in report(60, lines=lines(("work()", 1, 40)))


def test_shares_of_threads_add_up():
    report = text(profile(100, lines=lines(("one()", 1, 100), ("other()", 1, 100))))
    assert "50% went to line 1" in report and "Shares are of 200 ms, the time summed over threads" in report


def test_stacked_reports_show_device_operations_once_and_each_view_alone_has_the_notes():
    device = samples.on_a_device()._data
    tables = {name: device.rows(name) for name in ("lines", "device_ops", "devices")}
    both = profile(100, notes=["A note."], functions=[function("<cell>", 1, 100)], **tables)
    assert ["Device operations" in text(both, view) for view in ("lines", "functions")] == [True, False]
    assert all("Note: A note." in text(both, view) for view in ("lines", "functions"))
    del tables["lines"]
    assert "Device operations" in text(profile(100, functions=[function("<cell>", 1, 100)], **tables), "functions")


def test_long_cell_folds_its_cold_stretches():
    report = text(samples.long_cell(300, hot_line=200))
    shown = line_numbers(report)
    assert {199, 200, 201} <= set(shown) and len(shown) < 20
    assert len(shown) + sum(map(int, re.findall(r"(\d+) more lines?", report))) == 300
    assert "`-l N`" in report


def test_limit_chooses_the_hottest_lines_or_unfolds_all():
    cell = samples.long_cell(300, hot_line=200)
    assert line_numbers(text(cell, limit=1)) == [200]
    assert line_numbers(text(cell, limit=300)) == list(range(1, 301))
    assert line_numbers(text(cell, sort="self", limit=2)) == [200, 1]


def test_sorting_lines_by_what_was_not_measured_still_shows_them():
    assert line_numbers(text(samples.long_cell(3, hot_line=2), sort="device")) == [1, 2, 3]


def test_added_source_has_a_heading():
    rows = lines(("f()", 1, 5)) + lines(("def f():", 0), ("    pass", 1, 5), file=samples.PANDAS + "frame.py")
    assert "f()\npandas/core/frame.py\n" in text(profile(10, lines=rows))


@pytest.mark.parametrize(
    ("sort", "first"),
    [("self", "Series.__init__"), ("total", "DataFrame.apply"), ("calls", "Series.__init__"), ("name", "DataFrame")],
)
def test_functions_sort(sort, first):
    assert first in text(samples.stacked(), "functions", sort=sort).split("built-ins\n")[1].split("\n")[0]


def test_limit_counts_functions_of_both_groups_and_keeps_one_of_each():
    report = text(samples.many_functions(50), limit=3)
    assert re.findall(r"function_(\d+) ", report.split("Calls")[1]) == ["50", "49"]
    assert "48 more functions" in report
    assert re.search(r"Your code.*\n.*<cell>", report)
    assert "47 more functions" in text(samples.many_functions(50), limit=3, sort="self")


def test_layer_filters():
    small = samples.model(2)
    assert "Block  blocks.1" in text(small, depth=2) and "Linear(" not in text(small, depth=2)
    assert "Linear(" in text(small, min_share=10) and "ReLU  " not in text(small, min_share=10)
    assert "leaves out 2 modules" in text(small, min_share=10)


@pytest.mark.parametrize(
    ("stack", "column", "label"),
    [
        ("", "Host", "mm()"),
        ("backward", "Backward", "mm()"),
        ("MmBackward0() <- backward", "Backward", "mm()  <- MmBackward0()"),
        ("conv_backward()", "Host", "mm()  <- conv_backward()"),
    ],
)
def test_an_ops_time_stands_under_its_pass(stack, column, label):
    op = {"layer": 1, "name": "mm()", "stack": stack, "kernels": "", "calls": 1, "host_ns": 4_440_000}
    report = text(profile(100, layers=samples.model(1)._data.rows("layers"), layer_ops=[op]))
    [titles], [row] = (re.findall(f".*{word}.*", report) for word in ("Calls", "4.44 ms"))
    assert row.endswith(label) and row[: titles.index(column) + len(column)].endswith("4.44 ms")


def test_time_outside_modules_is_not_the_layers():
    outside = {"name": "(outside any module)", "path": "<outside>", "calls": 1, "host_ns": samples.MS}
    report = text(profile(2, layers=[outside]))
    assert "The layers took" not in report and "<outside>" not in report


def test_either_layer_view_can_be_asked_for():
    assert "blocks.11.down" in text(samples.model(12), "layers")
    assert "2 × Block" in text(samples.model(2), "summary")


def test_siblings_with_different_insides_do_not_fold():
    layers = samples.model(3)._data.rows("layers")
    layers[-1]["name"] = "GELU"
    assert re.findall(r"(\d × )?Block  (blocks.\d)", text(profile(100, layers=layers), "summary")) == [
        ("2 × ", "blocks.0"),
        ("", "blocks.2"),
    ]


def test_long_layer_name_is_trimmed_and_keeps_its_path():
    layers = samples.model(1)._data.rows("layers")
    layers[1]["name"] = f"LSTM({', '.join(['weight=float32[512, 512]'] * 12)})"
    assert re.search(r"LSTM\(.{40,100}\.\.\.  embed\n", text(profile(100, layers=layers)))


def test_limit_keeps_the_slow_line_before_its_callers():
    rows = lines(("    value_slow()", 1, 90), ("    value_inner()", 1, 1, 91), ("value_outer()", 1, 9, 100))
    assert line_numbers(text(profile(100, lines=rows), limit=2)) == [1, 3]


def test_errors_are_explained_only_where_they_show_and_never_by_0_samples():
    rows = lines(("slow()", 1, 90), ("quick()", 999, 1, {"error_ns": samples.MS}))
    assert "from 7 samples" in text(profile(100, samples=7, lines=rows))
    assert "±" not in text(profile(100, samples=7, lines=rows), limit=1)
    assert "no sample fell in them" in text(profile(100, samples=0, lines=rows))


@pytest.mark.parametrize("table", [{"lines": lines(("n = 1", None))}, {"functions": []}])
def test_a_run_that_ends_before_its_first_sample_says_so(table):
    report = text(profile(0.1, samples=0, **table))
    assert "Without `--sample`" in report and "0 samples" not in report


def test_a_line_without_time_shows_no_error():
    rows = lines(("# a comment", None, 0, {"error_ns": samples.MS}), ("work()", None, 99, {"error_ns": 2 * samples.MS}))
    assert re.findall(r"±\d\S*", text(profile(100, samples=99, lines=rows))) == ["±2.00"]


def test_a_librarys_waiting_threads_are_not_blamed():
    functions = [function("<cell>", 1, 10, 100), function("fit", 1, 90, file=None)]
    functions += [function("Thread._bootstrap", 3, 0, 300, file="threading.py"), function("acquire", 3, 300, file=None)]
    paths = [samples.call(*row) for row in [(None, 0, 1, 10, 100), (0, 1, 1, 90, 90)]]
    paths += [samples.call(*row) for row in [(None, 2, 3, 0, 300), (2, 3, 3, 300, 300)]]
    report = text(profile(100, functions=functions, call_paths=paths))
    assert "90% went to `fit`" in report and "Hottest path: <cell> → fit" in report


def test_the_hottest_path_to_a_workers_line_has_that_lines_time():
    frames = [samples.frame("pool.map(helper, parts)", 1)]
    frames += [
        samples.frame(source, line, source, parent=0, file="jobs.py", in_worker=1)
        for line, source in enumerate(["load(part)", "score(part)"], 2)
    ]
    moments = samples.moments((0, "workers", 10), (1, "workers", 30), (2, "workers", 60))
    report = text(profile(100, samples=100, frames=frames, moments=moments))
    assert "Hottest path: <cell> → helper → score (60.0 ms)." in report


def test_nothing_recorded_is_said_once():
    assert text(profile(0, notes=["Nothing was recorded on rank 1."])) == "Note: Nothing was recorded on rank 1.\n"


def test_every_line_of_a_notebook_names_its_cell():
    rows = lines(("first()", 1, 90), file="n.ipynb cell 1") + lines(("second()", 1, 10), file="n.ipynb cell 2")
    report = text(profile(100, lines=rows), sort="total")
    assert "went to n.ipynb cell 1, line 1" in report and "first()  n.ipynb cell 1" in report
