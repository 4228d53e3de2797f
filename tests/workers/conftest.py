import pytest

from support.client import Client
from support.remote import Remote

PRELUDE = """import multiprocessing as mp, os, signal, subprocess
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
__spec__ = None  # which %reset removes, and spawning needs
fork = mp.get_context("fork")
def nap(seconds):
    time.sleep(seconds)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def shared_kernel(folder):
    with Client(cwd=folder) as client:
        yield client


@pytest.fixture
def nb(shared_kernel, folder):
    """Our kernel, with fresh variables. The test's multiprocessing children are ended after it."""
    running = Remote(shared_kernel, folder)
    running.run(PRELUDE)
    yield running
    running.run(
        "for each in list(globals().values()):\n    if isinstance(each, mp.pool.Pool): each.terminate()"
        if running.value("'multiprocessing.pool' in sys.modules")
        else "pass"
    )
    running.run("for each in mp.active_children():\n    each.kill(); each.join()")
