"""Truth and cost of measuring workers: python workers.py [truth] [slowdown] [sampler] [start]

truth     each line's share of the workers' time, against the workers' own clock
slowdown  of a job that keeps every core busy: the median over interleaved rounds
sampler   the CPU time of the sampler's thread, as workers get many or short
start     what a profile pays for workers when there are none, or only idle ones

The first two also run py-spy, where it is installed and can read this Python, and Python 3.15's profiling.sampling.
"""

import collections
import importlib.util
import json
import multiprocessing
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbprof

ROUNDS = 7
MOST_POINTS, MOST_SLOWDOWN, MOST_SAMPLER_SHARE = 3, 1.03, 0.03

JOB = """import hashlib, json, multiprocessing, os, sys, time
def mixed(_):
    clock, spent = time.perf_counter, [0, 0, 0, 0]
    for turn in range(30):
        start = clock()
        for n in range(400_000 + 9000 * (turn % 7)): pass  # line: a loop
        looped = clock()
        sum(n * n for n in range(150_000))  # line: a generator
        summed = clock()
        hashlib.pbkdf2_hmac("sha256", b"a", b"b", 40_000)  # line: native code
        hashed = clock()
        time.sleep(0.011)  # line: a sleep
        spent = [a + b for a, b in zip(spent, [looped - start, summed - looped, hashed - summed, clock() - hashed])]
    return spent
def busy(_):
    return sum(n * n % 7 for n in range(3_000_000))
if __name__ == "__main__":
    cores = len(os.sched_getaffinity(0))
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        time.sleep(0.4)  # for the profilers that look for new processes only now and then
        start = time.perf_counter()
        results = pool.map(globals()[sys.argv[1]], range(cores * 4), 1)
        seconds = time.perf_counter() - start
        pool.close()
        pool.join()
    json.dump({"seconds": seconds, "results": results}, open("result.json", "w"))
"""
LINES = [number for number, text in enumerate(JOB.splitlines(), 1) if "# line: " in text]


def tools():
    """The words before the script. Each of the others has its default rate."""
    found = {"nbprof": [sys.executable, "-m", "nbprof", "run", "-q", "-o", "out.nbprof"]}
    if spy := shutil.which("py-spy", path=Path(sys.executable).parent) or shutil.which("py-spy"):
        record = [spy, "record", "--subprocesses", "--idle", "--format", "raw", "-o", "out.folded"]
        found["py-spy"] = [*record, "--", sys.executable]
        found["py-spy --nonblocking"] = [*record, "--nonblocking", "--", sys.executable]
    if importlib.util.find_spec("profiling"):
        found["profiling.sampling"] = [
            *(sys.executable, "-m", "profiling.sampling", "run", "--subprocesses", "--collapsed", "-o", "out.folded")
        ]
    return found


