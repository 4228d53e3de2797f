"""What a report's shares are of, why rows were slow, and the lines below the cell, on made-up profiles."""

import csv
import re

import pytest
from wcwidth import wcswidth

from nbprof._core.report import render
from report import samples
from report.samples import EARLIER, MS, call, causes, frame, function, lines, moments, profile


def row_of(report, text):
    [row] = [row for row in report.split("\n\n", 1)[1].split("\n") if text in row and "Hottest" not in row]
    return row


def share_of(report, text):
    return re.search(r"[\d.]+%|$", row_of(report, text)).group()


def test_without_the_line_view_the_slowest_lines_come_from_samples():
    report = str(samples.explained(lines=None, functions=[function("<cell>", 1, 1000)]))
    table = report.split("Slowest lines, from samples\n")[1].split("\n")
    assert [re.findall(r"[\d.]+%", row)[0] for row in table[1:6]] == ["56%", "40%", "16%", "16%", "8.0%"]
    assert table[1].endswith("totals = report(orders)") and table[2].endswith("In[3], line 5, in label")


def test_a_line_with_few_samples_gets_no_row():
    few = [*moments((2, "cpu", 998)), {"frame": 3, "cause": "cpu", "ns": 100 * MS, "samples": 2}]
    assert "rows = [[n]" not in str(samples.explained(moments=few))


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        (causes(100), "CPU"),
        (causes(100, gc=70), "GC + CPU"),
        (causes(25, gil=75), "GIL + CPU"),
        (causes(50), "CPU, 0.5 cores"),
        (causes(100, process_cpu=390), "CPU, 3.9 cores"),
        (causes(blocked=100, process_cpu=200), "blocked, 2.0 cores"),
        (causes(blocked=100) | {"wait_ns": 90 * MS}, "device"),
        ({}, ""),
    ],
)
def test_a_cause_is_a_word_or_two(figures, words):
    for table in (
        {"lines": lines(("work", 1, 100, figures))},
        {"functions": [function("work", 1, 100, file=None) | figures]},
    ):
        assert row_of(str(profile(100, **table)), "work").split("█")[-1].split("work")[0].strip() == words


@pytest.mark.parametrize(("pool_ms", "words"), [(1200, "CPU, 2.0 cores"), (120, "CPU")])
def test_a_function_that_waits_for_a_native_pool_computes(pool_ms, words):
    functions = [function("<cell>", 1, 0, 1000)]
    functions += [function("collect", 1, 600, file=None) | causes(blocked=600, process_cpu=pool_ms)]
    functions += [function("doze", 1, 400, file=None) | causes(blocked=400)]
    paths = [call(None, 0, 1, 0, 1000), call(0, 1, 1, 600, 600), call(0, 2, 1, 400, 400)]
    tables = {"frames": [frame("a()", 1), frame("b()", 2)], "moments": moments((0, "cpu", 600), (1, "blocked", 400))}
    report = str(profile(1000, functions=functions, call_paths=paths, **tables))
    assert re.findall(r"█\S* +(\w.*?)  +(?:collect|doze)", report) == [words, "blocked"]


def test_a_finding_has_the_share_of_its_row():
    """The samples are off from the lines' own times, and one of them has a stray cause."""
    frames = [frame("load()", 1), frame("    fetch()", 7, parent=0, file=EARLIER), frame("fit()", 2)]
    sampled = moments((1, "blocked", 650), (1, "cpu", 10), (2, "cpu", 340))
    recorded = profile(1000, lines=lines(("load()", 1, 700), ("fit()", 1, 300)), frames=frames, moments=sampled)
    assert [row.share for row in recorded.findings] == pytest.approx([0.7, 0.3])
    assert [share_of(str(recorded), text) for text in ("load()", "fetch()", "fit()")] == ["70%", "70%", "30%"]


@pytest.mark.parametrize(
    ("gc_ms", "told"),
    [
        (8, "`fit()`. With its other causes, line 1 took 100%."),
        (30, "30% went to garbage collection, set off by the same line."),
    ],
)
def test_the_opening_accounts_for_a_line_with_two_causes(gc_ms, told):
    sampled = moments((0, "cpu", 100 - gc_ms), (0, "gc", gc_ms))
    report = str(profile(100, lines=lines(("fit()", 1, 100)), frames=[frame("fit()", 1)], moments=sampled))
    assert (
        told in report
        and ("other causes" in report) == ("other causes" in told)
        and share_of(report, "fit()") == "100%"
    )


@pytest.mark.parametrize(("cause", "more"), [("workers", {"in_worker": 1}), ("cpu", {})])
def test_what_a_line_took_in_all_includes_the_lines_below_it(cause, more):
    frames = [frame("run()", 1), frame("    work()", 7, parent=0, file=EARLIER, **more)]
    sampled = moments((1, cause, 760), (0, "blocked", 200), (0, "gc", 40))
    report = str(profile(1000, lines=lines(("run()", 1, 1000)), frames=frames, moments=sampled))
    assert "With its other causes, line 1 took 100%." in report and share_of(report, "run()") == "100%"


