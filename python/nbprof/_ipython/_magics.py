"""Registers the magics, with their help and tab completion.

A cell that starts with one of them is not handed to it; see _hooks.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import no_var_expand

from nbprof._ipython._cell_run import Upcoming
from nbprof._ipython._patching import drop_our_frames

_NAMES = ("profile", "line_profile")


class _Magic:
    """An object, so that its help can come from the option table when someone asks for it."""

    needs_local_scope = True

    def __init__(self, shell: InteractiveShell, upcoming: Upcoming, name: str) -> None:
        self._shell = shell
        self._upcoming = upcoming
        self.__name__ = name
        no_var_expand(self)

    def getdoc(self) -> str:
        from nbprof import _options

        return _options.help_text(self.__name__)

    def __call__(self, line: str = "", cell: str | None = None, local_ns: dict[str, Any] | None = None) -> object:
        try:
            from nbprof._ipython import _direct_call

            if cell is not None:
                return _direct_call.run_cell(self._shell, self._upcoming, self.__name__, line, cell)
            return _direct_call.run_statement(self._shell, self._upcoming, self.__name__, line, local_ns)
        except BaseException as error:
            drop_our_frames(error)
            raise


def _completer(name: str) -> Callable[[object, Any], list[str]]:
    def complete(_shell: object, event: Any) -> list[str]:
        from IPython.core.error import TryNext

        from nbprof import _options

        if not (words := _options.completions(name, event.text_until_cursor)):
            raise TryNext
        return words

    return complete


def register(shell: InteractiveShell, upcoming: Upcoming, undo: ExitStack) -> None:
    assert shell.magics_manager is not None
    for name in _NAMES:
        magic, complete = _Magic(shell, upcoming, name), _completer(name)
        for table in shell.magics_manager.magics.values():
            undo.callback(table.__setitem__, name, table[name]) if name in table else undo.callback(table.pop, name, 0)
            table[name] = magic
        for key in (f"%{name}", f"%%{name}"):
            shell.set_hook("complete_command", complete, str_key=key)
            undo.callback(shell.strdispatchers["complete_command"].strs.pop, key, None)


def register_refusals(shell: InteractiveShell, complaint: str) -> None:
    """Magics that only say why they cannot work. IPython would otherwise say that there is no such magic."""

    def refuse(line: str = "", cell: str | None = None) -> None:
        raise UsageError(complaint)

    for name in _NAMES:
        shell.register_magic_function(refuse, "line_cell", name)
