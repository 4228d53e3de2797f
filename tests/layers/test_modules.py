"""Which modules get rows, under which names."""

import functools
import gc
import os
import signal
import sys
import threading
import weakref

import pytest

import nbprof
from layers.models import OUTSIDE, TOWER_PATHS, Runs, Tower, by_path, calls, has_note, nn, recording, torch, walk


def test_the_tree_has_each_module_in_the_order_that_it_ran():
    model, x = Tower(), torch.ones(5, 6)
    with recording() as p:
        for _ in range(3):
            model(x)
    assert [(layer.path, layer.calls) for layer in walk(p.layers)] == [(path, 3) for path in TOWER_PATHS]
    [root] = p.layers
    assert [child.name for child in root.children] == ["Sequential()", "Sequential()", "Linear(weight=float32[3, 6])"]
    assert by_path(p)["blocks.1.0"].name == "Linear(weight=float32[6, 6], bias=float32[6])"
    assert all(layer.host_ns >= sum(child.host_ns for child in layer.children) for layer in walk(p.layers))
    assert all(layer.host_ns > 0 and layer.backward_host_ns == 0 for layer in walk(p.layers))


def test_a_shared_module_has_a_row_under_each_caller():
    shared = nn.Linear(2, 2)
    model = Runs(lambda m, x: m.b(m.a(x)), a=nn.Sequential(shared, shared), b=nn.Sequential(shared))
    with recording() as p:
        model(torch.ones(2))
    assert calls(p) == {"": 1, "a": 1, "a.0": 2, "b": 1, "b.0": 1}


def test_a_module_that_calls_itself_is_one_row_whose_time_counts_once():
    model = Runs(lambda m, x, left: m(m.step(x), left - 1) if left else x, step=nn.Tanh())
    with recording() as p:
        model(torch.ones(2), 30)
    assert calls(p) == {"": 31, "step": 30}
    assert p.layers[0].host_ns <= p.wall_ns


def test_keyword_and_nested_arguments_arrive_unchanged():
    model = Runs(lambda m, batch, *, scale: {"y": [m.act(batch["x"][0][1]) * scale]}, act=nn.ReLU(inplace=True))
    x = torch.tensor([-1.0, 2.0])
    with recording() as p:
        result = model({"x": [(None, x)]}, scale=3)
    assert (result["y"][0].tolist(), x.tolist()) == ([0, 6], [0, 2])
    assert "relu_(float32[2])" in [op.name for op in by_path(p)["act"].ops]


def test_a_module_that_an_ancestor_holds_has_that_path():
    model = Runs(lambda m, x: m.body(x, m.norm), body=Runs(lambda m, x, norm: norm(x)), norm=nn.Tanh())
    with recording() as p:
        model(torch.ones(2))
    assert [child.path for child in by_path(p)["body"].children] == ["norm"]


def test_a_module_that_is_made_for_each_call_is_one_row():
    model = Runs(lambda m, x: nn.Softmax(0)(nn.ReLU()(x)))
    with recording() as p:
        for _ in range(500):
            model(torch.ones(2))
    assert calls(p) == {"": 500, "<ReLU>": 500, "<Softmax>": 500}


def test_two_models_of_one_class_stay_apart_also_in_a_merge():
    teacher, student, x = Tower(), Tower(), torch.ones(6)
    with recording() as p:
        teacher(x)
        student(x), student(x)
    assert [(root.path, root.calls) for root in p.layers] == [("", 1), ("#2", 2)]
    assert [root.calls for root in nbprof.merge([p, p]).layers] == [2, 4]


def test_a_lazy_module_is_named_before_it_has_shapes():
    with recording() as p:
        nn.LazyLinear(3)(torch.ones(2))
    assert p.layers[0].name == "LazyLinear(weight=lazy, bias=lazy)"


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_modes_without_gradients(mode):
    model, x = Tower(), torch.ones(5, 6)
    with mode(), recording() as p:
        result = model(x)
    assert calls(p) == dict.fromkeys(TOWER_PATHS, 1) and not result.requires_grad
    assert any(op.name.startswith("addmm(") for op in by_path(p)["blocks.0.0"].ops)


def test_a_module_that_raises_is_left():
    def forward(m, x):
        try:
            m.wrong(x)
        except RuntimeError:
            return m.right(x)

    model = Runs(forward, wrong=nn.Sequential(nn.Linear(9, 9)), right=nn.Tanh())
    with recording() as p:
        model(torch.ones(2))
    assert [child.path for child in by_path(p)[""].children] == ["wrong", "right"]


