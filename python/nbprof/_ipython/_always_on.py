"""Turns the sampling of every cell on and off, and gives `%profile_cells`."""

import sys
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from traitlets import Bool
from traitlets.config import Configurable

from nbprof._ipython._cell_run import Upcoming

if TYPE_CHECKING:
    from nbprof._status._record import Found, Kernel


class NBProf(Configurable):
    """nbprof's section of IPython's configuration."""

    profile_cells = Bool(
        None, allow_none=True, help="Whether to sample every cell. By default only the nbprof kernel does."
    ).tag(config=True)


def _our_kernel(shell: Any) -> Any:
    kernel = getattr(shell, "kernel", None)
    return kernel if getattr(kernel, "implementation", None) == "nbprof" else None


class AlwaysOn:
    def __init__(self, shell: Any, upcoming: Upcoming, undo: ExitStack) -> None:
        self._shell, self._upcoming = shell, upcoming
        self._kernel: Kernel | None = None
        self._killed: Found | None = None
        shell.register_magic_function(self.profile_cells, "line", "profile_cells")
        undo.callback(shell.magics_manager.magics["line"].pop, "profile_cells", None)
        undo.callback(self.turn_off)
        wanted = NBProf(parent=shell).profile_cells
        if wanted or (wanted is None and _our_kernel(shell)):
            try:
                self._turn_on()
            except OSError as error:
                (self._kernel.log if self._kernel else shell.log.warning)(f"cells are not sampled: {error}")

    def _turn_on(self) -> None:
        from nbprof._ipython._journal import Journal
        from nbprof._status import _record

        if self._upcoming.journal and self._upcoming.journal.is_on:
            return
        if kernel := _our_kernel(self._shell):
            wire = sys.modules["nbprof.kernel._wire"]
            self._kernel = _record.Kernel(kernel.connection_file, wire.log, wire.remove_at_shutdown)
        with suppress(OSError):  # the journal's own record will fail too, and says so
            self._killed = _record.clear_leftovers(self._kernel)
        if self._killed:
            self._shell.events.register("pre_run_cell", self._tell_of_kill)
        self._upcoming.journal = Journal(self._shell, self._kernel)

    def turn_off(self) -> None:
        journal, self._upcoming.journal = self._upcoming.journal, None
        if journal:
            journal.close()

    def _tell_of_kill(self, info: Any = None) -> None:
        """In the first cell of the user's own. Front ends run others, whose output nobody sees."""
        found = self._killed
        if found and (status := found.status) and self._kernel and getattr(info, "store_history", True):
            from nbprof._status import _record, _wording

            self._killed = None
            _record.mark_as_told(found, self._kernel)
            self._shell.events.unregister("pre_run_cell", self._tell_of_kill)
            words = _wording.killed(status, was_out_of_memory=status["was_out_of_memory"], is_last_kernel=True)
            print(f"nbprof: {words}", file=sys.stderr)

    def profile_cells(self, line: str = "") -> None:
        """Show where the time of the cells so far went, without running them again.

        %profile_cells            Rank the cells by time. -l 50 lists 50 of them.
        %profile_cells 7          Show the report of In[7]. -1 is the latest cell.
        %profile_cells --diff 7   Compare In[7] with the earlier run of the same cell.
        %profile_cells --diff 3 7 Compare In[3] with In[7].
        %profile_cells on         Sample every cell from now on, as the nbprof kernel does from its start.
        %profile_cells off        Stop that. The profiles so far stay.

        nbprof.cells() gives the profiles themselves.
        """
        words = line.partition("#")[0].split()
        if words == ["off"]:
            self.turn_off()
        elif words == ["on"]:
            try:
                self._turn_on()
            except OSError as error:
                raise UsageError(f"cells cannot be sampled: {error}") from None
        else:
            from nbprof._ipython import _cell_reports

            _cell_reports.show(words, is_on=bool(self._upcoming.journal and self._upcoming.journal.is_on))
