"""Made-up profiles with known figures, for what only special hardware or a long job would record."""

import json

from nbprof._core.profile import from_json
from nbprof._results._profile import Profile, merge

MS = 1_000_000
CELL = "<ipython-input-1-abc>"
EARLIER = "<ipython-input-3-def>"
PANDAS = "/venv/lib/python3.13/site-packages/pandas/core/"


def profile(wall_ms, **tables):
    views = sum(bit for name, bit in (("lines", 1), ("functions", 2), ("layers", 4)) if name in tables)
    saved = {"format": 1, "views": views, "wall_ns": int(wall_ms * MS), "overhead_ns": 0, "rank": 0} | tables
    return Profile._of(from_json(json.dumps(saved).encode()))


def times(self_ms=0, total_ms=None, device_ms=0, wait_ms=0):
    figures = {"self": self_ms, "total": total_ms or self_ms, "wait": wait_ms}
    figures |= {"device": device_ms, "self_device": device_ms}
    return {f"{name}_ns": int(ms * MS) for name, ms in figures.items()}


def lines(*rows, file=CELL):
    """Each row is its source, or that with its hits, the arguments of `times`, and perhaps a dict of more fields."""
    made = []
    for number, row in enumerate(rows, 1):
        source, hits, *figures = (row, 0) if isinstance(row, str) else row
        more = figures.pop() if figures and isinstance(figures[-1], dict) else {}
        made.append({"file": file, "line": number, "source": source, "hits": hits} | times(*figures) | more)
    return made


def function(name, calls, *figures, file=CELL, line=1):
    place = {"file": file, "line": line} if file else {}
    return {"name": name, "calls": calls, "is_own": int(file == CELL)} | place | times(*figures)


def call(parent, function, calls, self_ms, total_ms, line=None):
    figures = {"calls": calls, "self_ns": int(self_ms * MS), "total_ns": int(total_ms * MS)}
    return {"parent": parent, "function": function, "line_row": line and line - 1} | figures


def operation(name, line, count, device_ms, kind="kernel"):
    place = {"file": CELL, "line": line, "device": "Test GPU"}
    return {"name": name, "kind": kind, "count": count, "device_ns": int(device_ms * MS)} | place


def frame(source, line, running=None, parent=None, file=CELL, **more):
    """`running` is the part of `source` that the samples fell on."""
    start = source.encode().index(running.encode()) if running else None
    span = {"column": start, "end_column": start + len(running.encode())} if running else {}
    names = {"file": file, "source": source, "function": "<cell>" if file == CELL else "helper"}
    return {"parent": parent, "line": line, "cell": 1 if file == CELL else 3} | names | span | more


def moments(*rows):
    """Each row is a frame's index, a cause and milliseconds, with one sample for each."""
    return [{"frame": at, "cause": cause, "ns": int(ms * MS), "samples": int(ms)} for at, cause, ms in rows]


def causes(cpu=0, gc=0, gil=0, blocked=0, process_cpu=None):
    figures = {"cpu": cpu, "gc": gc, "gil": gil, "blocked": blocked, "process_cpu": process_cpu or cpu}
    return {f"{name}_ns": int(ms * MS) for name, ms in figures.items()}


def explained(**more):
    """A cell that calls functions of an earlier one, and then draws a figure."""
    slow = '    frame["day"] = frame["at"].dt.strftime("%d %b %Y, %H hours")'
    typed = ["%%line_profile", "totals = report(orders)", "model = fit(totals)", "time.sleep(0.1)"]
    frames = [
        frame(typed[1], 2, "report(orders)"),
        frame("    return label(frame)", 8, "label(frame)", 0, EARLIER, function="report"),
        frame(slow, 5, slow[19:], 1, EARLIER, function="label"),
        frame("    rows = [[n] for n in frame]", 4, None, 1, EARLIER, function="label"),
        frame(typed[2], 3, "fit(totals)"),
        frame(typed[3], 4, typed[3]),
    ]
    sampled = moments((2, "cpu", 500), (3, "cpu", 50), (3, "gc", 150), (4, "cpu", 200), (5, "blocked", 100))
    traced = lines(
        typed[0],
        (typed[1], 1, 700, causes(700, gc=150)),
        (typed[2], 1, 200, causes(200, process_cpu=780)),
        (typed[3], 1, 100, causes(blocked=100)),
    )
    inner = [(slow, None, 500, {"line": 5, "cell": 3}), (frames[3]["source"], None, 200, {"line": 4, "cell": 3})]
    tables = {"lines": traced, "inner_lines": lines(*inner, file=EARLIER), "frames": frames}
    tables |= {"moments": [*sampled, {"cause": "output", "ns": 250 * MS}], "output_ns": 250 * MS}
    return profile(1000, **{name: rows for name, rows in (tables | more).items() if rows is not None})


def stacked(apply_ms=600):
    return profile(
        apply_ms + 400,
        lines=lines(
            "%%line_profile",
            ("def label(row):  # 名前", 1, 0.002),
            ("    return 'big' if row.size > 10 else 'small'", 20000, 150),
            "",
            ("frame = pd.read_csv('orders.csv')", 1, 200),
            ("frame['label'] = frame.apply(label, axis=1)", 1, apply_ms, apply_ms + 150),
            ("time.sleep(0.05)", 1, 50),
        ),
        functions=[
            function("<cell>", 1, 1, apply_ms + 400),
            function("label", 20000, 150, line=2),
            function("read_csv", 1, 199, file=PANDAS + "readers.py", line=800),
            function("DataFrame.apply", 1, 100, apply_ms + 150, file=PANDAS + "frame.py", line=10200),
            function("Series.__init__", 20001, apply_ms - 100, file=PANDAS + "series.py", line=390),
            function("time.sleep", 1, 50, file=None),
        ],
        call_paths=[
            call(None, 0, 1, 1, apply_ms + 400),
            call(0, 2, 1, 199, 199, line=5),
            call(0, 3, 1, 100, apply_ms + 150, line=6),
            call(2, 4, 20001, apply_ms - 100, apply_ms - 100),
            call(2, 1, 20000, 150, 150),
            call(0, 5, 1, 50, 50, line=7),
        ],
    )


