"""Slow cells of the kinds that people write. The cause is known by construction, and `# here` marks the line.

tests/bench/advice.py times each cell that has an `advised` form against that form.
"""

import os
from dataclasses import dataclass

# Python asks a proxy even for this machine's own address.
ENVIRONMENT = {
    "no_proxy": "127.0.0.1",
    "PYTHONPATH": os.path.join(os.path.dirname(__file__), "../device/rapids_double"),
}
PRELUDE = "import asyncio, gc, hashlib, sys, threading, time, nbprof, numpy as np"


@dataclass
class Case:
    cause: str
    earlier: str
    """A cell that runs first, and again before each repeat."""
    cell: str
    advice: str | None = None
    """A phrase of the advice, or None where there must be no advice."""
    advised: str | None = None
    needs_hits: bool = False
    """The advice rests on a count that only the line view has."""
    may_come_later: bool = False
    """The cell does other work, which a busy machine can make the slower part."""

    enlarge: str = ""
    """For the benchmark alone: more work, so that a fixed cost such as a fork does not hide the gain."""

    @property
    def is_slow_once(self):
        return self.cause in ("import", "compile")

    @property
    def culprit(self):
        lines = f"{self.earlier}\n{self.cell}".splitlines()
        return next((line for line in lines if line.endswith("# here")), None)


FORGET_MODULES = """for name in [name for name in sys.modules if name.partition(".")[0] == "jedi"]:
    del sys.modules[name]
"""
ORDERS = """import pandas as pd, warnings
count = 60_000
orders = pd.DataFrame({"at": pd.date_range("2024", periods=count, freq="min"), "cents": np.arange(count)})
orders["shop"] = orders.cents % 2000
"""
DATES = (
    ORDERS
    + """warnings.simplefilter("ignore", UserWarning)
texts = orders["at"][:3000].dt.strftime("%m/%d/%y %I:%M %p")
iso = orders["at"].astype(str)
"""
)
LOADER = """import torch
from tqdm import tqdm
tqdm.monitor_interval = 0
pause = 0.02
class Images:
    def __len__(self):
        return 32
    def __getitem__(self, n):
        time.sleep(pause){mark}
        return n
def loader(workers):
    return torch.utils.data.DataLoader(Images(), num_workers=workers, multiprocessing_context="fork" if workers else None)
list(loader(4))
"""
# In a process of its own, which ends when the kernel's end of the pipe closes.
SERVER = """import subprocess, urllib.request
from concurrent.futures import ThreadPoolExecutor
script = '''import http.server, sys, threading, time
class Slow(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.05)
        self.send_response_only(204)
        self.end_headers()
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Slow)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()'''
if "server" not in dir():
    server = subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    port = int(server.stdout.readline())
def fetch(n):
    return urllib.request.urlopen(f"http://127.0.0.1:{port}/{n}").status  # here
fetch(0)
"""
OPENCL = """import pyopencl as cl
if "queue" not in dir():
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    spin = cl.Program(queue.context, '''kernel void spin(global float *a, int turns) {
        float x = a[get_global_id(0)];
        for (int i = 0; i < turns; i++) x = x * .9f + 1;
        a[get_global_id(0)] = x; }''').build().spin
    spin.set_scalar_arg_dtypes([None, np.int32])
    big = np.ones(32_000_000, np.float32)  # a copy must outlast the wait for a core on a busy machine
    data = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=big)
    for size in 1, 10_000:
        spin(queue, (size,), None, data, 1).wait()
"""
NUMBA = """import numba
numba.njit(lambda: 0)()
@numba.njit
def total(x):
    return (x * x).sum()
"""

