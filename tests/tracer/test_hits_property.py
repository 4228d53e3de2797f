"""Our hits against those of an independent counter, on random programs."""

import gc
import os
import sys
import threading

import pytest
from hypothesis import HealthCheck, Phase, example, given, note, settings
from hypothesis import strategies as st

from nbprof import ProfileOptions
from nbprof._recording._recording import Recording
from nbprof._sources._sources import nested_codes
from tracer.programs import PRELUDE, programs
from tracer.simple_counter import compile_counting

EXAMPLES = int(os.environ.get("NBPROF_EXAMPLES", "250"))
PRELUDE_CODE = compile(PRELUDE, "<prelude>", "exec")

pytestmark = pytest.mark.filterwarnings(
    "ignore::SyntaxWarning", "ignore::RuntimeWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


def run(code, names, seed, runs):
    exec(code, names)
    for offset in range(runs):
        names["SEED"] = seed + offset
        exec(PRELUDE_CODE, names)
        names["drive"](names["main"])


def run_together(code, seeds, runs):
    """The first seed on this thread, and each other on one of its own. They take turns as often as Python allows."""
    others = [threading.Thread(target=run, args=(code, {}, seed, runs)) for seed in seeds[1:]]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    for thread in others:
        thread.start()
    run(code, {}, seeds[0], runs)
    for thread in others:
        thread.join()
    sys.setswitchinterval(interval)


def compiles_to_nothing(text, line):
    """A bare `return` on the last line of a long `with` header may get no instruction, and then has 0 hits."""
    source = text.splitlines()[line - 1]
    if source.strip() != "Guard()): return":
        return False
    codes = nested_codes(compile(text, "<program>", "exec"))
    place = line, source.index("return")
    return not any((row, column) == place for code in codes for row, _, column, _ in code.co_positions())


def expected_hits(text, seeds, runs):
    names = {}
    code, hits = compile_counting(text, names)
    for seed in seeds:
        run(code, dict(names), seed, runs)
    gc.collect(0)
    return {line: count for line, count in (+hits).items() if not compiles_to_nothing(text, line)}


def recorded_hits(text, seeds, runs, views):
    code = compile(text, "<program>", "exec")
    recording = Recording(ProfileOptions(device="none"), views)
    recording.add_source("<program>", text)
    recording.add_code(code)
    recording.start()
    try:
        run_together(code, seeds, runs)
        gc.collect(0)
    finally:
        data = recording.stop()
    note(data.notes())
    return {row["line"]: row["hits"] for row in data.rows("lines") if row["hits"] != 0}


# To explain a failure, Hypothesis would trace the program too, and so change what is tested.
@settings(
    max_examples=EXAMPLES,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
)
@given(programs(), st.integers(0, 99), st.sampled_from([{"lines"}, {"lines", "functions"}]))
@example(
    "def main():\n    try: x = risky()\n    finally:\n        while flip() and risky(): pass\n        else: pass\n",
    0,
    {"lines"},
)
def test_hits_equal_those_of_a_simple_counter(text, seed, views):
    note("".join(f"{number:3} {line}\n" for number, line in enumerate(text.splitlines(), 1)))
    # A collection would close suspended generators at different moments in the two runs.
    gc.disable()
    try:
        runs = 200 if seed % 5 == 0 else 10  # enough, now and then, for the probes to become hot
        seeds = [seed, seed + 1, seed + 2] if seed % 4 == 1 else [seed]
        recorded, expected = recorded_hits(text, seeds, runs, views), expected_hits(text, seeds, runs)
        for line in (line for line, hits in recorded.items() if hits is None):
            # The one thing that cannot be counted, and is then not given a number; see docs/numbers.md.
            assert sys.version_info[:2] == (3, 11)
            assert text.splitlines()[line - 1].strip() in ("pass", "else: pass")
            assert "finally" in text or "with" in text
            expected[line] = None
        assert recorded == expected
    finally:
        gc.enable()