def event(name, kind, track, start_ms, duration_ms):
    return {
        "name": name,
        "kind": kind,
        "track": track,
        "start_ns": int(start_ms * MS),
        "duration_ns": int(duration_ms * MS),
    }


def on_a_device(kernel_ms=80):
    events = [event("<cell>", "call", "MainThread", 0, 100), event("finish", "call", "MainThread", 14, 85)]
    events += [event("launch", "call", "MainThread", 10 + at / 100, 0.005) for at in range(200)]
    events += [
        event("upload", "copy", "Test GPU, queue 1", 1, 8),
        event("saxpy", "kernel", "Test GPU, queue 1", 11, 80),
    ]
    return profile(
        100,
        device_tail_ns=3 * MS,
        lines=lines(
            ("x = to_device(data)", 1, 10, 10, 8, 8, {"device_idle_ns": 2 * MS}),
            ("for _ in range(40):", 41, 0.01),
            ("    saxpy(queue, x)", 40, 4, 4, kernel_ms, {"device_idle_ns": MS // 2}),
            ("queue.finish()", 1, 85, 85, 0, 84, {"device_idle_ns": 8 * MS}),
        ),
        device_ops=[operation("upload", 1, 1, 8, "copy"), operation("saxpy", 3, 40, kernel_ms)],
        devices=[{"name": "Test GPU", "back_end": "opencl", "busy_ns": 88 * MS}],
        events=events,
        notes=["Child processes were not profiled."],
    )


def routed():
    sent = {"name": "Ridge.fit", "accelerated_calls": 3, "accelerated_ns": 30 * MS, "reasons": ""}
    fell = {"name": "KMeans.fit", "fallback_calls": 2, "fallback_ns": 60 * MS, "reasons": "sparse input\nno GPU form"}
    return profile(
        100,
        lines=lines(("ridge.fit(x, y)", 3, 30), ("means.fit(x)", 2, 60)),
        dispatches=[sent, fell],
        line_dispatches=[
            {"line_row": 0, "accelerated_ns": 30 * MS, "fallback_ns": 0},
            {"line_row": 1, "accelerated_ns": 0, "fallback_ns": 60 * MS},
        ],
    )


def rank(number, work_ms):
    steps = [{"step": 2 + at, "start_ns": 0, "wall_ns": work_ms * MS * (at + 1) // 6} for at in range(3)]
    return profile(work_ms + 10, rank=number, steps=steps, lines=lines(("load()", 3, 10), ("train()", 3, work_ms)))


def merged():
    return merge([rank(0, 60), rank(1, 180), rank(2, 90)])


def sampled():
    rows = lines(("slow()", None, 90, {"error_ns": 3 * MS}), ("await rest()", None, 1, {"await_ns": 200 * MS}))
    return profile(300, samples=1234, lines=rows)


def model(blocks, on_device=False):
    """An embedding, then blocks that each hold two equal Linear modules and a ReLU."""
    layers, ops = [], []

    def add(parent, name, path, ms):
        device_ms = ms * 3 * on_device
        figures = {"host_ns": ms * MS, "backward_host_ns": 2 * ms * MS, "device_ns": device_ms * MS}
        layers.append({"parent": parent, "name": name, "path": path, "calls": 2} | figures)
        return len(layers) - 1

    root = add(None, "Net", "", 10 * blocks + 6)
    add(root, "Embedding(weight=float32[100, 4])", "embed", 5)
    for number in range(blocks):
        block = add(root, "Block", f"blocks.{number}", 10)
        for name in ("up", "down"):
            linear = add(block, "Linear(weight=float32[4, 4], bias=float32[4])", f"blocks.{number}.{name}", 4)
            op = {"name": "addmm(float32[4], float32[2, 4], float32[4, 4], 1, 1)", "stack": "linear(float32[2, 4])"}
            figures = {"calls": 2, "host_ns": 3 * MS, "device_ns": 12 * MS * on_device}
            ops.append({"layer": linear, "kernels": "sgemm_128x64" * on_device} | op | figures)
        add(block, "ReLU", f"blocks.{number}.act", 1)
    return profile(30 * blocks + 20, layers=layers, layer_ops=ops)


def many_functions(count, name="function_{}"):
    """One caller, and `count` functions that each take a microsecond longer than the last."""
    whole_ms = count * (count + 1) / 2000
    functions = [function("<cell>", 1, 0, whole_ms)]
    functions += [function(name.format(at), at, at / 1000, file=f"{PANDAS}{at}.py") for at in range(1, count + 1)]
    paths = [call(None, 0, 1, 0, whole_ms)] + [call(0, at, at, at / 1000, at / 1000) for at in range(1, count + 1)]
    return profile(whole_ms, functions=functions, call_paths=paths)


def long_cell(count, hot_line):
    rows = [(f"value_{at} = compute({at}, 'text')", 1, 900 if at == hot_line else 0.001) for at in range(1, count + 1)]
    return profile(1000, lines=lines(*rows))
