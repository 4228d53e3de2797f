"""For libraries that look for ipykernel, or import it to reach the kernel that they run in.

It is installed with nbprof for their sake. None of its code runs until one of them asks for it.
"""

import importlib
import importlib.util
import sys
import types
from collections.abc import Callable
from typing import Any

import comm

from nbprof.kernel import _comms
from nbprof.kernel._patches import patch_on_import

_SHELL_MODULE = "ipykernel.zmqshell"


def _real_shell_attribute(name: str) -> Any:
    if name not in ("ZMQDisplayPublisher", "KernelMagics"):
        raise AttributeError(name)
    stand_in = sys.modules.pop(_SHELL_MODULE)
    try:
        return getattr(importlib.import_module(_SHELL_MODULE), name)
    finally:
        sys.modules[_SHELL_MODULE] = sys.modules["ipykernel"].zmqshell = stand_in  # type: ignore[attr-defined]


def _import_lazily() -> None:
    """Scripts know a notebook by `"ipykernel" in sys.modules`. Running the package would load pyzmq and Tornado."""
    if "ipykernel" in sys.modules or not (spec := importlib.util.find_spec("ipykernel")) or not spec.loader:
        return
    package, run = importlib.util.module_from_spec(spec), spec.loader.exec_module

    def load(name: str) -> Any:
        if name in ("__version__", "version_info"):  # all that ipywidgets and VS Code ask for
            return getattr(importlib.import_module("ipykernel._version"), name)
        # Tools look for names of their own in every module, as unittest does for __warningregistry__.
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module 'ipykernel' has no attribute {name!r}")
        run(package)
        vars(package).pop("__getattr__", None)
        return getattr(package, name)

    vars(package)["__getattr__"] = load
    sys.modules["ipykernel"] = package


def _name_its_launcher() -> None:
    """Other scripts know a notebook by `"ipykernel" in sys.argv[0]`."""
    if (spec := importlib.util.find_spec("ipykernel_launcher")) and spec.origin:
        sys.argv[0] = spec.origin


def _let_wurlitzer_forward(module: Any) -> None:
    """It refuses to forward descriptor 1 to a sys.stdout that has the same number. Here that is harmless."""
    refusing = module.sys_pipes

    def sys_pipes(*arguments: Any, **keywords: Any) -> Any:
        try:
            return refusing(*arguments, **keywords)
        except ValueError:
            options = dict(zip(("encoding", "bufsize"), arguments, strict=False))
            return module.pipes(sys.stdout, sys.stderr, **options, **keywords)

    module.sys_pipes = sys_pipes


def stand_in_for_it(application: Any) -> None:
    kernel = application.kernel
    _import_lazily()
    _name_its_launcher()
    # tqdm looks for this module among those that are imported.
    stand_in = types.ModuleType(_SHELL_MODULE)
    vars(stand_in).update(ZMQInteractiveShell=type(kernel.shell), __getattr__=_real_shell_attribute)
    sys.modules.setdefault(_SHELL_MODULE, stand_in)
    hooks = {"create_comm": comm.create_comm, "get_comm_manager": comm.get_comm_manager}

    def be_the_running_kernel(module: Any) -> None:
        """Its comms send through `Kernel.instance()`, and send nothing if there is none."""
        kernel._stands_in_for = module.Kernel
        module.Kernel._instance = kernel

    def be_an_ipython_kernel(module: Any) -> None:
        kernel._stands_in_for = module.IPythonKernel
        vars(comm).update(hooks)  # which it has taken over, and so would lose the widgets that exist

    patches: dict[str, Callable[[Any], object]] = {
        "ipykernel": lambda module: vars(module).setdefault("zmqshell", stand_in),
        "ipykernel.connect": lambda module: vars(module).update(
            get_connection_file=lambda app=None: kernel.connection_file
        ),
        "ipykernel.kernelbase": be_the_running_kernel,
        "ipykernel.ipkernel": be_an_ipython_kernel,
        "ipykernel.kernelapp": lambda module: setattr(module.IPKernelApp, "instance", lambda **_: application),
        # Older ipywidgets accept no other class for a comm that the front end has opened.
        "ipykernel.comm.comm": lambda module: setattr(_comms.Comm, "_stands_in_for", module.Comm),
        "wurlitzer": _let_wurlitzer_forward,
    }
    patch_on_import(patches)
