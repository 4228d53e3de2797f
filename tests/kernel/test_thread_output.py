"""Which cell a thread writes to: a library's to the running one, and the user's to the one that started it."""

import pytest

WORKER = """
import queue, threading

class Worker(threading.Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self.jobs = queue.Queue()

    def start(self):
        super().start()

    def run(self):
        print(self.jobs.get())
        self.jobs.task_done()

def launch():
    worker = Worker()
    worker.start()
    return worker
"""


@pytest.mark.parametrize(
    ("start_it", "write"),
    [
        (
            "from multiprocessing.pool import ThreadPool; pool = ThreadPool(1)",
            "pool.map(print, ['said']); pool.close()",
        ),
        (
            "import logging.handlers as h, logging, queue, sys; records = queue.Queue()\n"
            "listener = h.QueueListener(records, logging.StreamHandler(sys.stdout)); listener.start()",
            "records.put(logging.makeLogRecord({'msg': 'said'})); listener.stop()",
        ),
        (
            "import sys; from loguru import logger; logger.remove(); logger.add(sys.stdout, format='{message}', enqueue=True, colorize=False)",
            "logger.info('said'); logger.remove()",
        ),
    ],
    ids=["ThreadPool", "QueueListener", "loguru"],
)
def test_a_librarys_thread_writes_to_the_running_cell(shared, start_it, write):
    shared.run(start_it)
    assert shared.run(write).text() == "said\n"


@pytest.mark.parametrize("inherit", ["0", "1"], ids=["empty context", "inherited context"])
def test_who_calls_start_decides(start, tmp_path, inherit):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/installed.py").write_text(WORKER)
    (tmp_path / "mine.py").write_text(WORKER)
    kernel = start(env={"PYTHONPATH": str(tmp_path / "site-packages"), "PYTHON_THREAD_INHERIT_CONTEXT": inherit})
    for launch, keeps_its_cell in {
        "worker = installed.launch()": False,
        "worker = installed.Worker(); worker.start()": True,
        "worker = mine.launch()": True,
    }.items():
        first = kernel.submit(f"import installed, mine; {launch}; print('still here')")
        assert kernel.finish(first).text() == "still here\n"
        second = kernel.submit("worker.jobs.put('said'); worker.jobs.join()")
        assert kernel.await_print("said")["parent_header"]["msg_id"] == (first if keeps_its_cell else second), launch
