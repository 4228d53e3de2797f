"""`nbprof doctor --check`, which needs nothing but a driver."""

import re
import subprocess
import sys

import pytest

ROW = re.compile(r"^  (\w[\w ]*?) +([\d.]+) ms +([\d.]+) ms .* (?:ok|wrong)$", re.MULTILINE)


@pytest.fixture
def check(record):
    def run(back_end):
        command = [sys.executable, "-m", "nbprof", "doctor", "--check", back_end]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        print(done.stdout)
        for work, our_ms, own_ms in ROW.findall(done.stdout):
            record(float(our_ms) * 1e6, float(own_ms) * 1e6, work)
        return done

    return run


def assert_passed(done):
    assert done.returncode == 0, re.findall(r"(?m)^\w+ (?:failed|cannot start): .*", done.stdout)


def test_cuda(nvidia_gpu, check):
    assert_passed(check("cuda"))


def test_opencl(check):
    done = check("opencl")
    if done.stdout.startswith("opencl cannot start"):
        pytest.skip(done.stdout.splitlines()[0])
    assert_passed(done)
