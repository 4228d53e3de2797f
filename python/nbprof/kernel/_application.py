"""Sets the kernel up as an IPython application: profile, configuration, extensions and startup files."""

# IPython is only partly annotated, and these classes inherit from it.
# mypy: allow-untyped-calls

import os
from typing import Any

from IPython.core.application import BaseIPythonApplication, base_aliases, base_flags
from IPython.core.shellapp import InteractiveShellApp, shell_aliases, shell_flags
from traitlets import Unicode

from nbprof._ipython import _internals
from nbprof.kernel import _comms, _ipykernel, _pdb, _shell, _streams, _threads, _wire
from nbprof.kernel._kernel import Kernel


class IPKernelApp(BaseIPythonApplication, InteractiveShellApp):
    """Named as ipykernel's is, so that the same settings apply, in the same ipython_kernel_config.py."""

    name = "ipython-kernel"
    aliases = base_aliases | shell_aliases | {"f": "IPKernelApp.connection_file"}
    flags = base_flags | shell_flags
    connection_file = Unicode().tag(config=True)

    def init_crash_handler(self) -> None:
        """Python's own report of an uncaught error suits a log better than IPython's, which waits for a key."""

    def initialize(self, argv: Any = None) -> None:
        connection_file = self.connection_file
        super().initialize(argv)
        # Libraries look for this section to tell a kernel from a terminal.
        self.config.IPKernelApp.connection_file = self.connection_file = connection_file
        if not os.environ.get("MPLBACKEND"):
            os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
        _streams.install()
        _pdb.install()
        self.init_shell()
        _threads.pass_on_requests()
        self.kernel._listen()
        self.init_path()
        self.kernel._main.context.run(self._run_users_setup)

    def init_shell(self) -> None:
        shell: Any = _shell.ZMQInteractiveShell.instance(parent=self, profile_dir=self.profile_dir)
        self.shell = shell
        if complaint := _internals.complaint(_internals.KERNEL_SHELL, shell):
            _wire.log(complaint)
        shell.configurables.append(self)
        self.kernel = shell.kernel = Kernel(shell, self.connection_file)
        _comms.install(self.kernel)
        _ipykernel.stand_in_for_it(self)
        if notebook := os.environ.get("JPY_SESSION_NAME"):
            shell.user_ns["__session__"] = notebook

    def _run_users_setup(self) -> None:
        self.default_extensions = [*self.default_extensions, "nbprof"]
        self.init_gui_pylab()
        self.init_extensions()
        self.init_code()

    def start(self) -> None:
        self.kernel._main.serve()
