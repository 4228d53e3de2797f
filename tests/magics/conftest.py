import pytest

from support.client import Client
from support.notebook import Notebook
from support.remote import Remote


@pytest.fixture(scope="module", params=["nbprof", "python3"])
def running_kernel(request, tmp_path_factory):
    with Notebook(request.param, cwd=tmp_path_factory.mktemp("notebook")) as notebook:
        yield notebook


@pytest.fixture
def nb(running_kernel):
    """Our kernel, and then ipykernel, with the magics loaded."""
    running_kernel.run("%load_ext nbprof\nget_ipython().user_ns.pop('ran', None)\nimport asyncio, nbprof, sys, time")
    return running_kernel


@pytest.fixture(params=["%%profile", "%%line_profile", "%%profile\n%%line_profile", "%%line_profile\n%%profile"])
def header(request):
    return request.param


@pytest.fixture(scope="module")
def shared_kernel():
    with Client() as client:
        yield client


@pytest.fixture(params=["shell", "kernel"])
def ipython(request, tmp_path):
    """A shell in this process, and then our kernel. Both import from the test's folder, and forget those modules."""
    if request.param == "shell":
        running = request.getfixturevalue("shell")
    else:
        running = Remote(request.getfixturevalue("shared_kernel"), tmp_path)
    folder = repr(str(tmp_path))
    running.run(f"sys.path.insert(0, {folder})")
    yield running
    running.run(f"""
sys.path[:] = [entry for entry in sys.path if not entry.startswith({folder})]
for name, module in list(sys.modules.items()):
    if str(object.__getattribute__(module, "__dict__").get("__file__") if module else "").startswith({folder}):
        del sys.modules[name]
""")