@pytest.mark.parametrize(
    ("name", "file", "word"),
    [
        ("_find_and_load", "<frozen importlib._bootstrap>", "import"),
        ("Dispatcher.compile", "/lib/numba/core/dispatcher.py", "compile"),
        ("Parser.compile", "/lib/parser.py", "CPU"),
    ],
)
def test_functions_under_an_import_or_a_compiler_say_so(name, file, word):
    functions = [function("<cell>", 1, 0, 100), function(name, 1, 0, 100, file=file)]
    functions += [function("loads", 1, 100, file=None) | causes(100)]
    paths = [call(None, 0, 1, 0, 100), call(0, 1, 1, 0, 100), call(1, 2, 1, 100, 100)]
    report = str(profile(100, functions=functions, call_paths=paths))
    assert re.findall(r"█ +(\w+) +(?:<cell>|loads)", report) == [word, word]


@pytest.mark.parametrize("cpu_ms", [250, 900])
def test_the_opening_tells_of_a_busy_machine(cpu_ms):
    report = str(profile(1000, lines=lines(("fit()", 1, 1000, causes(cpu_ms)))))
    assert ("spent 75% of its time waiting for a free one" in report) == (cpu_ms == 250) == ("cores were" in report)


def test_html_divides_the_bar_and_names_its_slices():
    html = samples.explained()._repr_mimebundle_()["text/html"]
    assert "<i class='is-cpu' style='flex:79'></i><i class='is-gc' style='flex:21'></i>" in html
    assert "title='79% computing, 21% collecting garbage; 1.0 cores in use'" in html
    assert re.findall(r"</i>([\w ]+)</span> ", html) == [
        "computing",
        "collecting garbage",
        "blocked",
        "showing outputs",
    ]


def pool(**more):
    typed = ["def work(): spin()", "list(pool.map(work, parts))", "time.sleep(0.1)"]
    traced = lines((typed[0], 4, 1200), (typed[1], 1, 300), (typed[2], 1, 100))
    frames = [frame(typed[1], 2), frame(typed[0], 1, parent=0), frame(typed[2], 3)]
    return profile(
        400, lines=traced, frames=frames, **{"moments": moments((1, "gil", 300), (2, "blocked", 100))} | more
    )


def test_lines_of_threads_share_the_elapsed_time():
    report = str(pool())
    assert [share_of(report, text) for text in ("spin()", "pool.map", "time.sleep")] == ["75%", "", "25%"]
    assert "Shares are of the 400 ms that passed" in report
    assert "Shares are of 1.60 s, the time summed over threads" in str(pool(moments=[]))


@pytest.mark.parametrize("figures", [causes(blocked=1), {}], ids=["sampled", "of an earlier release"])
def test_a_thread_that_only_waits_takes_no_share_and_no_room(figures):
    waiting = function("lock.acquire", 3, 330, file=None) | {name: ns * 330 for name, ns in figures.items()}
    functions = [function("<cell>", 1, 0, 100), function("fit", 1, 70, file=None), waiting]
    functions += [function("Thread.run", 1, 0.1, 300.1, file="threading.py")]
    paths = [call(None, 0, 1, 0, 100), call(0, 1, 1, 70, 70), call(0, 2, 1, 30, 30)]
    paths += [call(None, 3, 1, 0.1, 300.1), call(3, 2, 2, 300, 300)]
    recorded = profile(100, lines=lines(("train()", 1, 100)), functions=functions, call_paths=paths)
    report = str(recorded)
    assert [share_of(report, text) for text in ("train()", "fit", "acquire")] == ["100%", "70%", "30%"]
    assert row_of(report, "acquire").split()[0] == "1" and "side by side" not in report
    assert "Thread.run" not in report + recorded._repr_mimebundle_()["text/html"]
    assert [row.self_ns for row in recorded.functions if row.name == "lock.acquire"] == [330 * MS]


def test_a_librarys_thread_that_works_keeps_its_row():
    functions = [function("<cell>", 1, 0, 100), function("lock.acquire", 1, 100, file=None)]
    functions += [function("compress", 2, 200, file=None) | causes(200)]
    paths = [call(None, 0, 1, 0, 100), call(0, 1, 1, 100, 100), call(None, 2, 2, 200, 200)]
    report = str(profile(100, functions=functions, call_paths=paths))
    assert share_of(report, "compress") == "67%" and "Shares are of 300 ms, the time summed over threads" in report


def test_your_code_goes_by_total_time_and_has_the_causes_of_what_it_called():
    functions = [function("<cell>", 1, 0, 100), function("busy", 1, 20) | causes(20)]
    functions += [function("fetch", 1, 0, 80) | {"file": EARLIER, "cell": 3}]
    functions += [function("recv", 1, 80, file=None) | causes(blocked=80)]
    paths = [call(None, 0, 1, 0, 100), call(0, 1, 1, 20, 20), call(0, 2, 1, 0, 80), call(2, 3, 1, 80, 80)]
    recorded = profile(100, functions=functions, call_paths=paths)
    assert re.search(r"80% +█+.? +blocked +fetch  In\[3\], line 1\n.* 20% +█+.? +CPU +busy", str(recorded))
    assert re.search(r"Your code\n.* 20% .* busy", render(recorded._data, "text", sort="self"))


