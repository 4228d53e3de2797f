"""Keeps the log of a kernel, which inherits the tests' standard error."""

import contextlib
import os


@contextlib.contextmanager
def stderr_appended_to(path):
    original = os.dup(2)
    try:
        with open(path, "a") as log:
            os.dup2(log.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
