"""What holds for every figure of the table, and for the rows of worker processes."""

import json
from dataclasses import asdict

import pytest

import nbprof

MS = 1_000_000


@pytest.fixture
def made(tmp_path):
    def load(**members):
        path = tmp_path / "made.nbprof"
        path.write_text(json.dumps({"format": 1, "views": 3, "rank": 0, "wall_ns": 100 * MS} | members))
        return nbprof.load(path)

    return load


def exported(profile, path):
    profile.export(path)
    return path.read_text()


def test_python_rows_have_every_figure_of_the_table(made):
    profile = made(lines=[{"file": "a.py", "line": 1, "source": "f()"}], functions=[{"name": "f"}])
    assert asdict(profile.lines[0]).keys() == profile._data.rows("lines")[0].keys()
    assert asdict(profile.functions[0]).keys() == profile._data.rows("functions")[0].keys() - {"is_own"}
    assert nbprof.diff(profile, profile).lines[0].verdict == "same"


@pytest.mark.parametrize(("after_ms", "verdict"), [(240, "same"), (290, "slower")])
def test_a_diff_adds_the_errors_of_namesakes_in_quadrature(made, after_ms, verdict):
    # Four errors of 25 ms make 50 ms, of which three are noise. Added up, they would hide both changes.
    before = made(functions=[{"name": "<lambda>", "total_ns": 25 * MS, "error_ns": 25 * MS}] * 4)
    after = made(functions=[{"name": "<lambda>", "total_ns": after_ms * MS, "error_ns": 0}])
    assert nbprof.diff(before, after).functions[0].verdict == verdict


@pytest.fixture
def job(made, tmp_path):
    """Two ranks, saved and loaded again. Each has a worker whose pid is also the number of a rank."""
    event = {"name": "f", "kind": "call", "track": "main thread", "start_ns": 0, "duration_ns": 50 * MS}
    ranks = [
        made(
            rank=rank,
            functions=[{"name": "f"}],
            call_paths=[{"function": 0, "self_ns": 10}, {"function": 0, "pid": 1, "self_ns": 100 + rank}],
            events=[event | {"pid": 1}, event],
        )
        for rank in (0, 1)
    ]
    nbprof.merge(ranks).save(tmp_path / "job.nbprof")
    return nbprof.load(tmp_path / "job.nbprof")


def test_each_worker_has_its_own_stacks(job, tmp_path):
    assert exported(job, tmp_path / "job.folded").splitlines() == [
        "f 20",
        "rank 0, process 1;f 100",
        "rank 1, process 1;f 101",
    ]
    assert exported(job.per_rank[1], tmp_path / "rank.folded").splitlines() == ["f 10", "process 1;f 101"]


def test_each_worker_is_a_process_of_the_trace(job, tmp_path):
    events = json.loads(exported(job, tmp_path / "job.json"))["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    assert names == {0: "rank 0", 1: "rank 1", 2: "rank 0, process 1", 3: "rank 1, process 1"}
    assert sorted(event["pid"] for event in events if event["ph"] == "X") == [0, 1, 2, 3]


def test_each_worker_has_its_own_track_in_the_report(job, tmp_path):
    page = exported(job, tmp_path / "job.html")
    assert "Rank 1: Host: main thread" in page
    assert "Rank 1: Process 1: Host: main thread" in page
