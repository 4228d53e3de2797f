"""torch: eager, compiled, in graphs and by layer, and the calls in which it waits."""

import pytest
from measuring import line

import nbprof


def test_first_use_in_a_profile(torch):
    """nbprof must notice that CUDA starts, and then use torch's own libcupti."""
    with nbprof.line_profile(quiet=True) as profile:
        torch.ones(16, device="cuda")
    assert line(profile, "torch.ones").device_ns, profile.notes
    with open("/proc/self/maps") as maps:
        assert len({row.split()[-1] for row in maps if "libcupti" in row}) == 1


def test_eager(torch_work, assert_measured):
    assert_measured(torch_work)


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compile(torch, matrix, work_on_torch, assert_measured, mode):
    """The second mode replays a CUDA graph."""
    compiled = torch.compile(lambda x: (x @ x).relu().softmax(-1), mode=mode)
    assert_measured(work_on_torch(lambda: compiled(matrix)))


def test_graph(torch, matrix, work_on_torch, assert_measured):
    graph = torch.cuda.CUDAGraph()
    matrix @ matrix  # cuBLAS cannot start during a capture.
    with torch.cuda.graph(graph):
        (matrix @ matrix).relu()
    assert_measured(work_on_torch(graph.replay))


def test_graph_captured_in_a_profile(torch):
    graph, values = torch.cuda.CUDAGraph(), torch.ones(16, device="cuda")
    with nbprof.line_profile(quiet=True) as profile:
        with torch.cuda.graph(graph):
            values.zero_().add_(1).mul_(2)
        graph.replay()
    assert line(profile, "values.zero_").device_ns == 0 < line(profile, "graph.replay").device_ns, profile.notes
    assert values[0].item() == 2


def test_layers(torch, matrix, work_on_torch, assert_agrees):
    size = len(matrix)
    model = torch.nn.Sequential(torch.nn.Linear(size, size), torch.nn.Linear(size, size // 2)).cuda()
    measured = work_on_torch(lambda: model(matrix).sum().backward()).profile(layers=True)
    assert_agrees(measured)
    [root] = [layer for layer in measured.profile.layers if layer.children]
    first, second = root.children
    # The profile holds two runs of the work. The first layer has twice the arithmetic of the second, but its input
    # needs no gradient, so their backward passes are alike.
    assert (root.device_ns + root.backward_device_ns) / 2 == pytest.approx(measured.events_ns, rel=0.05)
    assert first.device_ns == pytest.approx(2 * second.device_ns, rel=0.25)
    assert first.backward_device_ns == pytest.approx(second.backward_device_ns, rel=0.25)


def test_backward_and_synchronize(torch, matrix):
    """Autograd launches from a thread of its own."""
    weight = matrix.requires_grad_()
    (weight @ weight).sum().backward()
    torch.cuda.synchronize()
    with nbprof.line_profile(quiet=True) as profile:
        loss = (weight @ weight).sum()
        loss.backward()
        torch.cuda.synchronize()
    assert line(profile, "loss.backward").device_ns == pytest.approx(2 * line(profile, "loss =").device_ns, rel=0.25)
    waiting = line(profile, "torch.cuda.synchronize")
    assert waiting.device_ns == 0 and 0.5 * waiting.self_ns <= waiting.wait_ns <= waiting.self_ns
    assert profile.notes == []


def test_copies(torch, matrix):
    torch.cuda.synchronize()
    with nbprof.line_profile(quiet=True) as profile:
        on_host = matrix.cpu()
        on_host.cuda()
    assert {op.name for op in profile.device_ops} == {"copy device to host", "copy host to device"}
    assert line(profile, "on_host =").wait_ns >= 0.9 * line(profile, "on_host =").device_ns > 0


def test_full_queue(torch):
    """The driver queues about a thousand launches, and then each one waits for a kernel to end."""
    torch.cuda.synchronize()  # starts CUDA
    with nbprof.line_profile(quiet=True) as profile:
        for _ in range(5000):
            torch.cuda._sleep(1_000_000)  # cycles
    launching = line(profile, "torch.cuda._sleep")
    assert launching.wait_ns >= 0.5 * launching.self_ns >= 0.1 * launching.device_ns > 0
