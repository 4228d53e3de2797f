"""Our magics above and below each other and IPython's."""

import pytest

from support.notebook import reports

LOOP = "tally = 0\nfor n in range(3):\n    tally += n\ntally"


def loop_hits(first):
    return {first: 1, first + 1: 4, first + 2: 3, first + 3: 1}


@pytest.mark.parametrize("header", ["%%profile\n%%line_profile", "%%line_profile\n%%profile"])
def test_two_views_come_from_one_run(nb, header):
    nb.run("runs = []")
    nb.run(f"{header}\ndef note():\n    runs.append(1)\nnote()")
    assert (nb.hits(), nb.calls()["note"], nb.evaluate("runs")) == ({3: 1, 4: 1, 5: 1}, 1, [1])


@pytest.mark.parametrize("header", ["%%time\n%%line_profile", "%%line_profile\n%%time", "%%line_profile\n\n%%time"])
def test_with_time(nb, header):
    cell = nb.run(f"{header}\n{LOOP}")
    assert (cell.result, len(reports(cell)), cell.shown_types[-1]) == ("3", 1, "execute_result")
    assert "Wall time" in cell.text()
    assert nb.hits() == loop_hits(header.count("\n") + 2)


@pytest.mark.parametrize(
    "header",
    [
        "%%profile\n%%time\n%%line_profile",
        "%%line_profile\n%%time\n\n%%profile",
        "%%profile -q\n%%time\n%%line_profile\n%%time\n%%profile",
    ],
)
def test_time_between_ours_leaves_one_recording(nb, header):
    nb.run("%profile -q earlier = 1\nearlier = nbprof.last()")
    assert len(reports(nb.run(f"{header}\n{LOOP}"))) == 2
    assert (nb.hits(), nb.calls()["<cell>"]) == (loop_hits(header.count("\n") + 2), 1)
    assert nb.evaluate("nbprof.history()[-2] is earlier")


def test_capture_between_ours_takes_the_lower_report_only(nb):
    assert len(reports(nb.run("%%profile\n%%capture held\n%%line_profile\nn = 1"))) == 1
    assert nb.evaluate("len(held.outputs)") == 1


def test_a_timed_line_inside_the_cell_is_not_its_line_1(nb):
    nb.run("%%line_profile\n%time n = 1\nn = 2")
    assert nb.hits() == {2: 1, 3: 1}


def test_capture_above_takes_the_report_too(nb):
    assert nb.run(f"%%capture held\n%%line_profile\nprint('hidden')\n{LOOP};").output_types == []
    assert nb.hits() == {3: 1} | loop_hits(4)


def test_capture_below_leaves_the_report(nb):
    cell = nb.run("%%line_profile\n%%capture held\nprint('hidden')\ndisplay(1)")
    assert (cell.output_types, nb.hits()) == (["display_data"], {3: 1, 4: 1})
    assert nb.evaluate("[held.stdout, len(held.outputs)]") == ["hidden\n", 1]


@pytest.mark.parametrize("other", ["%%timeit -n 2 -r 1", "%%prun -q", "%%sh"])
def test_a_magic_below_that_runs_the_body_itself_gets_a_note(nb, other):
    nb.run(f"%%line_profile\n{other}\nn=1")
    assert nb.by_line("hits") == {1: 0, 2: 0, 3: None}
    assert any(other.split()[0] in note for note in nb.last("notes"))


@pytest.mark.parametrize("other", ["%%timeit -n 2 -r 1", "%%prun -q"])
def test_a_magic_above_that_runs_the_body_itself_gets_a_note(nb, other):
    nb.run("runs = []")
    assert len(reports(nb.run(f"{other}\n%%line_profile\nruns.append(1)"))) == 1
    assert any(other.split()[0] in note for note in nb.last("notes"))
    assert nb.evaluate("len(runs)") == (2 if "timeit" in other else 1)


def test_a_magic_that_only_stores_the_body_gets_it_as_typed(nb):
    assert reports(nb.run("%%writefile kept.txt\n%%profile\nn = 1")) == []
    assert nb.evaluate("open('kept.txt').read()") == "%%profile\nn = 1\n"


@pytest.mark.parametrize("between", ["", "%%time\n"])
def test_conflicting_options_are_an_error(nb, between):
    cell = nb.attempt(f"%%profile --device none\n{between}%%line_profile --device opencl\nran = True")
    assert (cell.error, nb.evaluate("'ran' in globals()")) == ("UsageError", False)


def test_each_magic_shapes_its_own_report(nb):
    [report] = reports(nb.run("%%profile -q\n%%line_profile\nmarker = 1"))
    assert "marker = 1" in report["text/plain"]


@pytest.mark.parametrize("other", ["%%time", "%%capture", "%%timeit"])
@pytest.mark.parametrize("body", ["n = = 1", "if 1:\n    n = 1\n  n = 2"])
def test_a_body_that_does_not_parse_gives_no_report_under_another_magic(nb, header, other, body):
    nb.run("%profile -q earlier = 1\nearlier = nbprof.last()")
    plain = nb.attempt(f"{other}\n{body}").output_types
    cell = nb.attempt(f"{header}\n{other}\n{body}")
    assert set(plain) == {"error"} and cell.output_types == plain
    assert nb.evaluate("nbprof.last() is earlier")
    nb.run("%%line_profile\nn = 1")
    assert nb.hits() == {2: 1}


def test_the_body_of_time_is_no_second_cell_in_the_hottest_path(nb):
    [report] = reports(nb.run("%%profile\n%%time\ntime.sleep(0.1)"))
    assert "<cell> → <cell>" not in report["text/plain"]
    totals = nb.evaluate("{row.name: row.total_ns for row in nbprof.last().functions}")
    assert totals["<cell>"] >= totals["time.sleep"] > 99e6
    if totals["time.sleep"] > totals["<cell>"] / 2:  # which only a stalled machine prevents
        assert "Hottest path: <cell> → time.sleep" in report["text/plain"]
