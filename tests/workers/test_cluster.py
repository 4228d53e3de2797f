"""--cluster, with a real scheduler and real workers that are not the kernel's children."""

import json
import socket
import subprocess
import sys
import time

import pytest

from workers.reading import finding, in_workers

pytest.importorskip("distributed", reason="dask.distributed is not installed")

CLUSTER = "%%line_profile --cluster client"


@pytest.fixture(scope="module")
def address(folder):
    """Of a scheduler on this machine, with the workers "a", "b", "doomed" and "bare"."""
    file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]

    def start(program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *common, *arguments]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    try:
        for name in "a", "b", "doomed", "bare":
            processes.append(start("worker", "--no-nanny", "--nthreads", "1", "--name", name))
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def dask(nb, address):
    nb.run(f"import distributed\nclient = distributed.Client({address!r})")
    nb.run(
        "if not client.get_metadata('is_up', False):\n    client.wait_for_workers(4)\n    client.set_metadata('is_up', True)"
    )
    nb.run("where = {each['name']: at for at, each in client.scheduler_info(-1)['workers'].items()}")
    yield nb
    nb.run("client.close()")


def test_a_cells_function_on_the_clusters_workers(dask):
    profile = dask.profile(
        f"%%profile --timeline\n{CLUSTER}",
        "client.gather([client.submit(nap, 0.4, workers=[name], pure=False) for name in 'ab'])",
    )
    assert in_workers(profile, "time.sleep(seconds)") > 0.4
    assert finding(profile).source.strip() == "time.sleep(seconds)"
    assert {row.host for row in profile.workers} == {socket.gethostname()}
    assert len([row for row in profile.workers if row.busy_ns > 0.2e9]) >= 2
    threads = "lambda: [open(f'/proc/self/task/{id}/comm').read() for id in os.listdir('/proc/self/task')]"
    assert "nbprof" not in str(dask.value(f"client.run({threads})"))


def test_without_the_flag_the_advice_names_it(dask):
    profile = dask.profile("%%line_profile", "client.submit(nap, 0.3, workers=['a'], pure=False).result()")
    assert "--cluster" in profile.findings[0].advice


def test_a_worker_that_dies_or_lacks_nbprof_gives_a_note(dask):
    hide = (
        "lambda: [sys.modules.update({name: None}) for name in ['nbprof', *sys.modules] if name.startswith('nbprof')]"
    )
    dask.run(
        f"client.run({hide}, workers=[where['bare']])\npid = client.submit(os.getpid, workers=['doomed']).result()"
    )
    profile = dask.profile(CLUSTER, "os.kill(pid, 9)\nclient.submit(nap, 0.3, workers=['a'], pure=False).result()")
    where, notes = dask.value("where"), "\n".join(profile.notes)
    assert f"{where['bare']} (nbprof is missing" in notes and f"{where['doomed']} (died or left" in notes
    assert in_workers(profile, "time.sleep(seconds)") > 0.15


def test_what_is_no_usable_client_is_refused(dask):
    assert "no such variable" in dask.refusal("%%profile --cluster missing\npass")
    assert "takes a dask.distributed Client, not dict" in dask.refusal("%%profile --cluster where\npass")
    dask.run("client.close()")
    assert "closed" in dask.refusal(f"{CLUSTER}\npass")
