"""A front end for tests: starts a kernel, sends cells and gathers what comes back."""

import json
import os
import time
from dataclasses import dataclass

from jupyter_client import KernelManager

OUTPUT_TYPES = {"stream", "display_data", "update_display_data", "execute_result", "error", "clear_output"}


@dataclass
class Cell:
    """What one request caused: its reply, and its iopub messages in order."""

    reply: dict
    messages: list

    def contents(self, msg_type):
        return [message["content"] for message in self.messages if message["msg_type"] == msg_type]

    def text(self, stream="stdout"):
        return "".join(content["text"] for content in self.contents("stream") if content["name"] == stream)

    @property
    def output_types(self):
        return [message["msg_type"] for message in self.messages if message["msg_type"] in OUTPUT_TYPES]

    @property
    def shown_types(self):
        """What the notebook ends up with. A busy machine can slow any result enough to update a report."""
        return [kind for kind in self.output_types if kind != "update_display_data"]

    @property
    def error(self):
        """The exception's class name, or None."""
        return self.reply.get("ename")

    @property
    def result(self):
        return next((content["data"]["text/plain"] for content in self.contents("execute_result")), None)

    @property
    def displays(self):
        return [content["data"] for content in self.contents("display_data")]


class Client:
    def __init__(self, kernel_name="nbprof", *, cwd=None, env=None, **manager_settings):
        # ipykernel leaves descriptors 1 and 2 alone when it sees pytest's variable.
        inherited = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        self.manager = KernelManager(kernel_name=kernel_name, **manager_settings)
        self.manager.start_kernel(cwd=cwd and str(cwd), env=inherited | (env or {}))
        self.channels = self.manager.client()
        self.channels.start_channels(hb=False)  # its thread would show up in profiles that other tests take
        self.channels.wait_for_ready(timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channels.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def submit(self, code, **fields):
        return self.channels.execute(code, **{"allow_stdin": False} | fields)

    def receive(self, channel, wanted, timeout=60):
        """The next message on `channel` for which `wanted` is true. Raises queue.Empty after `timeout`."""
        get = getattr(self.channels, f"get_{channel}_msg")
        deadline = time.monotonic() + timeout
        while not wanted(message := get(timeout=max(deadline - time.monotonic(), 0.001))):
            pass
        return message

    def finish(self, request_id, timeout=60):
        def is_ours(message):
            return message["parent_header"].get("msg_id") == request_id

        messages = []
        while not messages or messages[-1]["content"].get("execution_state") != "idle":
            messages.append(self.receive("iopub", is_ours, timeout))
        return Cell(self.receive("shell", is_ours, timeout)["content"], messages)

    def attempt(self, code, timeout=60, **fields):
        """Run a cell that may fail."""
        return self.finish(self.submit(code, **fields), timeout)

    def run(self, code, timeout=60, **fields):
        """Run a cell that must succeed."""
        cell = self.attempt(code, timeout, **fields)
        assert cell.reply["status"] == "ok", "\n".join(cell.reply.get("traceback", [])) + cell.text("stderr")
        return cell

    def await_print(self, text, timeout=30):
        return self.receive("iopub", lambda message: text in message["content"].get("text", ""), timeout)

    def functions_listed(self, code):
        """All that a cell's profile names. In the tests' own process, pytest's threads could add to them."""
        self.run(code)
        return set(self.evaluate("[row.name for row in __import__('nbprof').last().functions]"))

    def evaluate(self, expression):
        """The value of `expression` in the kernel, through JSON. Dataclasses come back as dicts."""
        code = f"print(__import__('json').dumps({expression}, default=__import__('dataclasses').asdict))"
        return json.loads(self.run(code, store_history=False).text())
