"""Our kernel beside its peers: python tests/bench/kernel.py [KERNEL ...]

Each figure is a median over interleaved rounds. The ratio is ours over the best peer's, so lower is better.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import psutil
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

ROUND_COUNT = 15
START, MEMORY = "start to first reply (ms)", "resident memory (MB)"
# The cell, how often it is timed in a round, and the highest ratio that meets the target.
CELLS = {
    "small cell's round trip (ms)": ("x = 1", 200, 0.5),
    "100,000 prints (ms)": ("for n in range(100_000): print(n)", 1, 0.5),
    "2,000 flushed prints (ms)": ("for n in range(2000): print(n, flush=True)", 1, 0.5),
    "1,000 displays (ms)": ("for n in range(1000): display({'text/plain': 'x'}, raw=True)", 1, 1),
    "20 MB display (ms)": ("display({'text/plain': 'x' * 20_000_000}, raw=True)", 1, 0.6),
}
TARGETS = {START: 1, MEMORY: 1} | {row: target for row, (_, _, target) in CELLS.items()}


def time_cell_ms(session, shell, iopub, code):
    """From sending to the reply and, given `iopub`, to idle. Nothing is parsed, so the client adds little."""
    began = time.perf_counter()
    fields = {"silent": False, "store_history": True, "user_expressions": {}, "allow_stdin": False}
    request = session.send(shell, "execute_request", {"code": code, "stop_on_error": True, **fields})
    shell.recv_multipart()
    while iopub:
        *_, parent, _, content = iopub.recv_multipart()
        if request["msg_id"].encode() in parent and b'"idle"' in content[:100]:
            break
    return (time.perf_counter() - began) * 1000


def run_round(name, folder):
    manager = KernelManager(kernel_name=name)
    for option, value in {zmq.RECONNECT_IVL: 2, zmq.RCVHWM: 0, zmq.RCVTIMEO: 120_000}.items():
        manager.context.setsockopt(option, value)
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"IPYTHONDIR": folder, "PATH": path}
    figures = {}
    began = time.perf_counter()
    manager.start_kernel(cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        with manager.connect_shell() as shell, manager.connect_iopub() as iopub:
            time_cell_ms(manager.session, shell, None, "1")
            figures[START] = (time.perf_counter() - began) * 1000
            time.sleep(0.3)
            figures[MEMORY] = psutil.Process(manager.provisioner.pid).memory_info().rss / 1e6
            for row, (code, count, _) in CELLS.items():
                figures[row] = statistics.median(
                    time_cell_ms(manager.session, shell, iopub, code) for _ in range(count)
                )
            return figures
    except zmq.Again:
        sys.exit(f"{name} stopped answering, after these rows: {list(figures)}")
    finally:
        manager.shutdown_kernel(now=True)


def main(peers):
    installed = KernelSpecManager().find_kernel_specs()
    for missing in set(peers) - set(installed):
        print(f"{missing} is not installed, and is left out")
    names = ["nbprof", *(peer for peer in peers if peer in installed)]
    if len(names) < 2:
        sys.exit("there is no peer to compare with")
    with tempfile.TemporaryDirectory() as folder:
        rounds = [[run_round(name, folder) for name in names] for _ in range(ROUND_COUNT)]
    print(" " * 30, *(f"{heading:>10}" for heading in [*names, "ratio", "target"]))
    for row, target in TARGETS.items():
        ours, *others = (statistics.median(each[row] for each in kernel) for kernel in zip(*rounds, strict=True))
        ratio = ours / min(others)
        print(
            f"{row:30}", *(f"{n:10.2f}" for n in [ours, *others, ratio, target]), "met" if ratio <= target else "MISSED"
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["python3", "xpython"])
