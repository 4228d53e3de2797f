"""Backward time, checkpoints, steps and DistributedDataParallel."""

import subprocess
import sys
import time

import pytest

import nbprof
from layers.models import (
    OUTSIDE,
    TOWER_PATHS,
    Nap,
    Runs,
    Tower,
    by_path,
    calls,
    has_note,
    nn,
    op_counts,
    recording,
    torch,
)


def test_time_goes_to_the_layer_and_the_pass_that_spent_it():
    model = nn.Sequential(Nap(0.06, 0.02), Nap(0.02, 0.08))
    x = torch.ones(2, requires_grad=True)
    start = time.perf_counter_ns()
    with recording() as p:
        model(x).sum().backward()
    other_ns = time.perf_counter_ns() - start - sum(nap.slept_ns.total() for nap in model)
    for nap, layer in zip(model, p.layers[0].children, strict=True):
        for way, measured_ns in (("forward", layer.host_ns), ("backward", layer.backward_host_ns)):
            assert 0.99 * nap.slept_ns[way] <= measured_ns <= 1.01 * nap.slept_ns[way] + other_ns
    assert p.layers[0].backward_host_ns == sum(layer.backward_host_ns for layer in p.layers[0].children)


def test_backward_ops_stand_under_the_layer_that_caused_them():
    model, x = Tower(), torch.ones(5, 6)
    with recording() as p:
        model(x).sum().backward()
    layers = by_path(p)
    assert all(layers[path].backward_host_ns > 0 for path in [*TOWER_PATHS, OUTSIDE])
    counts = op_counts(layers["blocks.1.0"])
    assert (counts["AddmmBackward0"], counts["mm"], counts["AccumulateGrad"], counts["sum"]) == (1, 2, 2, 1)
    assert op_counts(layers["blocks.0.0"])["mm"] == 1  # its input needs no gradient
    [op] = [op for op in layers["blocks.0.1"].ops if op.name.startswith("tanh_backward(")]
    assert op.stack == "TanhBackward0(float32[5, 6]) <- backward"
    assert op_counts(layers[OUTSIDE])["SumBackward0"] == 1 and not p.notes


def test_results_and_gradients_are_bit_identical():
    def train():
        torch.manual_seed(1)
        model = nn.Sequential(nn.TransformerEncoderLayer(8, 2, 16), nn.ReLU(inplace=True), nn.Linear(8, 1))
        result = model(torch.randn(4, 3, 8))
        result.square().sum().backward()
        return [result, torch.get_rng_state(), *(parameter.grad for parameter in model.parameters())]

    with recording():
        profiled = train()
    assert all(torch.equal(one, other) for one, other in zip(profiled, train(), strict=True))


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_is_recomputed_in_its_own_rows_as_backward_time(reentrant):
    from torch.utils.checkpoint import checkpoint

    nap = Nap(0.03, 0)
    model = Runs(
        lambda m, x: checkpoint(m.block, x, use_reentrant=reentrant),
        block=nn.Sequential(nap, nn.Linear(2, 2), nn.Tanh()),
    )
    x = torch.ones(3, 2, requires_grad=True)
    with recording() as p:
        model(x).sum().backward()
    assert calls(p) == {"": 1, "block": 2, "block.0": 2, "block.1": 2, "block.2": 2}
    layers = by_path(p)
    assert min(layers["block.0"].host_ns, layers["block.0"].backward_host_ns) > 29_000_000
    assert op_counts(layers["block.1"])["AddmmBackward0"] == 1
    stacks = [op.stack for op in layers["block.1"].ops if op.name.startswith("linear(")]
    assert [stack.rpartition(" <- ")[2] for stack in stacks] == ["", "backward"]


def test_a_gradient_of_a_gradient_stays_with_its_layer():
    model, x = Tower(), torch.ones(5, 6, requires_grad=True)
    with recording() as p:
        [slope] = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        slope.square().sum().backward()
    assert op_counts(by_path(p)["blocks.0.1"])["TanhBackwardBackward0"] == 1


def test_a_forward_pass_from_before_the_recording_gets_a_note():
    loss = Tower()(torch.ones(6)).sum()
    with recording() as p:
        loss.backward()
    assert [layer.path for layer in p.layers] == [OUTSIDE] and has_note(p, "before the recording")


@pytest.mark.parametrize("step_on", [None, "optimizer"])
def test_only_the_steps_of_the_window_are_recorded(step_on):
    model = Tower()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    with recording(step_start=2, step_end=5, step_on=step_on) as p:
        for size in range(1, 8):
            model(torch.ones(size, 6)).sum().backward()
            optimizer.step()
            nbprof.step()
    assert calls(p) == dict.fromkeys([*TOWER_PATHS, "[Optimizer.step#SGD.step]"], 3)
    names = [op.name for op in by_path(p)["blocks.0.1"].ops if op.name.startswith("tanh(")]
    assert names == [f"tanh(float32[{size}, 6])" for size in (3, 4, 5)]


def test_a_window_can_open_and_close_inside_a_module():
    model = Runs(lambda m, x: (nbprof.step(), m.act(x)), act=nn.Tanh())
    with recording(step_start=1, step_end=3, timeline=True) as p:
        for _ in range(5):
            model(torch.ones(2))
    assert [(root.name, root.calls) for root in p.layers[:2]] == [("Tanh()", 1), ("Runs()", 2)]


DDP_JOB = """
import os, sys, torch, torch._dynamo, nbprof
folder, child = sys.argv[1], os.fork()  # after the imports, which take seconds
rank = 0 if child else 1
torch.distributed.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(torch.nn.Linear(4, 1), torch.nn.Identity()))
with nbprof.profile(layers=True, quiet=True, all_ranks=True, save_path=folder):
    for _ in range(3):
        model.zero_grad()
        model(torch.full((1, 4), 2.0 * rank)).sum().backward()
assert model.module[0].weight.grad.tolist() == [[1, 1, 1, 1]]
torch.distributed.barrier()
os._exit(child and os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_two_ranks_of_distributed_data_parallel_merge(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    subprocess.run([sys.executable, "-c", DDP_JOB, tmp_path], check=True, timeout=240)
    merged = nbprof.merge([nbprof.load(path) for path in sorted(tmp_path.glob("*.nbprof"))])
    assert calls(merged) == {"": 6, "module": 6, "module.0": 6, "module.1": 6}
    assert merged.layers[0].name == "DistributedDataParallel()" and by_path(merged)["module.0"].backward_host_ns > 0
