"""Ranks and optimizer steps on the real engines, over loopback."""

import importlib.util
import os

import pytest

import nbprof

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")

TRAINING = """
import os, time, torch, torch.distributed as dist
import nbprof

class Wrapping(torch.optim.SGD):
    def step(self):
        self.inner.step()

def train_step():
    model(torch.ones(2, 4)).sum().backward()
    time.sleep(0.3 * dist.get_rank())
    optimizer.step()

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = Wrapping(model.parameters())
optimizer.inner = torch.optim.SGD(model.parameters())
for _ in range(4):
    train_step()

os.environ["RANK"] = "7"
with nbprof.profile(ranks=[1], quiet=True, save_path="second"):
    dist.barrier()
dist.destroy_process_group()
"""


@needs_torch
def test_torchrun_with_steps_from_the_optimizer(python, tmp_path):
    (tmp_path / "train.py").write_text(TRAINING)
    launcher = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    profiler = "-m nbprof run -q --all-ranks --step-on optimizer --steps 1:3 --save-dir traces"
    python(*launcher.split(), "--local-addr", "127.0.0.1", *profiler.split(), "train.py", GLOO_SOCKET_IFNAME="lo")
    merged = nbprof.merge(tmp_path / "traces")
    assert [(own.rank, [row.step for row in own.steps]) for own in merged.per_rank] == [(0, [1, 2]), (1, [1, 2])]
    rows = {row.name: row for row in merged.functions}
    assert (rows["train_step"].calls, rows["time.sleep"].calls) == (4, 4)
    slept_ns = [row.total_ns for own in merged.per_rank for row in own.functions if row.name == "time.sleep"]
    assert slept_ns[0] != slept_ns[1] > 0.55e9
    assert [rows["time.sleep"].rank_min_ns, rows["time.sleep"].rank_max_ns] == sorted(slept_ns)
    assert sorted(os.listdir(tmp_path / "second")) == ["prof_rank_1.json.gz", "prof_rank_1.nbprof"]


def test_px_on_an_ipyparallel_cluster(kernel, tmp_path):
    kernel.run("import ipyparallel, nbprof\ncluster = ipyparallel.Cluster(n=2, log_level=40)")
    try:
        kernel.run("client = cluster.start_and_connect_sync()\nclient[:].activate()", timeout=180)
        kernel.run("client[:].scatter('count', [2, 5], flatten=True, block=True)")
        kernel.run("%%px --block\n%load_ext nbprof\nimport nbprof")
        cell = kernel.run("%%px --block\n%%line_profile --save-dir traces\nfor n in range(count):\n    done = n")
        assert sum("done = n" in shown.get("text/html", "") + shown["text/plain"] for shown in cell.displays) == 2
        cell = kernel.run("%%px --block\nimport ipywidgets\nprint('counted', count)\nslider = ipywidgets.IntSlider()")
        assert sum("counted" in shown["text/plain"] for shown in cell.displays) >= 2
        assert sum("IntSliderModel" in str(opened) for opened in cell.contents("comm_open")) == 2
        kernel.run("%%px --block\n%%profile -q --ranks 1\nsorted([])")
        gathered = "client[:].apply_sync(lambda: __import__('nbprof').last())"
        assert kernel.evaluate(f"[(own.rank, bool(own.functions)) for own in {gathered}]") == [[0, False], [1, True]]
    finally:
        kernel.run("cluster.stop_cluster_sync()", timeout=120)
    merged = nbprof.merge(tmp_path / "traces")
    assert [own.lines[2].hits for own in merged.per_rank] == [2, 5]
    assert [row.hits for row in merged.lines] == [0, 9, 7]
