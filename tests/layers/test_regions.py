"""Regions of record_function."""

import json
import threading
import time

import pytest

import nbprof
from layers.models import MS, OUTSIDE, TOWER_PATHS, Runs, Tower, by_path, calls, nn, op_counts, recording, torch, walk

region = torch.profiler.record_function
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


class SlowData:
    def __len__(self):
        return 3

    def __getitem__(self, index):
        time.sleep(0.01)
        return torch.ones(6)


def train(**options):
    model = Tower()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    batches = iter(torch.utils.data.DataLoader(SlowData()))
    with recording(**options) as p:
        for batch in batches:
            model(batch).sum().backward()
            optimizer.step()
    return p


def test_the_optimizer_and_the_data_loader_have_names():
    start_ns = time.perf_counter_ns()
    p = train()
    assert sum(row.host_ns + row.backward_host_ns for row in p.layers) <= time.perf_counter_ns() - start_ns
    model, loader, optimizer, outside = p.layers
    assert (model.path, outside.path) == ("", OUTSIDE)
    assert (loader.name, loader.path) == (LOADER, f"[{LOADER}]") and loader.host_ns > 29 * MS
    assert (optimizer.name, optimizer.calls) == ("Optimizer.step#SGD.step", 3)
    assert op_counts(optimizer)["add_"] == 15 and "add_" not in op_counts(outside)
    assert "Optimizer.step#SGD.step  region" in str(p) and not p.notes


def test_modules_keep_their_paths_and_their_backward_time():
    first, second, x = Tower(), Tower(), torch.ones(6)
    with recording() as p:
        with region("teacher"):
            target = first(x)
        with region("student"), region("inner"):
            loss = (second(x) - target).sum()
        with region("backward"):
            loss.backward()
    teacher, student, backward = p.layers[:3]
    assert [row.path for row in walk([teacher])] == ["[teacher]", *TOWER_PATHS]
    assert [row.path for row in walk([student])] == ["[student]", "[student].[inner]", "#2", *TOWER_PATHS[1:]]
    assert all(row.backward_host_ns > 0 for row in walk([teacher, student]))
    assert teacher.backward_host_ns == teacher.children[0].backward_host_ns and backward.backward_host_ns == 0
    assert op_counts(student.children[0])["SumBackward0"] == 1


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_region_in_a_module_is_recomputed_in_its_own_row(reentrant):
    from torch.utils.checkpoint import checkpoint

    def block(x):
        with region("mix"):
            x = model.linear(x)
        return model.act(x)

    model = Runs(lambda m, x: checkpoint(block, x, use_reentrant=reentrant), linear=nn.Linear(2, 2), act=nn.Tanh())
    with recording() as p:
        nn.Sequential(model)(torch.ones(2, requires_grad=True)).sum().backward()
    assert calls(p) == {"": 1, "0": 1, "0.[mix]": 2, "0.linear": 2, "0.act": 2}
    assert [row.path for row in by_path(p)["0.[mix]"].children] == ["0.linear"]


@pytest.mark.parametrize(
    ("label", "steps", "names"),
    [
        ("ProfilerStep#{}", 2, ["ProfilerStep#*"]),
        ("block {}", 2, ["block 0", "block 1"]),
        ("step {0} of 40, é{0}", 40, ["step * of *, é*"]),
    ],
)
def test_labels_with_a_counter_share_a_row(label, steps, names):
    model = nn.Tanh()
    with recording() as p:
        for step in range(steps):
            with region(label.format(step)):
                model(torch.ones(1))
    assert [(row.name, [child.calls for child in row.children]) for row in p.layers] == [
        (name, [steps // len(names)]) for name in names
    ]


def test_a_region_that_another_thread_ends_takes_no_later_module():
    model, x, handed = nn.Tanh(), torch.ones(1), region("handed over")
    with recording() as p:
        handed.__enter__()
        thread = threading.Thread(target=handed.__exit__, args=(None, None, None))
        thread.start()
        thread.join()
        model(x)
    assert [(row.path, row.children) for row in p.layers if row.path != OUTSIDE] == [("", []), ("[handed over]", [])]


def test_regions_are_merged_compared_folded_and_on_the_timeline(tmp_path):
    step = "[Optimizer.step#SGD.step]"
    one, other = train(timeline=True), train()
    one.save(tmp_path / "one.nbprof")
    assert calls(nbprof.merge([nbprof.load(tmp_path / "one.nbprof"), other]))[step] == 6
    [change] = [change for change in nbprof.diff(one, other).layers if change.name == step]
    assert change.before_ns == by_path(one)[step].host_ns and change.after_ns == by_path(other)[step].host_ns
    one.export(tmp_path / "summary.csv", view="summary")
    assert step in (tmp_path / "summary.csv").read_text()
    one.export(tmp_path / "one.trace.json")
    names = [event["name"] for event in json.loads((tmp_path / "one.trace.json").read_text())["traceEvents"]]
    assert names.count("Optimizer.step#SGD.step") == 3


def test_a_diff_sums_a_module_over_its_regions():
    model, x = Tower(), torch.ones(6)
    with recording() as before:
        model(x), model(x)
    with recording() as after:
        for label in ("train", "test"):
            with region(label):
                model(x)
    [change] = [change for change in nbprof.diff(before, after).layers if change.name == "out"]
    assert change.after_ns == sum(row.host_ns for row in walk(after.layers) if row.path == "out")
