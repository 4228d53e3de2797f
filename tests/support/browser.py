"""JupyterLab on loopback, in a headless Chromium.

with Lab(tmp_path) as lab:
    lab.open_notebook(["print(6 * 7)"])
    assert lab.run_cell(0).text == "42"
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import nbformat
import pytest

from support.foreign import foreign_environment

TIMEOUT_SECONDS = 90


def start_chromium():
    """A selenium driver, which the caller quits. Skips the test where there is no browser."""
    webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in ("--headless=new", "--window-size=1400,1000", "--disable-dev-shm-usage", "--no-proxy-server"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it
    return webdriver.Chrome(options=options, service=webdriver.ChromeService(driver, env=foreign_environment()))


def wait_until(condition, what):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return value


def stop(server):
    """Once it has ended its kernels, the server sometimes waits for good for a worker thread of its own."""
    server.terminate()
    try:
        server.wait(20)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()


class Lab:
    def __init__(self, folder):
        pytest.importorskip("jupyterlab", reason="jupyterlab is not installed")
        self.folder = Path(folder)
        self._token = secrets.token_hex(16)
        self._notebook_count = 0
        with ExitStack() as cleanup:
            server = self._start_server()
            cleanup.callback(stop, server)
            self.driver = start_chromium()
            cleanup.callback(self.driver.quit)
            self._url = wait_until(lambda: self._read_url(server), "JupyterLab to start")
            self._cleanup = cleanup.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _start_server(self):
        private = self.folder / ".jupyter"
        settings = private / "lab/user-settings/@jupyterlab"
        for path, values in {
            "apputils-extension/notification": {"fetchNews": "false"},
            "notebook-extension/tracker": {"windowingMode": "none"},  # keeps every cell in the page
        }.items():
            file = settings / f"{path}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(values))
        options = [
            *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
            "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--ServerApp.jpserver_extensions=jupyter_lsp=False",
        ]
        names = {"JUPYTER_CONFIG_DIR": private, "JUPYTER_RUNTIME_DIR": private / "run", "JUPYTER_TOKEN": self._token}
        with open(private / "log", "w") as log:
            command = [sys.executable, "-m", "jupyterlab", *options]
            return subprocess.Popen(command, cwd=self.folder, env=os.environ | names, stdout=log, stderr=log)

    def _read_url(self, server):
        assert server.poll() is None, (self.folder / ".jupyter/log").read_text()
        try:
            return json.loads((self.folder / f".jupyter/run/jpserver-{server.pid}.json").read_text())["url"]
        except (OSError, ValueError):
            return None

    def script(self, body, *arguments):
        """Runs JavaScript, in which `panel` is the open notebook."""
        return self.driver.execute_script(f"const panel = window.jupyterapp?.shell.currentWidget; {body}", *arguments)

    def command(self, name, **arguments):
        """Starts one of JupyterLab's commands, such as "kernelmenu:interrupt"."""
        self.script("window.jupyterapp.commands.execute(arguments[0], arguments[1])", name, arguments)

    def find(self, selector, text=""):
        """Waits for an element that is shown and holds `text`."""
        search = """return [...document.querySelectorAll(arguments[0])].find(
            each => each.checkVisibility() && each.textContent.includes(arguments[1]))"""
        return wait_until(lambda: self.script(search, selector, text), f"{selector} with {text!r}")

    def open_notebook(self, sources, kernel_name="nbprof"):
        self._notebook_count += 1
        name = f"notebook{self._notebook_count}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
        notebook.metadata.kernelspec = {"name": kernel_name, "display_name": kernel_name, "language": "python"}
        nbformat.write(notebook, self.folder / name)
        self.driver.get(f"{self._url}lab/tree/{name}?reset&token={self._token}")
        ready = """return panel?.context?.path == arguments[0] && panel.context.isReady
            && panel.sessionContext.kernelDisplayStatus == 'idle' && !document.getElementById('jupyterlab-splash')"""
        wait_until(lambda: self.script(ready, name), "the notebook's kernel")

    def start_cell(self, index):
        self.script("panel.content.activeCellIndex = arguments[0]", index)
        self.script("panel.content.activeCell.model.executionCount = null")
        self.command("notebook:run-cell")

    def finish_cell(self, index):
        """Waits for the cell to end, and returns its output area."""
        ended = """const cell = panel.content.widgets[arguments[0]];
            return cell.model.executionCount && cell.model.executionState != 'running' && cell.outputArea.node"""
        return wait_until(lambda: self.script(ended, index), f"cell {index} to end")

    def run_cell(self, index):
        self.start_cell(index)
        return self.finish_cell(index)
