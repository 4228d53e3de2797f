import os
import subprocess
import sys

import pytest

from nbprof._adapters import _ranks


@pytest.fixture(autouse=True)
def no_launcher(monkeypatch):
    """The tests may themselves run under Slurm or MPI."""
    for names in _ranks._LAUNCHERS:
        for name in names:
            monkeypatch.delenv(name, raising=False)


@pytest.fixture
def python(tmp_path):
    """Runs Python in the test's folder, and checks its exit status."""

    def run(*arguments, status=0, **variables):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def cli(python):
    return lambda *arguments, **more: python("-m", "nbprof", *arguments, **more)
