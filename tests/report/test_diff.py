import re
from pathlib import Path

import pytest

from nbprof import Profile, diff, merge
from nbprof._cli import main
from report import samples
from report.samples import MS, function, lines, profile


def cell(*rows, name="<ipython-input-2-def>"):
    return profile(sum(ms for _, ms, *_ in rows), lines=lines(*((text, 1, *rest) for text, *rest in rows), file=name))


def verdicts(rows):
    return {row.name: row.verdict for row in rows}


def test_lines_are_matched_by_text_through_an_edit():
    before = cell(("load()", 100), ("slow()", 500), ("save( x )", 50), name=samples.CELL)
    after = cell(("# tidied", 0), ("load()", 200), ("quick()", 5), ("    save(x)", 52))
    compared = diff(before, after)
    assert [(row.before_line, row.after_line, row.verdict) for row in compared.lines] == [
        (None, 1, "new"),
        (1, 2, "slower"),
        (2, None, "gone"),
        (None, 3, "new"),
        (3, 4, "same"),
    ]
    assert (compared.before_ns, compared.after_ns, compared.verdict) == (650 * MS, 257 * MS, "faster")
    assert (compared.lines[2].before_ns, compared.lines[2].after_ns) == (500 * MS, None)
    assert str(compared) == (Path(__file__).parent / "expected" / "diff.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((100,), (108,)),
        ((0.2,), (0.9,)),
        ((11,), (20,)),
        ((100, {"error_ns": 15 * MS}), (150, {"error_ns": 15 * MS})),
    ],
    ids=["a few percent", "under a millisecond", "a stall in a minor row", "within the sampling error"],
)
def test_noise_is_not_a_change(before, after):
    compared = diff(cell(("work()", *before), ("rest()", 900)), cell(("work()", *after), ("rest()", 900)))
    assert verdicts(compared.lines) == {"work()": "same", "rest()": "same"}
    assert compared.verdict == "same" and "slower" not in str(compared)


def test_cost_of_profiling_is_not_a_change():
    assert diff(profile(100, lines=[]), profile(300, overhead_ns=200 * MS, lines=[])).verdict == "same"


def test_functions_are_matched_across_cells_and_machines():
    before = profile(100, functions=[function("f", 1, 90), function("read", 1, 10, file="/a/io.py")])
    moved = function("f", 4, 30, line=9) | {"file": "<ipython-input-7-fff>"}
    after = profile(
        100, functions=[moved, function("read", 1, 10, file="/b/io.py"), function("read", 1, 60, file=None)]
    )
    rows = diff(before, after).functions
    assert [(row.name, row.verdict) for row in rows] == [("f", "faster"), ("read", "same"), ("read", "new")]
    assert (rows[0].before_count, rows[0].after_count) == (1, 4)


def test_device_time_is_judged_apart_from_the_hosts():
    compared = diff(samples.on_a_device(80), samples.on_a_device(20))
    assert (compared.lines[2].verdict, compared.lines[2].device_verdict) == ("same", "faster")
    assert {row.name: row.device_verdict for row in compared.device_ops} == {"upload": "same", "saxpy": "faster"}
    assert "80.0 ms       20.0 ms    4.0× faster  saxpy" in str(compared)


def test_layers_steps_and_routed_calls_are_compared():
    layers = verdicts(diff(samples.model(1), samples.model(2)).layers)
    assert (layers["Net"], layers["blocks.0"], layers["blocks.1"]) == ("slower", "same", "new")
    steps = diff(samples.rank(0, 60), samples.rank(0, 120)).steps
    assert [(row.after_line, row.verdict) for row in steps] == [(2, "slower"), (3, "slower"), (4, "slower")]
    assert verdicts(diff(samples.routed(), samples.stacked()).dispatches) == {"Ridge.fit": "gone", "KMeans.fit": "gone"}


