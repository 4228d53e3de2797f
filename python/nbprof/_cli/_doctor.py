"""What `nbprof doctor` prints: each back end, and why it can or cannot start."""

import importlib.metadata
import importlib.util

from nbprof._adapters._rapids import ACCELERATORS
from nbprof._core import device


def _back_end(name: str, cupti_path: str | None) -> str:
    try:
        return f"can start: {device.probe(name, cupti_path)}"
    except OSError as error:
        return f"cannot start: {error}"


def _accelerator(name: str) -> str:
    """Does not import the accelerator, which would take seconds and needs a GPU."""
    package = name.partition(".")[0]
    if not importlib.util.find_spec(package):
        return f"cannot start: {package} is not installed"
    versions = [
        importlib.metadata.version(found) for found in importlib.metadata.packages_distributions().get(package, [])
    ]
    return f"can start after %load_ext {name}: {' '.join([package, *versions[:1]])} is installed"


def report(cupti_path: str | None = None) -> str:
    """One line for each back end. Loads the vendors' libraries into this process."""
    rows = {name: _back_end(name, cupti_path) for name in device.back_ends()} | {
        name: _accelerator(name) for name in ACCELERATORS
    }
    width = max(map(len, rows))
    return "\n".join(f"{name:<{width}}  {verdict}" for name, verdict in rows.items())