ADVISED = {
    "growing an array": Case(
        "cpu",
        "def collect(count):\n    found = np.empty(0)\n    for n in range(count):\n"
        "        found = np.append(found, np.ones(50))  # here\n    return found",
        "found = collect(2500)",
        "Append the parts to a list",
        "found = np.concatenate([np.ones(50) for n in range(2500)])",
    ),
    "growing a frame": Case(
        "cpu",
        ORDERS + "parts = [orders[n : n + 100] for n in range(0, count, 100)]",
        "table = parts[0]\nfor part in parts[1:]:\n    table = pd.concat([table, part])  # here",
        "Append the parts to a list",
        "table = pd.concat(parts)",
    ),
    "adding rows": Case(
        "cpu",
        ORDERS,
        "table = pd.DataFrame(columns=['a', 'b'])\nfor n in range(250):\n    table.loc[len(table)] = n, n  # here",
        "Append the parts to a list",
        "table = pd.DataFrame([(n, n) for n in range(250)], columns=['a', 'b'])",
    ),
    "membership in a list": Case(
        "cpu",
        "def distinct(items):\n    seen = []\n    for item in items:\n"
        "        if item not in seen:  # here\n            seen.append(item)\n    return seen",
        "kept = distinct(range(18_000))",
        "Keep the items in a set",
        "seen = set()\nfor item in range(18_000):\n    if item not in seen:\n        seen.add(item)",
    ),
    "strftime": Case(
        "cpu",
        ORDERS + "def label(frame):\n    return frame.assign(day=frame['at'].dt.strftime('%d %b'))  # here",
        "totals = label(orders).groupby('day').cents.sum()",
        "format only the distinct ones",
        "totals = orders.groupby(orders['at'].dt.floor('D')).cents.sum()\ntotals.index = totals.index.strftime('%d %b')",
    ),
    "to_datetime without a format": Case(
        "cpu",
        DATES,
        "dates = pd.to_datetime(texts)  # here",
        "Pass `format=`",
        "dates = pd.to_datetime(texts, format='%m/%d/%y %I:%M %p')",
    ),
    "to_datetime for each value": Case(
        "cpu",
        DATES,
        "dates = iso[:600].apply(lambda text: pd.to_datetime(text))  # here",
        "once, on the whole column",
        "dates = pd.to_datetime(iso[:600])",
    ),
    "a lambda in groupby": Case(
        "cpu",
        ORDERS,
        "gaps = orders.groupby('shop').cents.transform(lambda cents: cents - cents.mean())  # here",
        "once for each group",
        "gaps = orders.cents - orders.groupby('shop').cents.transform('mean')",
    ),
    "apply by row": Case(
        "cpu",
        ORDERS,
        "doubled = orders[:30_000].apply(lambda row: row.cents * 2, axis=1)  # here",
        "once for each row",
        "doubled = orders[:30_000].cents * 2",
    ),
    "iterrows": Case(
        "cpu",
        ORDERS,
        "total = 0\nfor _, row in orders[:6000].iterrows():  # here\n    total += row['cents']",
        "itertuples",
        "total = 0\nfor row in orders[:6000].itertuples():\n    total += row.cents",
    ),
    "one value at a time": Case(
        "cpu",
        ORDERS,
        "for n in range(1500):\n    orders.loc[n, 'shop'] = n % 7  # here",
        "the whole column at once",
        "orders.loc[:1499, 'shop'] = np.arange(1500) % 7",
    ),
    "a quick line, very often": Case(
        "cpu",
        "",
        "total = 0\nfor n in range(1_500_000):\n    total += n * n % 7 + n * n % 11  # here",
        "one array operation",
        "n = np.arange(1_500_000)\ntotal = (n * n % 7 + n * n % 11).sum()",
        needs_hits=True,
    ),
    "gc.collect in a loop": Case(
        "gc",
        "kept = [[n] for n in range(100_000)]\ndef release():\n    gc.collect()  # here",
        "for batch in range(6):\n    release()",
        "Call it less often",
        "for batch in range(6):\n    pass\nrelease()",
    ),
    "many new objects": Case(
        "gc",
        "rows = None\ngc.collect()",
        "rows = [[[], [], []] for n in range(200_000)]  # here",
        "gc.disable()",
        "gc.disable()\nrows = [[[], [], []] for n in range(200_000)]\ngc.enable()",
    ),
    "an import": Case("import", FORGET_MODULES, "import jedi  # here", "only once", "import jedi"),
    "a first call": Case(
        "compile", NUMBA, "answer = total(np.ones(9))  # here", "is reused", "answer = total(np.ones(9))"
    ),
    "requests in turn": Case(
        "blocked",
        SERVER,
        "pages = [fetch(n) for n in range(6)]",
        "ThreadPoolExecutor",
        "with ThreadPoolExecutor(3) as pool:\n    pages = list(pool.map(fetch, range(6)))",
    ),
    "a loader without workers": Case(
        "blocked",
        LOADER.format(mark="  # here"),
        "for batch in loader(0):\n    pass",
        "Set `num_workers`",
        "for batch in loader(4):\n    pass",
        enlarge="pause = 0.08",
    ),
    "a starved loader": Case(
        "workers",
        LOADER.format(mark="  # here"),
        "for batch in tqdm(loader(1)):\n    pass",
        "Raise `num_workers`",
        "for batch in tqdm(loader(4)):\n    pass",
        enlarge="pause = 0.08",
    ),
    "threads that compute": Case(
        "gil",
        "from concurrent.futures import ThreadPoolExecutor\nsize = 1_000_000\n"
        "def squares(n):\n    return sum(k * k % 7 for k in range(n))  # here",
        "with ThreadPoolExecutor(4) as pool:\n    sums = list(pool.map(squares, [size] * 4))",
        "Use processes",
        "with __import__('multiprocessing').get_context('fork').Pool(4) as pool:\n"
        "    sums = pool.map(squares, [size] * 4)",
        enlarge="size = 5_000_000",
    ),
    "awaits in turn": Case(
        "await",
        "async def fetch(n):\n    await asyncio.sleep(0.05)  # here",
        "for n in range(6):\n    await fetch(n)",
        "asyncio.gather",
        "await asyncio.gather(*map(fetch, range(6)));",
    ),
    "a sleep in a coroutine": Case(
        "loop_blocked",
        "async def fetch(n):\n    time.sleep(0.05)  # here",
        "await asyncio.gather(*map(fetch, range(6)));",
        "await asyncio.sleep",
        "async def fetch(n):\n    await asyncio.sleep(0.05)\nawait asyncio.gather(*map(fetch, range(6)));",
    ),
    "a blocking call in a coroutine": Case(
        "loop_blocked",
        "import select\nasync def fetch(n):\n    select.select([], [], [], 0.05)  # here",
        "await asyncio.gather(*map(fetch, range(6)));",
        "asyncio.to_thread",
        "await asyncio.gather(*(asyncio.to_thread(select.select, [], [], [], 0.05) for n in range(6)));",
    ),
    "a long kernel": Case(
        "device",
        OPENCL + "def launch(turns):\n    spin(queue, (1,), None, data, turns)  # here",
        "for _ in range(4):\n    launch(50_000_000)\nqueue.finish()",
        "Give it less work",
        "for _ in range(4):\n    launch(25_000_000)\nqueue.finish()",
    ),
    "copies in a loop": Case(
        "device",
        OPENCL,
        "for _ in range(24):\n    cl.enqueue_copy(queue, data, big)  # here\n    spin(queue, (1,), None, data, 1)\nqueue.finish()",
        "keep it there",
        "cl.enqueue_copy(queue, data, big)\nfor _ in range(24):\n    spin(queue, (1,), None, data, 1)\nqueue.finish()",
    ),
    "a result read in each pass": Case(
        "device",
        OPENCL + "import pyopencl.array\nloss = cl.array.zeros(queue, 1, np.float32)\npause = 0.003",
        "for step in range(40):\n    time.sleep(pause)\n    spin(queue, (1,), None, loss.data, 4_000_000)  # here\n"
        "    latest = loss.get()",
        "read them once after the loop",
        "for step in range(40):\n    time.sleep(pause)\n    spin(queue, (1,), None, loss.data, 4_000_000)\n"
        "latest = loss.get()",
        may_come_later=True,
        enlarge="pause = 0.012",
    ),
    "small launches": Case(
        "launches",
        OPENCL,
        "for n in range(10_000):\n    spin(queue, (1,), None, data, 1)  # here\nqueue.finish()",
        "Launch fewer, larger ones",
        "spin(queue, (10_000,), None, data, 1)\nqueue.finish()",
    ),
    "a large result": Case(
        "output",
        ORDERS + "pd.options.display.max_rows = None",
        "orders[:4000]  # here",
        "Show less",
        "orders[:10]",
    ),
    "a figure": Case(
        "output",
        "import matplotlib.pyplot as plt\nx, y, z = np.random.rand(3, 12_000)\nplt.plot([1]);",
        "plt.scatter(x, y, c=z);",
        "Plot a sample",
        "plt.scatter(x[:500], y[:500], c=z[:500]);",
    ),
    "a figure that the cell shows": Case(
        "output",
        "import matplotlib.pyplot as plt\nx, y, z = np.random.rand(3, 12_000)\nplt.plot([1]);",
        "plt.scatter(x, y, c=z)\nplt.show()  # here",
        "Plot a sample",
        "plt.scatter(x[:500], y[:500], c=z[:500])\nplt.show()",
    ),
    "a table that the cell shows": Case(
        "output",
        ORDERS + "pd.options.display.max_rows = None\ndef peek(rows):\n    display(orders[:rows])  # here",
        "peek(2000)",
        "Show less",
        "peek(10)",
    ),
}

