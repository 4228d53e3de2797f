"""The policy around a recording, with a recorder whose clock the test moves."""

import os
import resource
import threading

import pytest

import nbprof
from nbprof import _options
from nbprof._adapters import _ranks
from nbprof._core import profile as native
from nbprof._recording._session import Session


class Recorder:
    def __init__(self):
        self.now_ns = 0
        self.calls = []

    def start(self):
        self.calls.append("start")
        self.start_ns = self.now_ns

    def elapsed_ns(self):
        return self.now_ns - self.start_ns

    def stop(self):
        self.calls.append("stop")
        return native.from_json(b'{"format": 1, "views": 2, "wall_ns": %d}' % self.elapsed_ns())

    def close(self):
        self.calls.append("close")


def begun(recorder, magic=False, **options):
    session = Session(_options.resolve(options, {}), magic=magic, recording=recorder)
    session.begin()
    return session


def job(step_count=0, recorder=None, **options):
    """Step n takes 10 + n nanoseconds."""
    recorder = recorder or Recorder()
    session = begun(recorder, **options)
    for number in range(step_count):
        recorder.now_ns += 10 + number
        nbprof.step()
    session.end()
    assert recorder.calls[-1] == "close" and nbprof.last() is session.profile
    return session.profile


@pytest.mark.parametrize(
    ("start", "end", "steps"), [(2, 5, [2, 3, 4]), (None, 2, [0, 1]), (4, None, [4, 5]), (None, None, range(6))]
)
def test_the_window_is_half_open(start, end, steps):
    profile = job(6, step_start=start, step_end=end)
    assert [(row.step, row.wall_ns) for row in profile.steps] == [(step, 10 + step) for step in steps]
    assert (profile.wall_ns, profile.notes) == (sum(10 + step for step in steps), [])


def test_files_are_saved_as_soon_as_the_window_closes(tmp_path):
    session = begun(Recorder(), step_end=1, save_path=tmp_path)
    nbprof.step()
    names = sorted(os.listdir(tmp_path))
    session.end()
    assert names == sorted(os.listdir(tmp_path)) == [f"prof_start_0_end_1_rank_0.{s}" for s in ("json.gz", "nbprof")]


def test_a_job_that_ends_inside_the_window_saves_what_it_has(tmp_path):
    job(4, step_start=2, step_end=9, save_path=tmp_path)
    saved = nbprof.load(tmp_path / "prof_start_2_end_9_rank_0.nbprof")
    assert [row.step for row in saved.steps] == [2, 3]
    assert "ended inside the step window 2:9" in saved.notes[0]


def test_a_job_that_never_reaches_the_window_says_so_even_when_quiet(capsys):
    profile = job(0, step_start=2, step_end=5, quiet=True)
    assert profile.wall_ns is None and "never reached step 2" in profile.notes[0]
    assert "Call nbprof.step() to end each step, or pass --step-on optimizer" in capsys.readouterr().err


def test_a_recorder_that_cannot_start_midway_lets_the_job_finish():
    class Refusing(Recorder):
        def start(self):
            raise OSError("no libcupti")

    assert job(5, Refusing(), step_start=2).notes == ["Nothing was recorded: no libcupti"]


def test_a_recorder_that_cannot_stop_lets_the_job_finish():
    class Failing(Recorder):
        def stop(self):
            raise MemoryError

    assert job(5, Failing(), step_end=2).notes == ["The recording was lost: MemoryError()"]


def test_another_thread_ends_the_last_step_as_the_profile_ends():
    trainer = threading.Thread(target=nbprof.step)

    class Slow(Recorder):
        def stop(self):
            if not trainer.ident:
                trainer.start()
                trainer.join(0.2)
            return super().stop()

    recorder = Slow()
    profile = job(1, recorder, step_end=2)
    trainer.join()
    assert (recorder.calls.count("stop"), [row.step for row in profile.steps]) == (1, [0])


def test_the_list_of_steps_is_bounded():
    profile = job(100_003)
    assert profile._data.count("steps") == 100_000 and "the other 3 " in profile.notes[0]


@pytest.mark.parametrize(
    ("options", "recording"),
    [
        ({}, [0]),
        ({"magic": True}, [0, 1, 2, 3]),
        ({"magic": True, "ranks": [1, 3]}, [1, 3]),
        ({"ranks": [1], "all_ranks": True}, [0, 1, 2, 3]),
        ({"all_ranks": True, "enable": False}, []),
    ],
)
def test_who_records(monkeypatch, options, recording):
    monkeypatch.setenv("WORLD_SIZE", "4")
    for rank in range(4):
        monkeypatch.setenv("RANK", str(rank))
        profile = job(**options)
        assert (profile.rank, profile.wall_ns is not None, not profile.notes) == (rank, *[rank in recording] * 2)


@pytest.mark.parametrize(
    ("variables", "job_rank"),
    [
        ({}, (0, 1)),
        ({"RANK": "2"}, (2, None)),
        ({"RANK": "", "PMI_RANK": "1", "PMI_SIZE": "2"}, (1, 2)),
        ({"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "8", "SLURM_PROCID": "0"}, (3, 8)),
        ({"SLURM_PROCID": "5", "SLURM_NTASKS": "6"}, (5, 6)),
    ],
)
def test_launchers(monkeypatch, variables, job_rank):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert _ranks.current() == job_rank


def test_what_cannot_work_is_refused_before_recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    for options, error, cause in [
        ({"ranks": [1]}, ValueError, "no rank 1.*world size is 1"),
        ({"save_path": "file"}, OSError, "file: it is not a folder"),
        ({"save_path": "file/below"}, OSError, "cannot save profiles in .*below"),
        ({"dump": "missing/run.prof"}, OSError, "cannot write .*run.prof"),
        ({"text_file": "."}, OSError, "it is a folder"),
    ]:
        recorder = Recorder()
        with pytest.raises(error, match=cause):
            begun(recorder, **options)
        assert recorder.calls == ["close"]


def test_each_spelling_of_the_folder_adds_a_run_and_keeps_the_earlier_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "my traces" / "new"
    for step_count, spelling in enumerate([folder, f"{folder}/", "~/my traces/new", "my traces/new"]):
        job(step_count, save_path=spelling)
    stems = ["prof_rank_0", "prof_rank_0_run_2", "prof_rank_0_run_3", "prof_rank_0_run_4"]
    assert [len(nbprof.load(folder / f"{stem}.nbprof").steps) for stem in stems] == [0, 1, 2, 3]
    assert len(os.listdir(folder)) == 8


def test_a_full_disk_keeps_the_profile(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        profile = job(2, save_path=tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert profile.wall_ns == 21 and "could not be saved" in profile.notes[0]
    assert os.listdir(tmp_path) == []


def test_history_holds_the_latest_ten():
    profiles = [job() for _ in range(12)]
    assert nbprof.history() == profiles[2:]
