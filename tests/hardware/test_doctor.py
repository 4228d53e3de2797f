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


def test_cuda(nvidia_gpu, check):
    done = check("cuda")
    assert done.returncode == 0, done.stdout.splitlines()[-2:]


def test_opencl(check):
    done = check("opencl")
    if done.stdout.startswith("opencl cannot start"):
        pytest.skip(done.stdout.splitlines()[0])
    assert done.returncode == 0, done.stdout.splitlines()[-1:]