def test_a_job_takes_as_long_as_its_slowest_rank():
    compared = diff(samples.merged(), merge([samples.rank(0, 110), samples.rank(1, 110), samples.rank(2, 110)]))
    assert (compared.before_ns, compared.after_ns, compared.verdict) == (190 * MS, 120 * MS, "faster")


def test_view_that_only_one_recorded_is_not_compared():
    compared = diff(samples.stacked(), cell(("work()", 10)))
    assert compared.functions == [] and "Only one of the two recorded functions" in str(compared)


def test_long_cell_shows_only_what_moved():
    shown = str(diff(samples.long_cell(5000, hot_line=10), samples.long_cell(5000, hot_line=4000)))
    assert "value_10 " in shown and "value_4000 " in shown and "3,989 more lines" in shown and len(shown) < 2000


def test_each_edited_line_stands_with_what_it_replaced():
    before = cell(("rows = load('a.csv')", 100), ("for row in rows:", 5), ("    total += slow(row)", 600), ("end()", 9))
    after = cell(("# faster", 0), ("total = quick(table)", 50), ("rows = load('a.parquet')", 10), ("end()", 9))
    shown = str(diff(before, after))
    assert "`total += slow(row)` became `total = quick(table)`, which takes less time, by 550 ms." in shown
    assert re.search(r"-550 ms +12× faster  total = quick\(table\)\n +was: total \+= slow\(row\)", shown)
    assert re.search(r"-90.0 ms +10× faster  rows = load\('a.parquet'\)\n +was: rows = load\('a.csv'\)", shown)
    assert "gone  for row in rows:" in shown


def test_the_greatest_change_in_time_is_stressed_and_not_the_greatest_ratio():
    compared = diff(cell(("minor()", 50), ("major()", 2000)), cell(("minor()", 0.1), ("major()", 1000)))
    [stressed] = re.findall(r"<tr class='hot'>.*", compared._repr_mimebundle_()["text/html"])
    assert "major" in stressed and "`major()` takes less time" in str(compared)


def test_inner_lines_causes_and_outputs_are_compared():
    def run(source, ms, gc_ms, output_ms):
        inner = lines((source, None, ms, {"cell": 3, "line": 5}), file=samples.EARLIER)
        traced = lines(("report()", 1, ms, {"gc_ns": gc_ms * MS}))
        return profile(ms, lines=traced, inner_lines=inner, output_ns=output_ms * MS)

    compared = diff(run("    day = at.dt.strftime('%d')", 900, 400, 500), run("    day = at.dt.day", 100, 0, 0))
    assert [row.verdict for row in compared.inner_lines] == ["gone", "new"]
    assert (compared.lines[0].before_gc_ns, compared.lines[0].gc_ns_verdict) == (400 * MS, "less")
    assert (compared.before_ns, compared.after_ns) == (1400 * MS, 100 * MS)
    assert "`day = at.dt.strftime('%d')` became `day = at.dt.day`" in str(compared)
    assert "day = at.dt.day  In[3], line 5" in str(compared) and "The outputs took 500 ms before" in str(compared)


def sampled(file, *rows):
    """Each row is a function, a line's number, its source and its milliseconds."""
    inner = lines(*((source, None, ms, {"cell": 3, "line": line}) for _, line, source, ms in rows), file=file)
    frames = [samples.frame(source, line, file=file, function=function) for function, line, source, _ in rows]
    return profile(sum(ms for *_, ms in rows), lines=lines(("run()", 1, 1)), inner_lines=inner, frames=frames)


