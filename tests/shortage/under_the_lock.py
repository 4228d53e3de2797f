"""Runs with lock_watch.c preloaded. Profiles a cell that makes every table grow, and prints what the watch counted."""

import ctypes
import sys

import nbprof
from nbprof._recording._recording import Recording
from shortage.sweep import watch_the_extension
from support.shell import Shell

BODY = """
exec("".join(f"def f{n}(): return f{n + 1}()\\n" for n in range(300)))
def f300():
    for _ in range(20):
        cl.enqueue_copy(queue, buffer, b"data")
    return sum(abs(n) for n in range(300_000))
threads = [threading.Thread(target=target) for target in (f0, f0, lambda: cl.enqueue_copy(queue, buffer, b"data"))]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""

shell = Shell()
shell.run("import pyopencl as cl\nqueue = cl.CommandQueue(cl.create_some_context(interactive=False))")
shell.run("buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)")
first = Recording(nbprof.ProfileOptions(), {"lines"})
watch_the_extension()
first.add_source("<first>", "pass")  # adding a row takes the tracer's lock, and no other
shell.run(sys.argv[1] + BODY)
assert sum(op.count for op in nbprof.last().device_ops) == 41
print(*(ctypes.c_long.in_dll(ctypes.CDLL(None), name).value for name in ("times_held", "faults")))
