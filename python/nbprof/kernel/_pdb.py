"""Every way into pdb leads to a debugger that an interrupt ends.

The others prompt again, so a front end that has lost the prompt could never get the kernel back.
"""

# IPython is only partly annotated.
# mypy: allow-untyped-calls

import importlib
import os
import sys
from typing import Any

from nbprof._ipython import _internals
from nbprof.kernel._patches import patch_on_import


def _start_pdb(*arguments: Any, **keywords: Any) -> None:
    """breakpoint(), with IPython's debugger in place of the plain one."""
    if os.environ.get("PYTHONBREAKPOINT"):
        sys.__breakpointhook__(*arguments, **keywords)
        return
    from IPython.core.debugger import InterruptiblePdb

    InterruptiblePdb().set_trace(sys._getframe(1))


def _replace_debuggers(debugger: Any) -> None:
    if complaint := _internals.complaint(_internals.PDB):
        print(complaint, file=sys.stderr)
        return
    debugger.Pdb = debugger.InterruptiblePdb
    vars(sys.modules["pdb"]).update(Pdb=debugger.Pdb, set_trace=debugger.set_trace)


def install() -> None:
    sys.breakpointhook = _start_pdb
    ipythons = "IPython.core.debugger"
    patch_on_import({ipythons: _replace_debuggers, "pdb": lambda _: importlib.import_module(ipythons)})
