"""Gets the result of `nbprof run` to its files and to the terminal, whatever the program has done to its streams."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

from nbprof._cli import _flags, _shutdown
from nbprof._options import ProfileOptions
from nbprof._recording._session import Session
from nbprof._results import _report, _saving
from nbprof._results._profile import Profile

_STDOUT, _STDERR = 1, 2


def _file_behind(descriptor: int) -> tuple[int, int] | None:
    try:
        about = os.fstat(descriptor)
    except OSError:
        return None
    return about.st_dev, about.st_ino


def _save_elsewhere(profile: Profile) -> str:
    """The process is about to end, and a long job's only copy with it. Returns what to tell the user."""
    import tempfile  # slow to import

    try:
        file = os.path.join(tempfile.mkdtemp(prefix="nbprof-"), "rescued.nbprof")
        profile.save(file)
    except (OSError, ValueError) as error:
        return f"the profile is lost, because no copy could be saved either: {_flags.describe(error)}"
    return f"a copy of the profile is in {file}"


class Delivery:
    """Create it before the program runs. It holds no descriptor, which the program could notice or close.

    `heading` gives what stands above the report, and the files and the report are made inside `around`.
    """

    def __init__(
        self,
        session: Session,
        options: ProfileOptions,
        outputs: list[str],
        view: str | None = None,
        heading: Callable[[], str] = str,
        around: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext,
    ) -> None:
        self.succeeded = True
        """False once a file could not be written."""
        self._session, self._options, self._outputs = session, options, outputs
        self._view, self._heading, self._around = view, heading, around
        self._stdout = _file_behind(_STDOUT)
        self._encoding = getattr(sys.stdout, "encoding", None)

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Record the block. The result is delivered after it, or sooner if the process is about to end."""
        process, session = os.getpid(), self._session
        session.guard(self._deliver, at_exit=False)
        session.report_progress([(self._view, self._options)], self._outputs)
        session.begin()
        try:
            yield
        finally:
            session.end()
            if session.records and os.getpid() == process:
                _shutdown.flush_streams()
                session.conclude(self._deliver)

    def _deliver(self) -> None:
        with self._around():
            self._write_and_print(self._session.profile)

    def _write_and_print(self, profile: Profile) -> None:
        errors = _saving.write_files(profile, None, self._options, self._outputs)
        self.succeeded = not errors
        complaints = list(map(_flags.describe, errors))
        if errors or self._session.failed_to_save:
            complaints.append(_save_elsewhere(profile))
        if not self._options.quiet:
            self._print(profile)
        for complaint in complaints:
            with contextlib.suppress(OSError):
                os.write(_STDERR, os.fsencode(f"nbprof run: {complaint}\n"))

    def _print(self, profile: Profile) -> None:
        """On standard error, if the program has closed standard output or pointed it at a file of its own."""
        descriptor = _STDOUT if _file_behind(_STDOUT) == self._stdout else _STDERR
        with (
            contextlib.suppress(OSError),  # nobody is reading, or the log's disk is full
            open(descriptor, "w", encoding=self._encoding, errors="replace", closefd=False) as stream,
        ):
            stream.write(self._heading())
            _report.print_to(stream, profile._data, self._view, profile._style)