POOLS = """import multiprocessing as mp
__spec__ = None  # spawning reads it
parts = [list(map(str, range(100_000)))] * 10
pauses = [0.15] * 4 + [0.005] * 12
def size_of(n):
    return len(parts[n])
def nap(seconds):
    time.sleep(seconds)
if "workers" not in dir():
    workers = mp.get_context("fork").Pool(4)
workers.map(nap, [0.05] * 4, 1)
"""
# For the benchmark alone, since tests/workers/test_waits.py checks this advice. So they mark no line.
WORKERS = {
    "a pool for each batch": Case(
        "workers",
        POOLS,
        "for batch in range(4):\n    with mp.get_context('spawn').Pool(2) as pool:\n        pool.map(abs, range(2), 1)",
        "use them again",
        "with mp.get_context('spawn').Pool(2) as pool:\n    for batch in range(4):\n        pool.map(abs, range(2), 1)",
    ),
    "large tasks": Case(
        "workers",
        POOLS,
        "sizes = workers.map(len, parts, 1)",
        "Send less",
        "sizes = workers.map(size_of, range(10), 1)",
    ),
    "a straggler": Case(
        "workers",
        POOLS,
        "workers.map(nap, pauses, chunksize=4);",
        "smaller tasks",
        "workers.map(nap, pauses, chunksize=1);",
    ),
}

