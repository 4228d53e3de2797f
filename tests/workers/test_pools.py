"""Each kind of pool, in our kernel, in ipykernel and under `nbprof run`. Each has two tasks that sleep on a known line."""

import importlib.util
import subprocess
import sys
import textwrap
from typing import NamedTuple

import pytest

import nbprof
from support.client import Client
from support.remote import Remote
from workers.reading import SECOND, finding, in_workers

NAP_SECONDS = 0.3


class Kind(NamedTuple):
    job: str
    """TASK stands for its function."""
    definitions: str = ""
    start: str = ""
    end: str = ""
    package: str = "sys"
    needs_module: bool = False
    """Its workers import the function, so that cannot be a cell's."""


def started_earlier(method):
    start = f"pool = mp.get_context({method!r}).Pool(2)\npool.map(abs, range(2))"
    return Kind("pool.map(TASK, range(2), 1)", start=start, end="pool.terminate()", needs_module=True)


KINDS = {
    "fork": Kind("with mp.get_context('fork').Pool(2) as pool:\n    pool.map(TASK, range(2), 1)"),
    "spawn": started_earlier("spawn"),
    "forkserver": started_earlier("forkserver"),
    "futures": Kind(
        "with concurrent.futures.ProcessPoolExecutor(2) as pool:\n    list(pool.map(TASK, range(2)))", needs_module=True
    ),
    "subprocess": Kind(
        "subprocess.run([sys.executable, '-c', 'import jobs; TASK(0); TASK(1)'], check=True)", needs_module=True
    ),
    "joblib": Kind("joblib.Parallel(2)(joblib.delayed(TASK)(n) for n in range(2))", "import joblib", package="joblib"),
    "sklearn": Kind(
        "cross_val_score(Model(), [[0]] * 4, cv=2, n_jobs=2, error_score='raise')",
        "from sklearn.base import BaseEstimator\nfrom sklearn.model_selection import cross_val_score\n"
        "class Model(BaseEstimator):\n    def fit(self, X, y=None): TASK(0)\n    def score(self, X, y=None): return 1",
        package="sklearn",
    ),
    "loader": Kind(
        "import torch\nlist(torch.utils.data.DataLoader(Items(), num_workers=2, multiprocessing_context='fork'))",
        "class Items:\n    def __len__(self): return 2\n    def __getitem__(self, n): return TASK(n) or n",
        start="import torch",
        package="torch",
    ),
    "dask": Kind(
        "client.gather(client.map(TASK, range(2)))",
        start="import distributed\ncluster = distributed.LocalCluster(2, threads_per_worker=1, dashboard_address=None)\n"
        "client = cluster.get_client()",
        end="client.close()\ncluster.close()",
        package="distributed",
    ),
}
INSTALLED = [
    name for name, kind in KINDS.items() if kind.package in sys.modules or importlib.util.find_spec(kind.package)
]
IMPORTS = "import concurrent.futures, multiprocessing as mp, subprocess, sys, time, jobs"


def task(name):
    return f"def nap_{name}(_):\n    time.sleep({NAP_SECONDS})  # of {name}.\n"


def filled(name, text):
    return text.replace("TASK", f"jobs.nap_{name}" if KINDS[name].needs_module else f"nap_{name}")


def definitions(name):
    return ("" if KINDS[name].needs_module else task(name)) + filled(name, KINDS[name].definitions)


@pytest.fixture(scope="module")
def jobs_folder(folder):
    tasks = [task(name) for name, kind in KINDS.items() if kind.needs_module]
    (folder / "jobs.py").write_text("\n".join(["import time", *tasks]))
    return folder


@pytest.fixture(scope="module", params=["nbprof", "python3"])
def host(request, jobs_folder):
    with Client(request.param, cwd=jobs_folder) as client:
        running = Remote(client, jobs_folder)
        running.run(f"%load_ext nbprof\n__spec__ = None  # which %reset removes, and spawning needs\n{IMPORTS}")
        yield running


@pytest.fixture(params=KINDS)
def name(request):
    if request.param not in INSTALLED:
        pytest.skip(f"{KINDS[request.param].package} is not installed")
    return request.param


def check(profile, name):
    on_line = in_workers(profile, f"# of {name}.")
    [function] = [row for row in profile.functions if row.name == f"nap_{name}"]
    assert NAP_SECONDS < on_line <= function.worker_ns / SECOND <= 2 * profile.wall_ns / SECOND, str(profile)
    assert (function.calls, function.self_ns) == (None, 0)
    assert "Calls in child processes are not counted." in profile.notes


def test_in_a_kernel(host, name):
    kind = KINDS[name]
    defined = host.run(definitions(name) or "pass").reply["execution_count"]
    host.run(kind.start)
    profile = host.profile("%%profile\n%%line_profile", filled(name, kind.job))
    host.run(kind.end)
    check(profile, name)
    [row] = [row for row in profile.inner_lines if f"# of {name}." in row.source]
    assert (row.cell, row.hits) == (None if kind.needs_module else defined, None)
    assert finding(profile).ns > NAP_SECONDS / 2 * SECOND


@pytest.fixture(scope="module")
def script_profile(jobs_folder):
    """Workers that are spawned import the script, so only its main part has the slow imports."""
    outside = [task(name) for name in INSTALLED if not KINDS[name].needs_module]
    steps = [(KINDS[name].definitions, KINDS[name].start, KINDS[name].job, KINDS[name].end) for name in INSTALLED]
    main = "\n".join(filled(name, "\n".join(step)) for name, step in zip(INSTALLED, steps, strict=True))
    script = [IMPORTS, *outside, "if __name__ == '__main__':", textwrap.indent(main, "    ")]
    (jobs_folder / "script.py").write_text("\n".join(script))
    command = [sys.executable, "-m", "nbprof", "run", "--sample", "-q", "-o", "script.nbprof", "script.py"]
    subprocess.run(command, cwd=jobs_folder, check=True)
    return nbprof.load(jobs_folder / "script.nbprof")


def test_in_a_script(script_profile, name):
    [function] = [row for row in script_profile.functions if row.name == f"nap_{name}"]
    assert NAP_SECONDS < in_workers(script_profile, f"# of {name}.") <= function.worker_ns / SECOND