def test_await_has_a_bar_and_a_sum_over_tasks_says_so():
    typed, inner = "await gather(*jobs)", "    await fetch(n)"
    tables = {"lines": lines((typed, 1, 1, {"await_ns": 99 * MS}))}
    tables |= {
        "frames": [frame(typed, 1), frame(inner, 2, parent=0, file=EARLIER)],
        "moments": moments((1, "await", 100)),
    }
    waits = lines("", (inner, None, 0, {"await_ns": 990 * MS}), file=EARLIER)
    report = str(profile(100, inner_lines=waits, **tables))
    assert re.search(r"100%  █{8}  await +990 ms +↳ await fetch", report) and share_of(report, typed) == "100%"
    assert "Await is summed over tasks" in report and "summed" not in str(profile(100, lines=tables["lines"]))


def test_a_narrow_terminal_keeps_the_time_in_await():
    typed = "reply = await fetch(" + "n, " * 20 + ")"
    recorded = profile(
        100,
        lines=lines((typed, 1000, 1, {"await_ns": 99 * MS})),
        frames=[frame(typed, 1)],
        moments=moments((0, "await", 100)),
    )
    report = render(recorded._data, "text", width=80)
    assert "A wider terminal shows: Await" in report and "(await 99.0 ms)" in report


def test_a_sum_over_two_callers_is_shown_under_neither():
    first, second, inner = "await job(1)", "await job(2)", "    await fetch(n)"
    shown = profile(
        100,
        lines=lines((first, 1, 1, {"await_ns": 29 * MS}), (second, 1, 1, {"await_ns": 69 * MS})),
        inner_lines=lines("", (inner, None, 0, {"await_ns": 990 * MS}), file=EARLIER),
        frames=[frame(first, 1), frame(second, 2), *(frame(inner, 2, parent=at, file=EARLIER) for at in (0, 1))],
        moments=moments((2, "await", 30), (3, "await", 70)),
    )
    assert str(shown).count("↳ await fetch") == 2 and "990 ms" not in str(shown)


@pytest.mark.parametrize("make", [samples.explained, samples.stacked, samples.on_a_device, samples.merged])
def test_80_columns_keep_45_characters_of_source(make):
    data, source = make()._data, "result = " + " + ".join(f"term_{at}" for at in range(20))
    for table in ("lines", "frames"):
        for at in range(data.count(table)):
            data.set_row(table, at, source=source)
    report = render(data, "text", view="lines", width=80)
    rows = [row for row in report.split("\n\n")[1].split("\n") if "result =" in row]
    assert rows and all(source[:45] in row for row in rows) and max(map(wcswidth, report.split("\n"))) <= 80


def test_a_narrow_terminal_keeps_the_cause_and_the_cell():
    report = render(samples.explained()._data, "text", width=80)
    assert re.search(r"strftime.*\n +\(CPU\) In\[3\], line 5, in label\n", report)


def test_stacked_reports_say_each_note_once(shell):
    shell.run("%%profile --depth 2\n%%line_profile\npass")
    for kind in ("text/plain", "text/html"):
        assert [each.data[kind].count("prune the layer tree") for each in shell.output.outputs] == [1, 0]


def test_inner_lines_are_exported(tmp_path):
    recorded = samples.explained()
    recorded.export(tmp_path / "inner.csv", view="inner_lines")
    with open(tmp_path / "inner.csv") as file:
        assert [(row["cell"], row["line"]) for row in csv.DictReader(file)] == [("3", "5"), ("3", "4")]
    recorded.export(tmp_path / "lines.folded")
    stacks = [
        re.findall(r":(\d+)\)", row) + row.split()[-1:] for row in (tmp_path / "lines.folded").read_text().splitlines()
    ]
    assert [[int(each) for each in stack] for stack in stacks] == [
        [2, 8, 5, 500 * MS],
        [2, 8, 4, 200 * MS],
        [3, 200 * MS],
        [4, 100 * MS],
    ]


@pytest.mark.parametrize("header", ["%%line_profile", "%%line_profile --sample", "%%profile\n%%line_profile"])
def test_a_real_line_has_its_share_however_it_is_profiled(kernel, header):
    body = """
import threading, time
from concurrent.futures import ThreadPoolExecutor
threading.Thread(target=threading.Event().wait, args=(5,), daemon=True).start()
def nap(seconds): time.sleep(seconds)
start = time.perf_counter()
list(ThreadPoolExecutor(3).map(nap, [0.9] * 3))
middle = time.perf_counter()
time.sleep(0.3)
share = 100 * (middle - start) / (time.perf_counter() - start)"""
    report = kernel.run(header + body).displays[-1]["text/plain"]
    assert float(share_of(report, "def nap").rstrip("%")) == pytest.approx(kernel.evaluate("share"), abs=15)
