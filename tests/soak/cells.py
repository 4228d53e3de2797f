"""The soak's cells. Each calls `leaf` a known number of times."""

from typing import NamedTuple

LEAF = "def leaf(n):\n    return n + 1  # counted\n"


class Body(NamedTuple):
    code: str
    leaf_calls: int
    error: str | None = None
    printed: str = ""


BODIES = {
    "small": Body("leaf(1)", 1),
    "hot loop": Body("total = 0\nfor _ in range(20_000):\n    total = leaf(total)", 20_000),
    "deep recursion": Body("def down(n):\n    return leaf(down(n - 1)) if n else 0\ndown(800);", 800),
    "endless recursion": Body(
        "def ping():\n    pong()\ndef pong():\n    ping()\ntry:\n    ping()\nexcept RecursionError:\n    leaf(0)", 1
    ),
    "generators": Body(
        "def numbers():\n    yield from map(leaf, range(50))\nleft_open = numbers()\nnext(left_open)\nsum(numbers());",
        51,
    ),
    # Its value is no list: IPython's pretty printer can turn an interrupt inside a container into an IndexError.
    "await": Body(
        "async def job(n):\n    await asyncio.sleep(0.001)\n    return leaf(n)\n"
        "sum(await asyncio.gather(*map(job, range(5))))",
        5,
    ),
    "long enough to be sampled": Body(
        "kept = []\nfor n in range(10):\n    kept.append(b'x' * 100_000)\n    time.sleep(0.002)\ndel kept\nleaf(0)", 1
    ),
    "error": Body("leaf(0)\nraise KeyError('on purpose')", 1, error="KeyError"),
    "output": Body("print(leaf(0))\nos.write(1, b'native\\n')\ndisplay('shown')", 1, printed="1\nnative\n"),
    "threads": Body(
        "threads = [threading.Thread(target=lambda: [leaf(n) for n in range(500)]) for _ in range(3)]\n"
        "for thread in threads:\n    thread.start()\nfor thread in threads:\n    thread.join()",
        1500,
    ),
    "thread that outlives the cell": Body(
        "def linger():\n    for n in range(20):\n        sum(m for m in range(300))\n        time.sleep(0.002)\n"
        "threading.Thread(target=linger).start()\nleaf(0)",
        1,
    ),
    "native code": Body("inside.run_native_code()\nleaf(0)", 1),
    "memory": Body(
        "import mmap\nblocks = [bytearray(n * 97) for n in range(400)]\nfor block in blocks[::9]:\n    block *= 2\n"
        "with mmap.mmap(-1, 10**6):\n    blocks = leaf(0)",
        1,
    ),
    "fork": Body(
        "for n in range(3000):\n    leaf(n)\n"
        "if not (child := os.fork()):\n    try:\n        print(leaf(6))\n    finally:\n        os._exit(0)\n"
        "assert os.waitpid(child, 0)[1] == 0 or inside.expects_interrupt",
        3000,
        printed="7\n",
    ),
}

# Ends only when it is interrupted. The loop allocates, since ThreadSanitizer holds a signal back until a call into libc.
ENDLESS = ["while True:\n    leaf(len(bytes(9)))", "time.sleep(1000)", "await asyncio.sleep(1000)"]

NO_MAGIC = "# no magic"

HEADERS = [
    "%%profile",
    "%%line_profile",
    "%%profile\n%%line_profile",
    "%%line_profile -q\n%%profile -q --timeline",
    "%%line_profile -f json.loads",
    "%%profile --sample",
    "%%line_profile --sample",
    "%%line_profile --memory\n%%profile",
    "%%profile --sample --memory",
    "%%profile --native",
    "%%line_profile --sample --native",
    "with nbprof.profile():",
    NO_MAGIC,
    "%%line_profile --live",
]


def assemble(header, code):
    code = LEAF + code
    return f"{header}\n" + (
        code if header.startswith(("%", "#")) else "".join(f" {line}\n" for line in code.split("\n"))
    )
