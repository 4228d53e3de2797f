import contextlib
import re
import signal
import sys
import threading
import time

import psutil
import pytest

from support.client import Client

# Few tests, but long ones. Left to the end, each would keep one worker busy while the others had nothing to do.
LONG_FILES = {"test_notebooks.py", "test_engines.py", "test_hits_property.py", "test_lab.py", "test_floods.py"}


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONG_FILES)


@pytest.fixture(scope="session", autouse=True)
def private_ipython_folder(tmp_path_factory):
    """Keeps the developer's own IPython profile, history and kernels out of the tests."""
    folder = tmp_path_factory.mktemp("ipython")
    (folder / "profile_default").mkdir()
    # Under a sanitizer, an ipyparallel engine takes longer to start than it allows itself.
    (folder / "profile_default/ipengine_config.py").write_text("c.IPEngine.timeout = 60")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder))
        patch.setenv("JUPYTER_RUNTIME_DIR", str(folder / "runtime"))
        yield


@pytest.fixture(scope="session", autouse=True)
def interrupts_are_heard():
    """A script's background job inherits an ignored SIGINT, and so would the consoles that the tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_inherited_width(monkeypatch):
    """readline exports the terminal's width, and pytest's workers would inherit it."""
    monkeypatch.delenv("COLUMNS", raising=False)


@pytest.fixture(autouse=True)
def no_progress_monitor():
    """A progress bar, such as torch.compile's, leaves a thread that wakes every ten seconds. It would then have rows
    in whatever profile a later test takes in this process."""
    if tqdm := sys.modules.get("tqdm"):
        for thread in threading.enumerate():
            if isinstance(thread, tqdm.TMonitor):
                thread.exit()


@pytest.fixture
def kernel(tmp_path):
    """Our kernel, freshly started in an empty folder."""
    with Client(cwd=tmp_path) as client:
        yield client


@pytest.fixture
def children_paused(request):
    """Earlier tests leave children behind, such as shared kernels. One that stirs during a profile here may have
    called any function, for all that nbprof knows, and each 0 would become None."""
    may_reuse_pools = request.path.parent.name in {"layers", "workers"}
    paused = []
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            command = " ".join(child.cmdline())
            is_kernel = re.search("nbprof.kernel|ipykernel_launcher", command)
            # multiprocessing's own helpers only wake when they are asked.
            if is_kernel or not (may_reuse_pools or re.search("forkserver|resource_tracker", command)):
                child.suspend()
                paused.append(child)
    for child in paused:
        with contextlib.suppress(psutil.NoSuchProcess):
            # Each thread needs a turn on a core to stop.
            while any(psutil.Process(thread.id).status() == psutil.STATUS_RUNNING for thread in child.threads()):
                time.sleep(0.001)
    yield
    for child in paused:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.resume()


@pytest.fixture
def shell(children_paused):
    """A new IPython shell in this process, with the magics loaded."""
    from support.shell import Shell

    running = Shell()
    yield running
    running.close()