# On a double of cuML, whose times say nothing of a GPU's, and which counts as own code. So it marks no line.
FALLBACK = Case(
    "fallback",
    "import cuml.accel as accel\naccel.install()",
    "accel.Ridge(positive=True).fit(0.1);",
    "so that the accelerator supports it",
)

# Each looks like a case above, but that advice would be wrong.
NEAR_MISSES = {
    "membership in a set": Case(
        "cpu",
        "keys = list(range(2000))\nseen = set(keys)\nkeys *= 5000\ndef count():\n    for key in keys:\n"
        "        if key not in seen:  # here\n            return\n",
        "count()",
    ),
    "a substring": Case("cpu", "text = 'ab' * 500_000", "for n in range(100):\n    found = 'abba' in text  # here"),
    "one concatenate": Case(
        "cpu",
        "def pad(a):\n    a = np.concatenate([a] * 40)  # here\nones = np.ones(300_000)",
        "pad(ones)",
    ),
    "a sliding window": Case(
        "cpu",
        "window = np.ones(100_000)",
        "for n in range(5000):\n    window = np.append(window[1:], n)  # here",
    ),
    "dates with a format": Case(
        "cpu",
        DATES + "many = orders['at'].dt.strftime('%d/%m/%Y %H:%M')",
        "dates = pd.to_datetime(many, format='%d/%m/%Y %H:%M')  # here",
    ),
    "groupby without a function": Case(
        "cpu",
        ORDERS + "many = pd.concat([orders] * 15)",
        "middles = many.groupby('shop').cents.transform('rank')  # here",
    ),
    "heavy work in apply": Case(
        "cpu",
        ORDERS + "def key(row):\n    return hashlib.pbkdf2_hmac('sha256', b'a', b'b', 25_000)  # here",
        "keys = orders[:25].apply(key, axis=1)",
    ),
    "a sleep that polls": Case(
        "blocked", "", "end = time.time() + 0.2\nwhile time.time() < end:\n    time.sleep(0.01)  # here"
    ),
    "an await that polls": Case("await", "", "for attempt in range(20):\n    await asyncio.sleep(0.01)  # here"),
    "awaits that overlap": Case(
        "await",
        "async def page():\n    await asyncio.sleep(0.05)  # here\n"
        "async def site(n):\n    for n in range(5):\n        await page()",
        "await asyncio.gather(*map(site, range(4)));",
    ),
    "requests that overlap": Case(
        "blocked",
        SERVER,
        "with ThreadPoolExecutor(2) as pool:\n    pages = [page for page in pool.map(fetch, range(10))]",
    ),
}

