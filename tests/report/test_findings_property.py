"""Whatever a file holds, its findings are in order and within the run."""

from hypothesis import given, settings
from hypothesis import strategies as st

from report.samples import CELL, MS, profile

TIMES = st.none() | st.integers(0, 2000).map(lambda ms: ms * MS)
SOURCES = st.lists(st.sampled_from(["a", " = ", "np.append", ".apply", "(", ")", "[", "'", "\\", " in ", "é", " "]))
CAUSES = [
    "cpu",
    "blocked",
    "gc",
    "gil",
    "await",
    "loop_blocked",
    "import",
    "compile",
    "output",
    "workers",
    "device",
    "display",
]
LINE = {"file": st.sampled_from([CELL, "a.py"]), "line": st.integers(1, 3), "source": SOURCES.map("".join)}
FIGURES = dict.fromkeys(["self_ns", "total_ns", "wait_ns", "self_device_ns", "await_ns", "blocked_ns"], TIMES)
COUNTS = st.none() | st.sampled_from([0, 1, 50, 10**6])


def rows(**fields):
    return st.lists(st.fixed_dictionaries(fields), max_size=4)


@st.composite
def profiles(draw):
    columns = dict.fromkeys(["column", "end_column"], st.none() | st.integers(0, 20))
    callee = {"callee": st.none() | st.just("Series.apply"), "callee_file": st.none() | st.just("/pandas/a.py")}
    frames = draw(rows(**LINE, **columns, **callee, function=st.just("<lambda>"), loop=st.sampled_from([None, "for"])))
    for at, frame in enumerate(frames):
        frame["parent"] = draw(st.sampled_from([None, *range(at)]))
    any_frame, named = st.sampled_from([None, *range(len(frames))]), st.just("copy")
    return profile(
        draw(st.integers(0, 2000)),
        **{name: draw(TIMES) for name in ("overhead_ns", "output_ns", "device_tail_ns")},
        **{name: draw(rows(**LINE, **FIGURES, hits=COUNTS)) for name in ("lines", "inner_lines")},
        frames=frames,
        moments=draw(rows(frame=any_frame, cause=st.sampled_from(CAUSES), ns=TIMES, samples=COUNTS)),
        functions=draw(rows(name=named, self_ns=TIMES, wait_ns=TIMES)),
        device_ops=draw(rows(name=named, kind=named, device=named, count=COUNTS, device_ns=TIMES)),
        dispatches=draw(rows(name=st.just("a"), reasons=st.just(""), fallback_calls=COUNTS, fallback_ns=TIMES)),
    )


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(profiles())
def test_findings_are_ranked_parts_of_the_run(recorded):
    times = [row.ns for row in recorded.findings]
    assert times == sorted(times, reverse=True) and all(ns > 0 for ns in times)
    assert sum(row.share for row in recorded.findings) <= 1 + 1e-9
    assert not recorded.wall_ns or all(row.text in str(recorded) for row in recorded.findings[:1])