def run_job(words, function):
    """The job's own result, and each line's weight in the tool's output. None if the tool failed."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.py").write_text(JOB)
        subprocess.run([*words, folder / "job.py", function], cwd=folder, capture_output=True, timeout=300)
        weights = collections.Counter()
        if (folder / "out.nbprof").exists():
            rows = nbprof.load(folder / "out.nbprof").inner_lines
            weights.update({row.line: row.worker_ns or 0 for row in rows if row.file.endswith("job.py")})
        for file in set(folder.iterdir()) - {folder / each for each in ("job.py", "result.json", "out.nbprof")}:
            for line, count in re.findall(r"(?:mixed|busy)(?: \(\S*job\.py)?:(\d+).* (\d+)$", file.read_text(), re.M):
                weights[int(line)] += int(count)
        has_worked = (folder / "result.json").exists() and (weights or words == [sys.executable])
        return (json.loads((folder / "result.json").read_text()), weights) if has_worked else None


def shares(amounts):
    return [100 * each / sum(amounts) for each in amounts]


def truth():
    is_met = False
    for name, words in tools().items():
        if not (outcome := run_job(words, "mixed")):
            print(f"{name:22} gave no stacks on this Python")
            continue
        known = shares([sum(each) for each in zip(*outcome[0]["results"], strict=True)])
        errors = [a - b for a, b in zip(shares([outcome[1][line] for line in LINES]), known, strict=True)]
        worst = max(map(abs, errors))
        parts = ", ".join(f"{share:.0f}% {error:+.1f}" for share, error in zip(known, errors, strict=True))
        print(f"{name:22} worst line {worst:.1f} points off (target {MOST_POINTS}): {parts}", flush=True)
        is_met |= name == "nbprof" and worst <= MOST_POINTS
    return is_met


def slowdown():
    ratios = collections.defaultdict(list)
    for _ in range(ROUNDS):
        plain = run_job([sys.executable], "busy")[0]["seconds"]
        for name, words in tools().items():
            if outcome := run_job(words, "busy"):
                ratios[name].append(outcome[0]["seconds"] / plain)
    for name, found in ratios.items():
        spread = f"{min(found):.2f} to {max(found):.2f}"
        print(f"{name:22} {statistics.median(found):.3f}× (target {MOST_SLOWDOWN}×; rounds {spread})")
    return statistics.median(ratios["nbprof"]) <= MOST_SLOWDOWN


def flicker(seconds):
    """Runs often enough that each look has to read it."""
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        time.sleep(0.02)


def sampler_share(job):
    with nbprof.profile(quiet=True) as profile:
        start = time.perf_counter()
        job()
        threads = [each for each in Path("/proc/self/task").iterdir() if "nbprof" in (each / "comm").read_text()]
        share = sum(int((each / "schedstat").read_text().split()[0]) for each in threads) / 1e9
        share /= time.perf_counter() - start
    return share, profile


def sampler():
    most = 0
    for count in 2, 20, 200:
        with multiprocessing.get_context("fork").Pool(count) as pool:
            share, profile = sampler_share(lambda pool=pool, count=count: pool.map(flicker, [3] * count, 1))
        seen = sum(row.worker_ns or 0 for row in profile.functions if row.name == "flicker") / (3e9 * count)
        print(
            f"{count:6} workers      {share:.1%} of a core (target {MOST_SAMPLER_SHARE:.0%}), and saw {seen:.0%} of their time"
        )
        most = max(most, share)
    share, profile = sampler_share(lambda: subprocess.run("for n in $(seq 10000); do /bin/true; done", shell=True))
    print(
        f" 10000 short-lived  {share:.1%} of a core (target {MOST_SAMPLER_SHARE:.0%}), and {len(profile.workers)} rows"
    )
    return max(most, share) <= MOST_SAMPLER_SHARE


def empty_profile_us(**options):
    start = time.thread_time()
    with nbprof.profile(quiet=True, sample=True, **options):
        pass
    return (time.thread_time() - start) * 1e6


def start():
    """The CPU time of the profiled thread. With --no-workers, the sampler does not look for children."""
    pairs = [(empty_profile_us(), empty_profile_us(workers=False)) for _ in range(200)]
    alone, without = map(min, zip(*pairs, strict=True))
    print(f"no children         {alone:.0f} µs for an empty profile, and {without:.0f} µs with --no-workers")
    for count in 2, 200:
        with multiprocessing.get_context("fork").Pool(count) as pool:
            pool.map(time.sleep, [0.1] * count, 1)
            each = (min(empty_profile_us() for _ in range(30)) - alone) / count
        print(f"{count:3} idle children   {each:.0f} µs more for each")
    return alone <= without * 1.05


if __name__ == "__main__":
    parts = [start, truth, slowdown, sampler]
    missed = [part.__name__ for part in parts if part.__name__ in (sys.argv[1:] or [part.__name__]) and not part()]
    sys.exit(f"Missed its target: {', '.join(missed)}" if missed else 0)
