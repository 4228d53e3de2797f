"""Each format, opened by the program that users open it with, or checked against its specification."""

import cProfile
import csv
import gzip
import io
import json
import pstats
import runpy

import jsonschema
import line_profiler
import pandas
import pytest
import snakeviz.stats

import nbprof

MS = 1_000_000
CELL = "Cell In[3]"


@pytest.fixture
def exported(sample, tmp_path):
    def export(name, profile=sample, **how):
        profile.export(tmp_path / name, **how)
        return tmp_path / name

    return export


def test_chrome_trace_has_calls_steps_and_device_work(exported):
    trace = json.loads(exported("run.json").read_bytes())
    assert trace == json.loads(gzip.decompress(exported("run.json.gz").read_bytes()))
    events = trace["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spans = [
        (tracks[e["tid"]], e["name"], e["ts"], e["dur"]) for e in events if e["ph"] == "X" and e["cat"] != "launch"
    ]
    assert spans == [
        ("Steps", "step 2", 0, 40_000),
        ("Steps", "step 3", 40_000, 61_000),
        ("MainThread", "fib", 3000, 30_000),
        ("MainThread", "fib", 3000, 20_000.007),
        ("MainThread", "time.sleep", 40_000, 40_000),
        ("MainThread", "launch", 80_000, 20_000),
        ("MainThread: layers", "encoder.0", 82_000, 15_000),
        ("cpu-haswell queue 1", "spin", 91_000, 12_000),
    ]


def test_a_flow_arrow_joins_a_launch_to_its_kernel(exported):
    events = json.loads(exported("run.json").read_bytes())["traceEvents"]

    def innermost_span(point):
        around = [e for e in events if e["ph"] == "X" and e["tid"] == point["tid"]]
        return min((e for e in around if e["ts"] <= point["ts"] < e["ts"] + e["dur"]), key=lambda e: e["dur"])

    start, finish = [event for event in events if event["ph"] in "sf"]
    assert [start[key] for key in ("id", "cat", "name")] == [finish[key] for key in ("id", "cat", "name")]
    assert (start["ph"], start["ts"], innermost_span(start)["cat"]) == ("s", 90_000, "launch")
    assert (finish["ph"], finish["bp"], innermost_span(finish)["name"]) == ("f", "e", "spin")


def record(required, **optional):
    return {"type": "object", "required": list(required), "properties": required | optional}


def list_of(item):
    return {"type": "array", "items": item}


TEXT, NUMBER = {"type": "string"}, {"type": "number"}
# The parts of speedscope's file-format-spec.ts that a sampled profile uses.
SPEEDSCOPE = record(
    {
        "$schema": {"const": "https://www.speedscope.app/file-format-schema.json"},
        "shared": record({"frames": list_of(record({"name": TEXT}, file=TEXT, line=NUMBER))}),
        "profiles": list_of(
            record(
                {
                    "type": {"const": "sampled"},
                    "name": TEXT,
                    "unit": {"const": "nanoseconds"},
                    "startValue": NUMBER,
                    "endValue": NUMBER,
                    "samples": list_of(list_of(NUMBER)),
                    "weights": list_of(NUMBER),
                }
            )
        ),
    }
)


@pytest.mark.parametrize(
    ("view", "total_ms", "stack", "stack_ms"),
    [
        ("functions", 100, ("<cell>", "fib", "fib"), 24),
        ("lines", 100, (CELL, "time.sleep(0.04)"), 40),
        ("layers", 18, ("Net()",), 3),
    ],
)
def test_speedscope(exported, view, total_ms, stack, stack_ms):
    file = json.loads(exported("run.speedscope.json", view=view).read_bytes())
    jsonschema.validate(file, SPEEDSCOPE)
    [profile] = file["profiles"]
    stacks = [tuple(file["shared"]["frames"][at]["name"] for at in sample) for sample in profile["samples"]]
    assert dict(zip(stacks, profile["weights"], strict=True))[stack] == stack_ms * MS
    assert profile["endValue"] == sum(profile["weights"]) == total_ms * MS


def test_folded_stacks(exported):
    stacks = dict(line.rsplit(" ", 1) for line in exported("run.folded").read_text().splitlines())
    assert stacks[f"<cell> ({CELL}:1);time.sleep"] == str(40 * MS)
    assert sum(map(int, stacks.values())) == 100 * MS
    assert {line.count(";") for line in exported("run.folded", view="lines").read_text().splitlines()} == {1}


def test_pstats_and_snakeviz(exported):
    shown = io.StringIO()
    stats = pstats.Stats(str(exported("run.prof")), stream=shown)
    cell, fib = (CELL, 1, "<cell>"), (CELL, 3, "fib")
    assert stats.stats[fib] == (1, 5, 0.03, 0.03, {cell: (1, 1, 0.006, 0.03), fib: (4, 4, 0.024, 0.024)})
    assert stats.stats["~", 0, "time.sleep"][:4] == (1, 1, 0.04, 0.04)
    stats.sort_stats("cumulative").print_stats().print_callers()
    assert "8 function calls (4 primitive calls) in 0.100 seconds" in shown.getvalue()
    assert len(snakeviz.stats.table_rows(stats)) == 4
    assert len(snakeviz.stats.json_stats(stats)[f"{CELL}:1(<cell>)"]["children"]) == 3


