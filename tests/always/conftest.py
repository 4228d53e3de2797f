import contextlib
import os
import subprocess
import sys
import time

import pytest

from support.client import Client
from support.stderr import stderr_appended_to


class Watched(Client):
    """Our kernel, with its log and a runtime folder of its own."""

    def __init__(self, folder, **env):
        self.runtime, self._log = folder / "runtime", folder / "kernel.log"
        self.env = {"JUPYTER_RUNTIME_DIR": str(self.runtime)} | env
        with stderr_appended_to(self._log):
            super().__init__(cwd=folder, env=self.env)

    @property
    def log(self):
        return [line for line in self._log.read_text().splitlines() if line.startswith("nbprof")]

    @property
    def records(self):
        return sorted(self.runtime.glob("nbprof-*"))

    def number(self, code, **fields):
        return self.run(code, **fields).reply["execution_count"]

    def shown(self, code):
        [report] = self.run(code).displays
        return report["text/plain"]

    def await_record(self, text):
        deadline = time.monotonic() + 60
        while not any(text in path.read_text() for path in self.records):
            assert time.monotonic() < deadline, [path.read_text() for path in self.records]
            time.sleep(0.02)

    def status(self):
        command = [sys.executable, "-m", "nbprof", "status"]
        return subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True, check=True).stdout

    def restart(self, now):
        with stderr_appended_to(self._log):
            self.manager.restart_kernel(now=now)
        self.channels.wait_for_ready(timeout=60)


@pytest.fixture(scope="session")
def watched(tmp_path_factory):
    with Watched(tmp_path_factory.mktemp("watched")) as kernel:
        kernel.run("import asyncio, ctypes, multiprocessing, nbprof, os, sys, threading, time")
        yield kernel


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield lambda **env: cleanup.enter_context(Watched(tmp_path, **env))
