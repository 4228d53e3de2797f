"""How findings follow from a profile's figures, on made-up profiles. tests/findings has real cells."""

import json

import pytest

import nbprof
from nbprof._results import _report
from report import samples
from report.samples import EARLIER, MS, frame, function, lines, moments, operation, profile


def inner(source, line, *figures):
    return lines((source, None, *figures, {"line": line, "cell": 3}), file=EARLIER)


def found(recorded):
    return [(row.cause, row.line, round(row.ns / MS)) for row in recorded.findings]


def opening(recorded, view=None):
    return _report.text(recorded._data, view, _report.Style()).split("\n\n")[0]


def pipeline(**more):
    slow = '    frame["día"] = frame["at"].dt.strftime("%d")'
    frames = [frame("totals = report(orders)", 2, "report(orders)")]
    frames += [frame(slow, 5, 'frame["at"].dt.strftime("%d")', 0, EARLIER), frame(slow, 5, None, 0, EARLIER)]
    sampled = moments((0, "blocked", 200), (1, "cpu", 600), (2, "cpu", 100), (1, "gc", 60), (0, "cpu", 40))
    tables = {"lines": lines("%%line_profile", ("totals = report(orders)", 1, 1000))}
    tables |= {"functions": [function("<cell>", 1, 1000)]}
    return profile(1000, frames=frames, moments=sampled, **tables | more)


def test_the_innermost_line_comes_first_and_small_parts_are_left_out():
    recorded = pipeline()
    assert found(recorded) == [("cpu", 5, 700), ("blocked", 2, 200), ("gc", 5, 60)]
    first = recorded.findings[0]
    assert (first.file, first.cell, first.share) == (EARLIER, 3, 0.7)
    assert first.text.startswith("70% went to computing in `.dt.strftime`, on ")
    assert first.text.endswith(
        'line 5, `frame["día"] = frame["at"].dt.strftime("%d")`, reached through line 2 of this cell.'
    )


def test_every_view_opens_alike():
    openings = {opening(pipeline(), view) for view in ("lines", "functions", None)}
    assert openings == {opening(pipeline(lines=[]))} == {opening(pipeline(functions=[]))}
    assert pipeline().findings[0].text in openings.pop()


def test_shares_are_of_the_run_and_its_output_less_the_probes():
    recorded = pipeline(wall_ns=1500 * MS, overhead_ns=500 * MS, output_ns=1000 * MS)
    assert [(row.cause, row.source is None, row.share) for row in recorded.findings[:2]] == [
        ("output", True, 0.5),
        ("cpu", False, 0.35),
    ]
    assert opening(recorded).startswith("Took 2.50 s, with 1.00 s for its output; 50% went to showing the output")


def test_moments_never_add_up_to_more_than_the_run():
    assert found(pipeline(overhead_ns=500 * MS))[0] == ("cpu", 5, 350)


def test_a_result_and_the_figures_after_it_are_two_findings():
    shown = [{"frame": 0, "cause": "output", "ns": 300 * MS}]
    recorded = profile(1, output_ns=400 * MS, frames=[frame("table", 2)], moments=shown, lines=lines("", "table"))
    assert found(recorded) == [("output", 2, 300), ("output", None, 100)]


@pytest.mark.parametrize(
    ("source", "running", "call"),
    [
        ("x = np.sort(y)", "np.sort(y)", "np.sort"),
        ("x = f(')(')(y)[0].g('(')", "f(')(')(y)[0].g('(')", ".g"),
        ("    .rolling(7)", "rolling(7)", ".rolling"),
        ("x = await fetch(n)", "await fetch(n)", "fetch"),
        ("x = a + f(y)", "a + f(y)", None),
        ("x = (a, b)", "(a, b)", None),
        ("x = table[f(y)]", "table[f(y)]", None),
        ("time.sleep(1)  # the quote says it all", "time.sleep(1)", None),
    ],
)
def test_the_call_is_named_as_it_was_written(source, running, call):
    [finding] = profile(100, frames=[frame(source, 1, running)], moments=moments((0, "cpu", 100))).findings
    assert finding.text.startswith(f"100% went to computing{f' in `{call}`' if call else ''}, on ")


@pytest.mark.parametrize(
    ("column", "end", "is_named"), [(4, None, True), (4, 99, False), (99, None, False), (5, 4, False)]
)
def test_a_span_that_leaves_its_line(column, end, is_named):
    frames = [frame("x = fit(a, ')',", 1, column=column, end_column=end)]
    assert ("in `fit`" in profile(100, frames=frames, moments=moments((0, "cpu", 100))).findings[0].text) == is_named


