"""NBPROF_DEBUG_LOG says what the tracer did, and changes nothing else."""

import os

import nbprof


def test_it_tells_the_story_of_a_recording_even_after_a_chdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NBPROF_DEBUG_LOG", "tracer.log")
    descriptors = os.listdir("/proc/self/fd")
    with nbprof.line_profile(quiet=True):
        assert os.listdir("/proc/self/fd") == descriptors
        os.chdir("/")
        with nbprof.line_profile(quiet=True):
            pass
    log = (tmp_path / "tracer.log").read_text()
    for words in "start: Python 3.", "lines: open", " stop\n", "result: ", f" {os.getpid()}/":
        assert words in log
    assert "lines: another recording has it" in log and "note: No lines were recorded" in log


def test_it_is_off_by_default(tmp_path, monkeypatch):
    monkeypatch.setenv("NBPROF_DEBUG_LOG", str(log := tmp_path / "tracer.log"))
    with nbprof.profile(quiet=True):
        pass
    before = log.read_text()
    monkeypatch.delenv("NBPROF_DEBUG_LOG")
    with nbprof.profile(quiet=True):
        pass
    assert log.read_text() == before != ""


def test_a_file_that_cannot_be_written_gives_a_note(tmp_path, monkeypatch):
    monkeypatch.setenv("NBPROF_DEBUG_LOG", str(tmp_path / "missing" / "tracer.log"))
    with nbprof.profile(quiet=True) as profile:
        abs(1)
    assert profile.functions and "NBPROF_DEBUG_LOG cannot be written to: No such file or directory." in profile.notes