# The line is somewhere that the cell's own lines do not show.
HIDDEN = {
    "a method": Case(
        "cpu",
        "class Index:\n    def __init__(self):\n        self.key = self.derive()\n    def derive(self):\n"
        "        return hashlib.pbkdf2_hmac('sha256', b'a', b'b', 500_000)  # here",
        "index = Index()",
    ),
    "a generator": Case(
        "blocked",
        "def pages():\n    for n in range(5):\n        time.sleep(0.04)  # here\n        yield n",
        "total = sum(pages())",
    ),
    "a decorated function": Case(
        "blocked",
        "import functools\ndef logged(f):\n    @functools.wraps(f)\n    def wrapper():\n        return f()\n"
        "    return wrapper\n@logged\n@functools.cache\ndef load():\n    time.sleep(0.2)  # here",
        "load()",
    ),
    "recursion": Case(
        "cpu",
        "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)  # here",
        "answer = fib(29)",
    ),
    "a regular expression": Case(
        "cpu",
        "import re\ndef is_valid(text):\n    text = text.strip()\n    return re.match(r'(a+)+$', text)  # here",
        "valid = is_valid('a' * 22 + 'b')",
    ),
    "one step of a chain": Case(
        "cpu",
        ORDERS + "def smooth():\n    return (\n        orders.cents\n        .rolling(5)\n"
        "        .apply(np.ptp, raw=True)  # here\n        .dropna()\n    )",
        "smoothed = smooth()",
    ),
    "a joined thread that computes": Case(
        "cpu",
        "def work():\n    hashlib.pbkdf2_hmac('sha256', b'a', b'b', 500_000)  # here",
        "thread = threading.Thread(target=work)\nthread.start()\nthread.join()",
    ),
    "a native pool": Case(
        "cpu",
        "import polars as pl\nnumbers = pl.select(n=pl.int_range(1_000_000).hash(), k=1)",
        "ordered = numbers.sort('n')  # here",
    ),
    "a consumer that waits for its producer": Case(
        "blocked",
        "from queue import Queue\nitems = Queue()\ndef produce():\n    for n in range(5):\n"
        "        time.sleep(0.05)  # here\n        items.put(n)",
        "threading.Thread(target=produce).start()\nfor n in range(5):\n    items.get()",
    ),
    "work beside an idle thread": Case(
        "cpu",
        "def watch():\n    threading.Event().wait()",
        "threading.Thread(target=watch, daemon=True).start()\ntotal = sum(range(15_000_000))  # here",
    ),
    "work while a library's thread wakes": Case(
        "cpu",
        "",
        "threading.Timer(0.02, int).start()\ntotal = sum(range(15_000_000))  # here",
    ),
    "work sent from a coroutine to a thread": Case(
        "cpu",
        "def derive():\n    hashlib.pbkdf2_hmac('sha256', b'a', b'b', 2_500_000)  # here",
        "await asyncio.to_thread(derive)",
    ),
    "joblib's threads": Case(
        "cpu",
        "from joblib import Parallel, delayed\n"
        "def derive():\n    hashlib.pbkdf2_hmac('sha256', b'a', b'b', 300_000)  # here",
        "Parallel(2, prefer='threads')(delayed(derive)() for _ in range(4));",
    ),
    "a query": Case(
        "cpu",
        "import sqlite3\ndb = sqlite3.connect(':memory:')\ndb.execute('create table sales(shop)')\n"
        "db.executemany('insert into sales values(?)', zip(range(50_000)))\n"
        "def find(n):\n    return db.execute('select * from sales where shop = ?', (n,)).fetchall()  # here",
        "rows = [find(n) for n in range(100)]\ndb.close()",
    ),
    "tasks behind a semaphore": Case(
        "await",
        "async def fetch(limit):\n    async with limit:\n        await asyncio.sleep(0.05)  # here",
        "limit = asyncio.Semaphore(2)\nawait asyncio.gather(*(fetch(limit) for n in range(10)));",
    ),
    "tasks that wait for their producer": Case(
        "await",
        "async def produce(items):\n    for n in range(4):\n        await asyncio.sleep(0.06)  # here\n"
        "        await items.put(n)\nasync def consume(items):\n    await items.get()",
        "items = asyncio.Queue()\nawait asyncio.gather(produce(items), *(consume(items) for n in range(4)));",
    ),
    "a task group": Case(
        "await",
        "async def fetch(n):\n    await asyncio.sleep(0.01)\n    await asyncio.sleep(0.25)  # here",
        "async with asyncio.TaskGroup() as group:\n    for n in range(5):\n        group.create_task(fetch(n))",
    ),
    "a coroutine that computes": Case(
        "loop_blocked",
        "async def score(n):\n    await asyncio.sleep(0)\n    return sum(k * k for k in range(500_000))  # here",
        "await asyncio.gather(*map(score, range(8)));",
    ),
    "an import in a function": Case(
        "import",
        FORGET_MODULES + "def complete():\n    import jedi  # here",
        "complete()",
        "only once",
    ),
}
