"""The magics that a terminal's IPython has in another form, or that only a kernel needs."""

import os
import shlex
import threading
from pathlib import Path
from typing import Any

from IPython.core import page
from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class

from nbprof._ipython import _internals


@magics_class
class KernelMagics(Magics):
    shell: Any

    @line_magic
    def clear(self, _: str) -> None:
        """Clear the cell's output, or a console's screen."""
        print("\x1b[H\x1b[2J", end="")  # for a console; a notebook clears this with the rest
        self.shell.display_pub.clear_output()

    @line_magic
    def autosave(self, seconds: str) -> None:
        """Set the seconds between the classic notebook's saves, or turn those off with 0."""
        if not seconds.strip().isdecimal():
            raise UsageError(f"%autosave takes a whole number of seconds, not {seconds!r}")
        script = f"IPython.notebook.set_autosave_interval({int(seconds) * 1000})"
        self.shell.display_pub.publish({"application/javascript": script})
        print(f"Autosaving every {int(seconds)} seconds" if int(seconds) else "Autosave disabled")

    @line_magic
    def less(self, path: str) -> None:
        """Show a file in the pager."""
        if not path:
            raise UsageError("name the file to show")
        text = Path(path).expanduser().read_text(errors="replace")
        page.page(self.shell.pycolorize(text) if path.endswith(".py") else text)

    @line_magic
    def man(self, topic: str) -> None:
        """Show a manual page in the pager."""
        page.page(self.shell.getoutput(f"man {topic} | col -b", split=False))

    @line_magic
    def edit(self, target: str) -> None:
        """Ask the front end to open a file, or the source of an object, in its editor."""
        _internals.require(_internals.EDIT)
        from IPython.core.magics.code import CodeMagics, MacroToEdit

        options, name = self.parse_options(target, "prn:")
        try:
            path, line, _ = CodeMagics._find_edit_target(self.shell, name, options, ["", ""])
        except MacroToEdit:
            raise UsageError("a macro cannot be edited from a notebook") from None
        if path:
            payload = {"source": "edit_magic", "filename": os.path.abspath(path), "line_number": line}
            self.shell.payload_manager.write_payload(payload)

    @line_magic
    def connect_info(self, _: str) -> None:
        """Show how to attach another front end to this kernel."""
        path = self.shell.kernel.connection_file
        print(f"{Path(path).read_text()}\n\nAttach with:\n    jupyter console --existing {shlex.quote(path)}")

    @line_magic
    def subshell(self, _: str) -> None:
        """Show which subshell and thread this cell runs in."""
        print(f"subshell id: {self.shell.get_parent()['header'].get('subshell_id')}")
        print(f"thread id: {threading.get_ident()}\nmain thread id: {threading.main_thread().ident}")
        print(f"pid: {os.getpid()}\nthread count: {threading.active_count()}")