def test_a_call_with_a_minor_part_of_its_line_is_not_named():
    frames = [frame("a(); b(); c()", 1, call) for call in ("a()", "b()", "c()")]
    [finding] = profile(100, frames=frames, moments=moments((0, "cpu", 34), (1, "cpu", 33), (2, "cpu", 33))).findings
    assert finding.text.startswith("100% went to computing, on ")


def test_a_call_with_half_of_its_line_gets_its_own_share():
    frames = [frame("a() / b()", 1, call) for call in ("a()", "b()")]
    sampled = moments((0, "cpu", 45), (1, "cpu", 55))
    recorded = profile(100, frames=frames, moments=sampled, functions=[function("<cell>", 1, 100)])
    assert recorded.findings[0].text.startswith("100% went to computing (55% in `b`), on ")
    assert "→ b" not in str(recorded)


def test_all_the_queueing_for_the_gil_is_one_finding():
    frames = [frame(f"step_{n}()", n) for n in (1, 2, 3)]
    sampled = moments((0, "gil", 25), (1, "gil", 35), (2, "blocked", 40))
    assert found(profile(100, frames=frames, moments=sampled)) == [("gil", 2, 60), ("blocked", 3, 40)]


def test_a_cause_from_a_later_release_is_unknown():
    assert found(profile(100, frames=[frame("f()", 1)], moments=moments((0, "moon", 100)))) == [(None, 1, 100)]


@pytest.mark.parametrize(("sampled_ms", "first"), [(1, (None, 1, 6)), (5, ("blocked", 7, 6))])
def test_a_short_cell_has_its_lines_times_and_a_cause_only_if_samples_agree(sampled_ms, first):
    frames = [frame("rest()", 1), frame("    time.sleep(t)", 7, parent=0, file=EARLIER)]
    rows = lines(("rest()", 1, 6), ("work()", 1, 2))
    recorded = profile(8, lines=rows, frames=frames, moments=moments((1, "blocked", sampled_ms)))
    assert found(recorded) == [first, (None, 2, 2)]


def test_noise_is_no_finding():
    assert opening(profile(0.1, output_ns=MS, lines=lines(("n = 1", 1, 0.005)))) == "Took 100 µs."
    assert profile(2, frames=[frame("n = 1", 1)], moments=moments((0, "cpu", 2))).findings == []
    assert nbprof.Profile().findings == []


def test_time_that_is_spread_thin_gives_only_the_slowest_line():
    rows = lines(*[("work()", 1, 3 if at == 7 else 2) for at in range(1, 50)])
    assert found(profile(100, lines=rows)) == [(None, 7, 3)]


def test_without_lines_library_time_is_blamed_on_the_call_that_entered_it():
    tables = {name: samples.stacked()._data.rows(name) for name in ("functions", "call_paths")}
    paths = [path | {"line_row": None} for path in tables["call_paths"]]
    first = profile(1000, functions=tables["functions"], call_paths=paths).findings[0]
    assert (first.cause, first.line, first.text) == (
        None,
        None,
        "60% went to `DataFrame.apply` and the library code under it.",
    )


def test_time_in_no_function_is_pointed_out():
    assert "99% went to time outside your code" in opening(profile(100, functions=[function("<cell>", 1, 1)]))
    assert "outside" not in opening(profile(100, functions=[function("<cell>", 1, 60)]))


def test_merged_ranks_add_up():
    recorded = nbprof.merge([pipeline(rank=0), pipeline(rank=1)])
    assert (found(recorded)[0], recorded.findings[0].share) == (("cpu", 5, 1400), 0.7)
    assert found(recorded.per_rank[1])[0] == ("cpu", 5, 700)


@pytest.mark.parametrize("is_traced", [True, False])
@pytest.mark.parametrize("seen_as", ["blocked", "cpu"])
def test_a_wait_for_the_device_belongs_to_the_line_that_launched(is_traced, seen_as):
    cell = lines(("launch()", 4, 1, 1, 90), ("queue.finish()", 1, 99, 99, 0, 90))
    launcher = inner("    spin(queue)", 7, 0, 0, 90)
    tables = {"lines": cell, "inner_lines": launcher} if is_traced else {"inner_lines": cell + launcher}
    if not is_traced:
        cell[0] |= {"self_device_ns": 0}
        tables["functions"] = [function("<cell>", 1, 100)]
    recorded = profile(100, frames=[frame("queue.finish()", 2)], moments=moments((0, seen_as, 99)), **tables)
    assert found(recorded) == [("device", 7, 90), (seen_as, 2, 9)]
    assert (
        "In[3], line 7, `spin(queue)`, reached through line 1 of this cell. The longest wait was on line 2."
        in opening(recorded)
    )


