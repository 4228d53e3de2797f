"""The cell's header and line map under atheris. Takes libFuzzer's arguments."""

import functools
import sys

import atheris
from traitlets.config import Config

with atheris.instrument_imports(
    include=["nbprof._sources._cell_text", "nbprof._ipython._extension", "IPython.core.inputtransformer2"]
):
    import cell_text
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.extension_manager.load_extension("nbprof")

atheris.Setup(sys.argv, functools.partial(cell_text.check, shell))
atheris.Fuzz()
