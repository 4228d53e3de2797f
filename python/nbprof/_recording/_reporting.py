"""What happens when a magic or a `with` block ends: its report, and the files that it was asked for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from nbprof._options import ProfileOptions
from nbprof._recording._session import Session
from nbprof._results import _history, _report
from nbprof._results._profile import Profile
from nbprof._results._saving import style_of, write_files

Reports = Sequence[tuple[str, ProfileOptions]]
"""A view and its options, for each of the magics that share a session."""


def begin(session: Session, reports: Reports) -> None:
    """A profile that has files to write gets them even if the process is ended under it."""
    if has_files := any(own.dump or own.text_file or own.save_path for _, own in reports):
        session.guard(lambda: _write(session, reports))
    if has_files or any(own.live for _, own in reports):
        session.report_progress(reports)
    session.begin()


def deliver(session: Session, reports: Reports, *, when_idle: bool) -> list[_report.Shown]:
    """`when_idle` also shows the note of a rank that did not record."""
    session.conclude(lambda: _write(session, reports))
    shown: list[_report.Shown] = []
    for view, options in reports:
        if not options.quiet and (session.records or when_idle):
            with _showing():
                data, replace = session.profile._data, session.progress.take_display() if session.progress else None
                shown.append(_report.show(data, view, style_of(options), below=tuple(shown), replace=replace))
    return shown


def deliver_outputs(session: Session, reports: Reports, shown: list[_report.Shown]) -> None:
    """The profile now has the time of its outputs. Put that in its files, and in its reports if it matters."""
    session.conclude(lambda: _write(session, reports, again=True))
    if session.profile._data.has_notable_output():
        with _showing():
            _report.show_outputs(shown)


@contextmanager
def _showing() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        _report.warn(f"The report could not be shown: {error}. The profile is still in nbprof.last().")


def _write(session: Session, reports: Reports, *, again: bool = False) -> None:
    if again:
        session.save_again()
    for view, options in reports:
        for error in write_files(session.profile, view, options, again=again):
            # The code has run, and its own result or exception comes first.
            _report.warn(f"{error}. The profile is still in nbprof.last().")


def deliver_note(note: str) -> None:
    """For a magic that could record nothing: an empty profile that says why."""
    profile = Profile()
    profile._data.note(note)
    _history.remember(profile)
    _report.show(profile._data, None, _report.Style())
