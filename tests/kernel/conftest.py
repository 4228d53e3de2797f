import contextlib

import pytest

from support.client import Client
from support.stderr import stderr_appended_to


class Probe(Client):
    """A client that keeps the kernel's log, and can send any message."""

    def __init__(self, folder, **settings):
        self.log_path = folder / "kernel.log"
        self.log_path.write_text("")  # an earlier kernel may have had this folder
        with stderr_appended_to(self.log_path), pytest.MonkeyPatch.context() as patch:
            patch.delenv("PYTHONUNBUFFERED", raising=False)  # it would hide output that is stuck in a buffer
            super().__init__(cwd=folder, **settings)
        self.session = self.channels.session
        self.process = self.manager.provisioner.process

    @property
    def log(self):
        return self.log_path.read_text(errors="replace").splitlines()

    def send(self, channel, msg_type, content=None, subshell_id=None, **parts):
        """Returns the message's id."""
        message = self.session.msg(msg_type, content or {})
        if subshell_id:
            message["header"]["subshell_id"] = subshell_id
        self.session.send(getattr(self.channels, f"{channel}_channel").socket, message, **parts)
        return message["msg_id"]

    def caused_by(self, request_id, channel="iopub", msg_type=None):
        """The next message that answers the request."""
        return self.receive(
            channel,
            lambda each: each["parent_header"].get("msg_id") == request_id and msg_type in (None, each["msg_type"]),
        )

    def ask(self, channel, msg_type, **content):
        """The content of the reply."""
        return self.caused_by(self.send(channel, msg_type, content), channel)["content"]


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One kernel for all tests that leave it in working order."""
    folder = tmp_path_factory.mktemp("shared")
    with Probe(folder, env={"IPYTHONDIR": str(folder / "ipython")}) as probe:
        yield probe


@pytest.fixture
def start(tmp_path):
    """Starts a kernel for this test alone."""
    with contextlib.ExitStack() as cleanup:
        yield lambda **settings: cleanup.enter_context(Probe(tmp_path, **settings))
