"""An IPython shell in the tests' own process, for tests that need no kernel."""

import atexit
import sys
import textwrap

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import nbprof
from nbprof._core.tracer import HAS_GIL

MS = 1_000_000
IS_FREE_THREADED = "t" in sys.abiflags
needs_gil = pytest.mark.skipif(not HAS_GIL, reason="without the GIL there are no probes, and no queue for it")


class Shell:
    def __init__(self):
        self.ipython = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
        self.names = self.ipython.user_ns
        self.run("%load_ext nbprof\nimport asyncio, nbprof, sys, threading, time")

    def close(self):
        # It collects garbage, which for the hundreds of shells of one run would take minutes.
        atexit.unregister(self.ipython.atexit_operations)
        self.ipython.restore_sys_module_state()
        InteractiveShell.clear_instance()

    def attempt(self, cell):
        """Run a cell that may fail. Returns IPython's result."""
        with capture_output() as self.output:
            return self.ipython.run_cell(cell, store_history=True)

    def run(self, cell):
        result = self.attempt(cell)
        result.raise_error()
        return result

    def refusal(self, cell):
        """Why a cell was not run."""
        return str(self.attempt(cell).error_before_exec)

    def value(self, expression):
        return self.ipython.ev(expression)

    def profile(self, header, body):
        """Run `body`, dedented and without its first newline, under the magics of `header`."""
        self.run(f"{header}\n{textwrap.dedent(body).lstrip()}")
        return nbprof.last()


def hits(profile):
    return {row.line: row.hits for row in profile.lines if row.hits}


def calls(profile):
    return {row.name: row.calls for row in profile.functions}


def line(profile, text):
    [row] = [row for row in profile.lines if text in row.source]
    return row


def function(profile, name):
    [row] = [row for row in profile.functions if row.name == name]
    return row


def if_counted(count):
    """What a count should be. Without the GIL there is none."""
    return count if HAS_GIL else None


def other_notes(notes):
    """Without the note that every profile has while the GIL is off."""
    return [note for note in notes if HAS_GIL or "runs without the GIL" not in note]