def test_pstats_adds_up_functions_that_it_cannot_tell_apart(exported, document, load_document):
    document["functions"][3] |= {"name": "fib", "file": CELL, "line": 3}
    stats = pstats.Stats(str(exported("run.prof", load_document(document)))).stats
    assert stats[CELL, 3, "fib"][:3] == (2, 6, 0.05)


def test_line_profiler_shows_every_line_that_ran(exported, document, load_document, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("\n".join(["", *(row["source"] for row in document["lines"][1:]), ""]))
    for row in document["lines"]:
        row["file"] = str(script)
    stats = line_profiler.load_stats(exported("run.lprof", load_document(document)))
    assert stats.unit == 1e-9
    assert stats.timings[str(script), 3, "fib"] == [(3, 1, MS), (4, 5, 30 * MS)]
    shown = io.StringIO()
    line_profiler.show_text(stats.timings, stats.unit, output_unit=1e-3, stream=shown)
    rows = [line.split()[:3] for line in shown.getvalue().splitlines()]
    for expected in "2 1 1.0", "4 5 30.0", "5 1 38.0", "7 1 40.0", "8 1 20.0":
        assert expected.split() in rows


RECURSIVE = """
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def even(n): return n and odd(n - 1)
def odd(n): return n and (even(n - 1), n % 3 == 0 and odd(n - 2))
def main(): fib(7), even(12), fib(3), odd(9)
"""


def test_pstats_counts_recursive_calls_as_cprofile_does(exported):
    exec(compile(RECURSIVE, "recursive.py", "exec"), program := {})
    with cProfile.Profile() as reference:
        program["main"]()
    with nbprof.profile(quiet=True) as profile:
        program["main"]()

    def counts(stats):
        return {
            key: (row[:2], {caller: edge[:2] for caller, edge in row[4].items() if caller[0] == key[0]})
            for key, row in stats.stats.items()
            if key[0] == "recursive.py"
        }

    ours = counts(pstats.Stats(str(exported("run.prof", profile))))
    assert len(ours) == 4 and ours == counts(pstats.Stats(reference))


SHAPES = '''
class Box:
    def area(self):
        text = """
not code
"""
        def inner():
            return 1
        return inner(), text

    @staticmethod
    def make():
        return Box()

    class Lid:
        def close(self): return sum(range(9999))
def short(): return sum(range(9999))
'''


def test_lprof_has_the_blocks_that_line_profiler_would_make(exported, tmp_path):
    (tmp_path / "shapes.py").write_text(SHAPES)
    shapes = runpy.run_path(str(tmp_path / "shapes.py"))
    box, short = shapes["Box"], shapes["short"]
    module = type(pstats)("shapes")
    vars(module).update(shapes)
    with nbprof.line_profile(modules=[module], quiet=True) as profile:
        box.make().area(), box.Lid().close(), short()
    timings = line_profiler.load_stats(exported("run.lprof", profile)).timings
    blocks = {key[1:]: rows for key, rows in timings.items() if key[0].endswith("shapes.py")}
    assert {key: [row[0] for row in rows] for key, rows in blocks.items()} == {
        (3, "Box.area"): [4, 9],
        (7, "Box.area.<locals>.inner"): [7, 8],
        (11, "Box.make"): [13],
        (16, "Box.Lid.close"): [16],
        (17, "short"): [17],
    }
    assert blocks[17, "short"][0][2] == profile.lines[-1].total_ns > 0


def chain(depth):
    """One call path of `depth` functions, of which each takes a nanosecond."""
    return {
        "format": 1,
        "views": 2,
        "functions": [{"name": f"f{at:05}", "calls": 1} for at in range(depth)],
        "call_paths": [{"parent": at - 1 if at else None, "function": at, "self_ns": 1} for at in range(depth)],
    }


@pytest.mark.parametrize("name", ["run.folded", "run.speedscope.json"])
def test_the_size_of_an_export_follows_the_depth_and_not_its_square(exported, load_document, name):
    small, large = (exported(name, load_document(chain(depth))).stat().st_size for depth in (1000, 4000))
    assert large / small < 5


def test_very_deep_stacks_keep_every_functions_time(exported, load_document):
    profile = load_document(chain(300))
    lines = exported("run.folded", profile).read_text().splitlines()
    assert [line.split(";")[-1] for line in lines] == [f"f{at:05} 1" for at in range(300)]
    assert lines[256].endswith("f00255;f00256 1") and lines[299].endswith("f00255;<deeper calls>;f00299 1")
    [evented] = json.loads(exported("run.speedscope.json", profile).read_bytes())["profiles"]
    assert (evented["type"], evented["endValue"]) == ("evented", 300)
    opened, closed = [("O", at, at) for at in range(300)], [("C", at, 300) for at in reversed(range(300))]
    assert [(event["type"], event["frame"], event["at"]) for event in evented["events"]] == opened + closed


def test_a_profile_of_any_depth_is_saved_and_loaded(exported, load_document):
    assert len(nbprof.load(exported("run.nbprof", load_document(chain(20_000)))).functions) == 20_000


def test_what_could_not_be_loaded_is_not_saved(sample, tmp_path):
    sample._data.set_rank(-7)
    with pytest.raises(ValueError, match=r"could not be loaded again.*rank"):
        sample.save(tmp_path / "run.nbprof")
    assert not (tmp_path / "run.nbprof").exists()


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("view", ["lines", "functions", "layers", "layer_ops", "device_ops", "dispatches", "steps"])
def test_csv_and_pandas_agree(sample, exported, view):
    frame, read = sample.to_pandas(view), pandas.read_csv(exported("run.csv", view=view))
    assert list(frame.columns) == list(read.columns) and len(frame) == len(read) > 0
    for column in frame.select_dtypes("number"):
        assert frame[column].astype("Int64").equals(read[column].astype("Int64"))


def test_layers_as_tables_and_json(sample, exported):
    assert [
        (row["depth"], row["path"], row["backward_host_ns"]) for row in read_csv(exported("l.csv", view="layers"))
    ] == [
        ("0", "", ""),
        ("1", "encoder.0", str(MS)),
    ]
    assert sample.to_pandas("layer_ops")[["path", "calls"]].values.tolist() == [["encoder.0", 2]]
    assert json.loads(exported("l.json", view="layers").read_bytes()) == sample.to_dict()["layers"]
    assert json.loads(exported("all.json", format="json").read_bytes()) == sample.to_dict()


def test_layers_are_folded_and_filtered_as_in_the_report(exported, document, load_document):
    twin = document["layers"][1] | {"path": "encoder.1", "host_ns": MS, "device_ns": 0}
    profile = load_document(document | {"layers": [*document["layers"], twin]})
    summary = profile.to_pandas("summary")
    assert summary[["path", "calls", "host_ns"]].values.tolist() == [["", 1, 18 * MS], ["encoder.0", 4, 16 * MS]]
    assert summary["backward_device_ns"].isna().all()
    assert list(profile.to_pandas("layers", min_share=1)["path"]) == ["", "encoder.0"]
    assert len(read_csv(exported("l.csv", profile, view="layers", depth=1))) == 1
    [net] = json.loads(exported("l.json", profile, view="summary").read_bytes())
    assert [(layer["calls"], len(layer["ops"])) for layer in net["children"]] == [(4, 1)]


def test_only_a_merged_table_has_the_spread(sample):
    assert "rank_max_ns" not in sample.to_pandas("lines")
    assert nbprof.merge([sample]).to_pandas("lines")["rank_max_ns"][6] == 40 * MS


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@sum", "    =a", "\t1", "\r1"])
def test_a_csv_cell_never_becomes_a_formula(exported, document, load_document, text):
    document["lines"][0]["source"] = text
    profile = load_document(document)
    rows = read_csv(exported("run.csv", profile, view="lines"))
    assert [row["source"] for row in rows[:2]] == [f"'{text}", "import time"]
    assert profile.to_pandas("lines")["source"][0] == text


def test_reports_as_files(exported):
    assert exported("run.HTML").read_text().lower().startswith("<!doctype html")
    assert "time.sleep(0.04)" in exported("run.txt", view="lines").read_text()


@pytest.mark.parametrize(
    ("name", "how", "cause"),
    [
        ("run.xyz", {}, r"run\.xyz.*\.lprof"),
        ("run.csv", {"format": "excel"}, "unknown format 'excel'"),
        ("run.csv", {"format": "collapsed"}, "unknown format 'collapsed'"),
        ("run.htm", {}, "cannot tell the format"),
        ("run.speedscope", {}, "cannot tell the format"),
        ("run.csv", {"view": "liens"}, "no view 'liens'"),
        ("run.prof", {}, "%%profile"),
        ("run.json", {}, "--timeline"),
        ("run.lprof", {}, "--sample"),
        ("run.nbprof", {"view": "lines"}, "takes no view"),
    ],
)
def test_an_impossible_export_says_why_and_writes_nothing(document, load_document, tmp_path, name, how, cause):
    sampled_lines = [row | {"hits": None} for row in document["lines"]]
    profile = load_document({"format": 1, "views": 1, "lines": sampled_lines})
    with pytest.raises(ValueError, match=cause):
        profile.export(tmp_path / name, **how)
    assert not (tmp_path / name).exists()
