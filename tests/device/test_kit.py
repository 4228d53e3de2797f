"""The hardware kit's `run` script and its way of measuring. `./dev hardware-kit --try` tests the kit as a whole."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HARDWARE = Path(__file__).parents[1] / "hardware"


@pytest.fixture
def kit(tmp_path):
    """A kit without wheels, which then uses the nbprof and the pytest that are installed."""
    return shutil.copytree(HARDWARE, tmp_path / "kit")


@pytest.fixture
def listed_gpu(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Double A (UUID: GPU-0)'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


def run(kit, *arguments, status, **variables):
    """Returns the cells of the table's rows by their first, and the last line."""
    command = [sys.executable, kit / "run", *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    lines = done.stdout.splitlines()
    rows = [[cell.strip() for cell in line.split(" |")] for line in lines if line.startswith("| ")][2:]
    return {row[0].removeprefix("| "): row[1:-1] for row in rows}, lines[-1]


def test_a_gpu_on_which_cuda_cannot_start_is_a_failure(kit, listed_gpu):
    rows, _ = run(kit, "-k", "test_cuda", status=1, CUDA_VISIBLE_DEVICES="")
    assert rows["doctor: cuda"][0].startswith("FAILED") and "cuda cannot start" in rows["doctor: cuda"][0]


def test_a_machine_without_a_device_is_a_failure(kit, tmp_path):
    rows, last_line = run(kit, "-k", "test_opencl", status=1, OCL_ICD_VENDORS=str(tmp_path))
    assert rows["doctor: opencl"][0].startswith("skipped") and "no device" in last_line


def test_each_test_has_a_process_and_a_row(kit):
    (kit / "test_sample.py").write_text("""import atexit, os, pytest, time
def test_crash(): os.abort()
def test_crash_at_exit(): atexit.register(os._exit, 3)
def test_hang(): time.sleep(600)
def test_note(): pytest.xfail("a | b")
def test_times(record): record(100e6, 100e6), record(96e6, 100e6), record(101e6, 100e6), record(None, 1, "lost")
""")
    rows, last_line = run(kit, "-k", "test_sample and not hang", status=1)
    assert rows == {
        "sample: crash": ["FAILED: Aborted", "", "", ""],
        "sample: crash at exit": ["FAILED: exit status 3", "", "", ""],
        "sample: note": ["explained: a \\| b", "", "", ""],
        "sample: times": ["passed", "96.00 ms", "100.00 ms", "-4.0%"],
        "sample: times, lost": ["passed", "", "", ""],
    }
    assert last_line.startswith("1 of 4 tests passed")
    assert run(kit, "-k", "test_hang", "--timeout", "1", status=1)[0]["sample: hang"][0] == "FAILED: stopped after 1 s"


@pytest.mark.parametrize("cuda_double", [13], indirect=True)
def test_work_is_compared_with_cuda_events(kit, listed_gpu, cuda_double):
    (kit / "test_sample.py").write_text("""import ctypes, measuring, pytest
@pytest.mark.parametrize("percent", ["0", "20"])
def test_work(assert_measured, monkeypatch, percent):
    monkeypatch.setenv("GPU_EVENT_PERCENT", percent)
    cuda = ctypes.CDLL("libcudart.so.13")
    work = measuring.Work(lambda: cuda.launch(b"gemm", 50_000_000), lambda _: cuda.synchronize())
    work.launches = 20  # so that a busy machine's delays stay small beside the work
    assert_measured(work)
""")
    rows, _ = run(kit, "-k", "test_sample", status=1, LD_LIBRARY_PATH=str(cuda_double))
    assert rows["sample: work[0]"][:2] == ["passed", "1000.00 ms"]
    assert rows["sample: work[20]"][0].startswith("FAILED") and rows["sample: work[20]"][1] == "1000.00 ms"