@pytest.mark.parametrize(
    ("after", "is_edit"),
    [
        ([("clean", 2, "d['s'] = d.a * 2", 5)], True),
        ([("clean", 4, "d['s'] = d.a * 2", 5), ("clean", 5, "save(d)", 50)], True),
        ([("other", 2, "d['s'] = d.a * 2", 5)], False),
        ([("clean", 7, "d['s'] = d.a * 2", 5)], False),
        ([("clean", 2, "d = d.copy()", 5)], False),
        ([("clean", 2, "d['s'] = d.a * 2", 5), ("clean", 1, "save(d)", 50)], False),
    ],
)
def test_sampled_lines_are_an_edit_only_in_one_place(after, is_edit):
    before = sampled(samples.EARLIER, ("clean", 2, "d['s'] = d.apply(score)", 900), ("clean", 3, "save(d)", 50))
    shown = str(diff(before, sampled("<ipython-input-9-abc>", *after)))
    assert f"`d['s'] = d.apply(score)` {'became' if is_edit else 'is gone'}" in shown and ("was:" in shown) == is_edit


@pytest.mark.parametrize(("header", "told"), [("def score(row, n):", "became"), ("def clean(d):", "is gone")])
def test_traced_lines_are_an_edit_only_in_one_function(header, told):
    before = cell(("def score(row):", 0), ("    return row.a * 2", 900), ("run()", 5))
    assert f"`return row.a * 2` {told}" in str(diff(before, cell((header, 0), ("    return d", 5), ("run()", 5))))


def test_what_an_earlier_release_did_not_measure_is_not_a_change():
    compared = diff(profile(1000, lines=samples.explained()._data.rows("lines")), samples.explained())
    assert (compared.verdict, compared.inner_lines) == ("same", [])


def test_notebook_gets_both_forms():
    parts = diff(samples.stacked(600), samples.stacked(110))._repr_mimebundle_()
    assert all("5.5× faster" in parts[kind].replace("\xa0", " ") for kind in ("text/plain", "text/html"))


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="not NoneType"):
        diff(None, samples.stacked())
    with pytest.raises(ValueError, match="'after' profile is empty"):
        diff(samples.stacked(), Profile())


@pytest.mark.parametrize(
    ("after_ms", "flags", "status", "says"),
    [
        (150, [], 0, "1.5× slower"),
        (150, ["--fail-over", "10%"], 1, "50.0% slower, which is over the 10% allowed"),
        (150, ["--fail-over", "60"], 0, "1.5× slower"),
        (108, ["--fail-over", "10%"], 0, "No change beyond noise"),
        (108, ["--fail-over", "5%"], 1, "8% slower"),
        (50, ["--fail-over", "0%"], 0, "2.0× faster"),
    ],
)
def test_command_line(tmp_path, capsys, after_ms, flags, status, says):
    cell(("work()", 100)).save(tmp_path / "a.nbprof")
    cell(("work()", after_ms)).save(tmp_path / "b.nbprof")
    assert main(["diff", str(tmp_path / "a.nbprof"), str(tmp_path / "b.nbprof"), *flags]) == status
    assert says in "".join(capsys.readouterr())


@pytest.mark.parametrize("percentage", ["nan", "ten", "-5%"])
def test_bad_percentage_is_refused(capsys, percentage):
    with pytest.raises(SystemExit, match="2"):
        main(["diff", "a.nbprof", "b.nbprof", f"--fail-over={percentage}"])
    assert "expected a percentage" in capsys.readouterr().err


def test_real_cell_before_and_after_an_edit(kernel):
    kernel.run("%%line_profile\nimport nbprof, time\ntime.sleep(0.6)")
    kernel.run("%%line_profile\n# quicker\nimport nbprof, time\ntime.sleep(0.01)")
    shown = kernel.run("(change := nbprof.diff(*nbprof.history()[-2:]))").result
    before_ns, after_ns = kernel.evaluate("[change.before_ns, change.after_ns]")
    assert before_ns > 590 * MS and after_ns > 9 * MS and before_ns != after_ns
    assert "time.sleep(0.01)\n" in shown and "was: time.sleep(0.6)" in shown
    if after_ns < before_ns / 2:  # which only a stalled machine prevents
        assert "faster" in shown.split(":")[0]