def test_threads_do_not_nest_in_each_other():
    barrier = threading.Barrier(3)
    model = Runs(lambda m, x: (barrier.wait(60), m.act(x)), act=nn.Tanh())
    x = torch.ones(2)
    early, late = (threading.Thread(target=lambda: (barrier.wait(60), model(x))) for _ in range(2))
    early.start()
    with recording() as p:
        late.start()
        barrier.wait(60)
        model(x)
        early.join(), late.join()
    assert calls(p) == {"": 3, "act": 3}
    assert [(op.name, op.calls) for op in by_path(p)["act"].ops] == [("tanh(float32[2])", 3)]


def test_a_very_deep_model_can_still_be_saved(tmp_path):
    model = nn.Tanh()
    for _ in range(205):
        model = nn.Sequential(model)
    with recording() as p:
        model(torch.ones(1))
    p.save(tmp_path / "deep.nbprof")
    assert len(calls(nbprof.load(tmp_path / "deep.nbprof"))) > 100 and has_note(p, "too many")


def test_no_module_ran():
    with recording() as p:
        torch.ones(3)
    assert has_note(p, "No torch module ran") and [layer.path for layer in p.layers] == [OUTSIDE]


def test_a_module_is_not_kept_alive():
    with recording():
        model = Tower()
        model(torch.ones(6))
        gone = weakref.ref(model)
        del model
        gc.collect()
        assert gone() is None


def test_a_torch_function_mode_sees_nothing_of_ours():
    class Log(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function.__name__)
            return function(*args, **kwargs or {})

    seen, model, x = [], nn.Linear(2, 2), torch.ones(2)
    with recording(), Log():
        model(x)
    assert seen == ["linear"]


def test_nothing_is_left_behind_after_an_error():
    def hooks():
        tools = [sys.monitoring.get_tool(tool) for tool in range(6)] if sys.version_info >= (3, 12) else []
        own = [dict(value) for name, value in vars(nn.modules.module).items() if name.startswith("_global_forward")]
        return tools, own, sys.getprofile(), threading.getprofile(), nn.Module.__call__, dict(model._forward_hooks)

    model = Tower()
    before = hooks()
    with pytest.raises(RuntimeError, match="shapes"), recording() as failed:
        model(torch.ones(1, 7))
    assert hooks() == before
    assert calls(failed) == {"": 1, "blocks.0": 1, "blocks.0.0": 1}
    model(torch.ones(6))
    with recording() as p:
        model(torch.ones(6))
    assert calls(p) == dict.fromkeys(TOWER_PATHS, 1)


def test_a_wrapped_module_call_is_still_watched(monkeypatch):
    real = nn.Module.__call__
    monkeypatch.setattr(nn.Module, "__call__", functools.wraps(real)(lambda *args: real(*args)))
    with recording() as p:
        Tower()(torch.ones(6))
    assert calls(p) == dict.fromkeys(TOWER_PATHS, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda patch: patch.setattr(nn.Module, "__call__", print), "not a plain Python method"),
        (lambda patch: patch.setattr(nn.Module, "__call__", lambda *args: None), "not a plain Python method"),
        (lambda patch: patch.delattr(torch._C, "DisableTorchFunction"), "DisableTorchFunction"),
        (lambda patch: patch.setitem(sys.modules, "torch", os), "has no attribute 'nn'"),
    ],
)
def test_a_torch_whose_modules_cannot_be_watched_is_an_error(monkeypatch, change, cause):
    change(monkeypatch)
    with pytest.raises(ValueError, match=f"cannot watch the modules of torch .*{cause}"), recording():
        pytest.fail("the block ran")


@pytest.mark.parametrize("exception", [KeyboardInterrupt, TimeoutError])
def test_no_exception_of_a_signal_handler_is_lost(exception):
    def handle(*_):
        raised.append(exception)
        raise exception

    raised, x = [], torch.ones(1)
    models = [nn.Identity() for _ in range(300)]  # most of the time then goes to naming them
    for model in models:
        model._parameters.update({f"p{at}": x for at in range(20)})
    gc.disable()  # Python drops an exception in a weak reference's callback, and earlier tests' garbage has torch's
    before = signal.signal(signal.SIGPROF, handle)
    try:
        for _ in range(30):
            with recording(), pytest.raises(exception):
                raised.clear()
                signal.setitimer(signal.ITIMER_PROF, 0.001)
                while not raised:
                    nn.Sequential(*models)(x)
    finally:
        signal.signal(signal.SIGPROF, before)
        gc.enable()


def test_profiles_nest():
    model, x = Tower(), torch.ones(6)
    with recording() as outer, nbprof.line_profile(layers=True, quiet=True) as inner:
        model(x)
    assert calls(outer)["out"] == 1 and not inner.layers and has_note(inner, "another profile of layers")
    with nbprof.profile(quiet=True) as outer:
        with nbprof.line_profile(layers=True, quiet=True) as inner:
            model(x)
        model(x)
    assert calls(inner)["out"] == 1 and not outer.layers
    assert [row.calls for row in outer.functions if row.name == "Module._wrapped_call_impl"] == [2 * len(TOWER_PATHS)]
