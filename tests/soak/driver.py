"""Keeps one kernel busy with profiled cells, interrupts and passing clients. See docs/testing.md."""

import argparse
import ast
import collections
import itertools
import random
import tempfile
import time
from pathlib import Path

from soak.cells import BODIES, ENDLESS, HEADERS, NO_MAGIC, assemble
from support.client import Client

SETUP = f"""
import asyncio, json, os, sys, threading, time, warnings
sys.path.append({str(Path(__file__).parents[1])!r})
import nbprof
from soak import inside
warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside threads
# The usual mode keeps the syntax tree of each file that a traceback has passed through.
%xmode Plain
"""
KINDS = list(itertools.product(HEADERS, BODIES))

# How much each may grow after the warm-up, over any number of cells. The profiles in nbprof.history() vary in size.
MOST_GROWTH = {
    "resident_kib": 4096,
    "allocated_kib": 4096,
    "python_blocks": 5000,
    "descriptors": 0,
    "threads": 0,
    "timers": 0,
}


class Soak:
    def __init__(self, kernel, seed):
        self.kernel = kernel
        self.random = random.Random(seed)
        self.tally = collections.Counter()
        self.seconds = collections.defaultdict(float)  # of each kind's latest run
        kernel.run(SETUP)

    def submit(self, code, **expressions):
        # Only a cell that enters the history is sampled without a magic.
        return self.kernel.submit(code, store_history=bool(code), user_expressions=expressions)

    def ask(self, expression):
        return answer(self.kernel.finish(self.submit("", asked=expression)), "asked")

    def run_whole(self, header, name):
        body, start = BODIES[name], time.monotonic()
        request = self.submit(assemble(header, body.code), counts="inside.leaf_counts()", on="inside.left_on(vars())")
        cell = self.kernel.finish(request)
        self.seconds[header, name] = time.monotonic() - start
        assert (cell.error, cell.text()) == (body.error, body.printed), (header, name, cell.reply, cell.text())
        reports = sum("text/html" in shown for shown in cell.displays)
        assert reports == header.count("%%") - header.count("-q") or header.startswith("with"), (header, name)
        left_on = self.ask("inside.left_on(vars())") if body.error else answer(cell, "on")
        assert not left_on, (header, name, left_on)
        if "--sample" not in header and header != NO_MAGIC:
            counts = self.ask("inside.leaf_counts()") if body.error else answer(cell, "counts")
            assert counts == [body.leaf_calls] * max(header.count("%%"), 1), (header, name, counts)

    def interrupt(self):
        if self.random.random() < 0.5:
            self.kernel.manager.interrupt_kernel()
        else:
            request = self.kernel.channels.session.msg("interrupt_request", {})
            self.kernel.channels.control_channel.send(request)
            self.kernel.receive("control", lambda reply: reply["parent_header"]["msg_id"] == request["msg_id"])

    def run_interrupted(self, header, name):
        """At any moment from before the cell begins until after its report."""
        self.ask("setattr(inside, 'expects_interrupt', True)")
        if self.random.random() < 0.1:
            name = self.random.choice(ENDLESS)
            request = self.submit(assemble(header, f"print('endless', flush=True)\n{name}"))
            self.kernel.await_print("endless")
            time.sleep(self.random.uniform(0, 0.005))
            allowed = {"KeyboardInterrupt"}
        else:
            request = self.submit(assemble(header, BODIES[name].code))
            time.sleep(self.random.uniform(0, self.seconds[header, name]))
            allowed = {"KeyboardInterrupt", BODIES[name].error}
        self.interrupt()
        cell = self.kernel.finish(request)
        traceback = "\n".join(cell.reply.get("traceback", ()))
        if "_release_save" in traceback and "KeyboardInterrupt" in traceback and "release unlocked lock" in traceback:
            allowed = {"RuntimeError"}  # what plain Python makes of an interrupt at that point of Thread.start()
        assert cell.error in allowed, (header, name, cell.error, traceback)
        assert not (left_on := self.ask("inside.left_on(vars())")), (header, name, left_on, cell.reply)
        self.ask("inside.after_interrupt(vars())")
        self.tally["interrupts"] += 1
        self.tally["interrupts that ended a cell"] += cell.error == "KeyboardInterrupt"

    def visit(self):
        """Another client asks something, and half the time leaves without waiting for the answer."""
        visitor = self.kernel.manager.client(session=self.kernel.manager.session.clone())
        visitor.session.session = f"visitor-{self.tally['clients']}"
        visitor.start_channels(hb=False)
        try:
            request = visitor.kernel_info()
            if self.random.random() < 0.5:
                assert visitor.get_shell_msg(timeout=60)["parent_header"]["msg_id"] == request
        finally:
            visitor.stop_channels()
        self.tally["clients"] += 1

    def run(self, cell_count, interrupt_count):
        interrupted = set(self.random.sample(range(cell_count), interrupt_count))
        for at in range(cell_count):
            (self.run_interrupted if at in interrupted else self.run_whole)(*self.random.choice(KINDS))
            if at % 50 == 0:
                self.visit()
        self.tally["cells"] += cell_count

    def holdings(self):
        """After the same cells each time, which push the others out of nbprof.history()."""
        # An interrupt during a fork can leave IPython's history without its thread until the next fork.
        self.run_whole(NO_MAGIC, "fork")
        for _ in range(10):
            self.run_whole(HEADERS[0], "small")
        time.sleep(0.2)  # ZeroMQ closes a visitor's connections on its own thread
        return self.ask("inside.holdings()")


def answer(cell, name):
    found = cell.reply["user_expressions"][name]
    assert found["status"] == "ok", found
    return ast.literal_eval(found["data"]["text/plain"])


def soak(cell_count, interrupt_count, seed, rounds=10):
    """Yields the holdings after the warm-up and after each round, with the tally so far."""
    with tempfile.TemporaryDirectory() as folder, Client(cwd=folder, env={"IPYTHONDIR": folder}) as kernel:
        running = Soak(kernel, seed)
        for kind in KINDS:
            running.run_whole(*kind)
        running.run(cell_count // 10, interrupt_count // 10)
        running.tally.clear()
        yield running.holdings()
        for _ in range(rounds):
            running.run(cell_count // rounds, interrupt_count // rounds)
            yield running.holdings() | running.tally


def overgrown(first, last):
    return {name: last[name] - first[name] for name in first if last[name] - first[name] > MOST_GROWTH[name]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=10_000)
    parser.add_argument("--interrupts", type=int, default=500)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}", flush=True)
    rounds = []
    for figures in soak(arguments.cells, arguments.interrupts, arguments.seed):
        print(", ".join(f"{name} {value:,}" for name, value in figures.items()), flush=True)
        rounds.append(figures)
    if growth := overgrown(rounds[0], rounds[-1]):
        raise SystemExit(f"Grew after the warm-up: {growth}")
    print("The soak found nothing.")


if __name__ == "__main__":
    main()
