"""IPython's shell, with a notebook in place of a terminal."""

# IPython is only partly annotated, and these classes inherit from it.
# mypy: allow-untyped-calls

import asyncio
import contextlib
import os
import sys
from typing import Any, NoReturn

from IPython.core import page
from IPython.core.autocall import ZMQExitAutocall
from IPython.core.interactiveshell import InteractiveShell
from traitlets import Any as AnyTrait
from traitlets import Type, default

from nbprof.kernel import _cell_files, _display, _parent, _streams, _wire
from nbprof.kernel._history import BatchedHistory
from nbprof.kernel._magics import KernelMagics
from nbprof.kernel._parent import Json
from nbprof.kernel._running import describe_error, running_cell
from nbprof.kernel._syntax import Transformers


def _exit_child(code: object) -> NoReturn:
    """sys.exit in a child that a cell has forked means what it does in a script."""
    if not isinstance(code, int | None):
        print(code, file=sys.stderr)
        code = 1
    _streams.flush_python_buffers()
    os._exit((code or 0) & 0xFF)


class ZMQInteractiveShell(InteractiveShell):
    """Libraries take this name, and ipykernel's module for it, to mean that they are in a notebook."""

    __module__ = "ipykernel.zmqshell"

    displayhook_class = Type(_display.ResultHook)
    display_pub_class = Type(_display.Publisher)
    compiler_class = Type(_cell_files.Compiler)
    kernel = AnyTrait()
    configurables: list[Any]
    keepkernel_on_exit = False
    _gui_pump: Any = None
    # Set for each cell, and slow as traits.
    last_execution_succeeded: Any = True
    last_execution_result: Any = None

    get_parent = staticmethod(_parent.get_parent)
    set_parent = staticmethod(_parent.set_parent)
    set_thread_parent = staticmethod(_parent.set_parent_for_now)
    reset_thread_parent = staticmethod(_parent.reset_parent)

    @property
    def parent_header(self) -> Json:
        return _parent.get_parent()

    @parent_header.setter
    def parent_header(self, parent: Json) -> None:
        _parent.set_parent(parent)

    @default("exiter")
    def _exiter_default(self) -> ZMQExitAutocall:
        return ZMQExitAutocall(self)

    @default("input_transformer_manager")
    def _transformers_default(self) -> Transformers:
        return Transformers()

    @default("autoindent")
    def _autoindent_default(self) -> bool:
        return False

    def _after_failure(self, error: object) -> None:
        """An interrupt may have cut IPython's own events short. The sampler of cells takes this over."""

    def init_environment(self) -> None:
        """Children may use colours, but cannot page."""
        os.environ.update(TERM="xterm-color", CLICOLOR="1", CLICOLOR_FORCE="1", FORCE_COLOR="1")
        os.environ.update(PAGER="cat", GIT_PAGER="cat")
        # A pool's spawned workers would print into a buffer, and lose it when the pool ends them.
        os.environ.setdefault("PYTHONUNBUFFERED", "1")

    def init_virtualenv(self) -> None:
        """The user chose this kernel's environment, whichever one the server runs in."""

    def init_history(self) -> None:
        self.history_manager = BatchedHistory(shell=self, parent=self)
        self.configurables.append(self.history_manager)

    def init_hooks(self) -> None:
        super().init_hooks()
        self.set_hook("show_in_pager", page.as_hook(self._page), 99)

    def init_magics(self) -> None:
        super().init_magics()
        self.register_magics(KernelMagics)
        self.magics_manager.register_alias("ed", "edit")
        self.magics_manager.register_alias("more", "less")

    def _add_payload(self, **payload: Any) -> None:
        assert self.payload_manager is not None
        self.payload_manager.write_payload(payload)

    def _page(self, data: str | Json, start: int = 0, screen_lines: int = 0, pager_cmd: object = None) -> None:
        bundle = data if isinstance(data, dict) else {"text/plain": data}
        self._add_payload(source="page", data=bundle, start=max(start, 0))

    def set_next_input(self, text: str = "", replace: bool = False, *, s: str = "") -> None:
        """ipykernel calls the first parameter `text`, and IPython `s`."""
        self._add_payload(source="set_next_input", text=text or s, replace=replace)

    def ask_exit(self) -> None:
        if not _wire.is_connected():
            sys.exit(self.keepkernel_on_exit)  # IPython keeps exit's argument here; in a forked child it is the status
        self.exit_now = not self.keepkernel_on_exit
        self._add_payload(source="ask_exit", keepkernel=bool(self.keepkernel_on_exit))
        if self.exit_now:
            self.kernel.do_shutdown()

    def enable_gui(self, gui: str | None = None) -> None:
        from nbprof.kernel._gui import Pump

        self._gui_pump = self._gui_pump or Pump(self.kernel._main.loop)
        self._gui_pump.switch_to(gui)
        self.active_eventloop = gui

    def _tee(self, channel: str) -> Any:
        """IPython 9 would keep a copy of all that is printed, so that a flood would fill the memory."""
        return contextlib.nullcontext()

    def showtraceback(self, exc_tuple: Any = None, *arguments: Any, **keywords: Any) -> None:
        error, cell = sys.exception(), running_cell.get()
        if isinstance(error, SystemExit) and not _wire.is_connected():
            _exit_child(error.code)
        # An interrupt ends an await by cancelling it, but the user pressed the same button.
        if exc_tuple is None and isinstance(error, asyncio.CancelledError) and cell and cell.interrupted:
            exc_tuple = KeyboardInterrupt, KeyboardInterrupt().with_traceback(error.__traceback__), error.__traceback__
        super().showtraceback(exc_tuple, *arguments, **keywords)

    def _showtraceback(self, etype: Any, evalue: Any, stb: list[str]) -> None:
        error = describe_error(evalue, stb) | {"ename": etype.__name__}
        if cell := running_cell.get():
            cell.error = error
        if not (_wire.current_request() and _wire.publish("error", error)):
            print("\n".join(stb), file=sys.stderr)