def test_an_inner_lines_wait_is_not_taken_again_from_its_caller():
    frames = [frame("step()", 1), frame("    x.item()", 7, parent=0, file=EARLIER)]
    tables = {"lines": lines(("step()", 1, 100, 100, 50, 50)), "inner_lines": inner("    x.item()", 7, 50, 50, 50, 50)}
    recorded = profile(100, frames=frames, moments=moments((0, "cpu", 45), (1, "blocked", 55)), **tables)
    assert found(recorded) == [("device", 7, 50), ("cpu", 1, 45), ("blocked", 7, 5)]


def test_compiling_comes_before_the_device():
    rows = lines(("run()", 1, 100, 100, 30, 90))
    recorded = profile(
        100, lines=rows, frames=[frame("run()", 1)], moments=moments((0, "compile", 70), (0, "blocked", 30))
    )
    assert found(recorded) == [("compile", 1, 70), ("device", 1, 30)]


def test_the_wait_at_the_end_counts():
    rows = lines(("step()", 1, 1, 1, 50))
    recorded = profile(1, device_tail_ns=49 * MS, lines=rows, device_ops=[operation("add", 1, 1, 50)])
    assert found(recorded) == [("device", 1, 49)]
    assert opening(recorded).startswith("Took 1.00 ms, and the device needed 49.0 ms more; 98% went to waiting")


@pytest.mark.parametrize(
    ("launches", "device_ms", "host_ms", "cause"),
    [(10_000, 20, 90, "launches"), (10_000, 80, 90, None), (20, 0.1, 90, None), (200, 1, 9000, None)],
)
def test_launches_are_the_cause_only_when_many_tiny_ones_keep_the_host_busy(launches, device_ms, host_ms, cause):
    rows = lines(("step()", launches, host_ms, host_ms, device_ms))
    recorded = profile(host_ms, lines=rows, device_ops=[operation("add", 1, launches, device_ms)])
    assert found(recorded) == [(cause, 1, host_ms)]


@pytest.mark.parametrize("is_traced", [True, False])
def test_a_fallback_belongs_to_the_line_that_called(is_traced):
    frames = [frame("run()", 1)] + [
        frame(*row, None, 0, EARLIER) for row in (("    load()", 6), ("    means.fit(x)", 7))
    ]
    traced = {"lines": lines(("run()", 1, 100)), "line_dispatches": [{"line_row": 0, "fallback_ns": 60 * MS}]}
    tables = {"dispatches": samples.routed()._data.rows("dispatches")} | (traced if is_traced else {})
    recorded = profile(100, frames=frames, moments=moments((1, "cpu", 40), (2, "cpu", 60)), **tables)
    assert found(recorded) == [("fallback", 7, 60), ("cpu", 6, 40)]
    assert "`KMeans.fit` did not run on the GPU (sparse input)." in recorded.findings[0].text


def test_the_layers_share_is_of_the_whole_run():
    assert "The layers took 4.8% of the run (48.0 ms)" in opening(
        profile(1000, layers=samples.model(1)._data.rows("layers"))
    )


def test_source_cannot_forge_marks_or_escapes():
    [finding] = profile(100, lines=lines(("a\x03b\x1b[0m", 1, 100))).findings
    assert finding.source == "a\x03b\x1b[0m" and finding.text.endswith(r"`a\x03b\x1b[0m`.")


def test_findings_as_plain_data():
    assert [row["cause"] for row in json.loads(json.dumps(pipeline().to_dict()))["findings"]] == [
        "cpu",
        "blocked",
        "gc",
    ]


def test_findings_as_a_frame():
    pytest.importorskip("pandas")
    table = pipeline(output_ns=1000 * MS).to_pandas("findings")
    assert table["line"].isna().tolist() == [True, False, False] and table["ns"].sum() == 1900 * MS
    assert list(nbprof.Profile().to_pandas("findings")) == list(table)


@pytest.mark.parametrize("library", ["joblib/parallel.py", "sklearn/base.py"])
def test_workers_that_joblib_keeps_need_no_other_pool(library):
    fit = frame("search.fit(x, y)", 1, callee="fit", callee_file=f"/venv/site-packages/{library}")
    starting = [moment | {"activity": "start", "workers": 2} for moment in moments((0, "workers", 900))]
    recorded = profile(900, lines=lines(("search.fit(x, y)", 1, 900)), frames=[fit], moments=starting)
    assert "joblib keeps its workers" in recorded.findings[0].advice
