"""The policy around one recording: which ranks record, over which steps, and where the result is saved."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Protocol

from nbprof._adapters import _optimizer, _ranks
from nbprof._core import profile as _native
from nbprof._core.endings import call_undisturbed
from nbprof._core.profile import Data
from nbprof._core.tracer import retry_on_interrupt
from nbprof._options import ProfileOptions
from nbprof._recording import _endings
from nbprof._recording._progress import Progress, Reports
from nbprof._results import _history, _report, _saving
from nbprof._results._profile import Profile
from nbprof._results._saving import check_files, style_of

_MOST_STEPS = 100_000

# What step() calls: one function for each session that counts its steps.
_listeners: list[Callable[[], None]] = []


def step() -> None:
    """End a step of the job. It does nothing outside a profile, and where `step_on` counts the steps."""
    if _listeners:
        for listener in tuple(_listeners):
            listener()


class Recordable(Protocol):
    """A Recording, or the run of a whole notebook."""

    progress: Progress | None
    """Follows it from the start."""

    def start(self) -> None: ...
    def stop(self) -> Data:
        """After an interrupt it is called again, and gives the same."""

    def elapsed_ns(self) -> int: ...
    def close(self) -> None: ...


def _reason_not_to_record(options: ProfileOptions, job: _ranks.JobRank, magic: bool) -> str | None:
    if not options.enable:
        return "Nothing was recorded, because enable is False."
    if options.all_ranks or (magic and not options.ranks):
        return None
    ranks = sorted(set(options.ranks)) or [0]
    if job.world_size is not None and ranks[-1] >= max(job.world_size, 1):
        raise ValueError(f"there is no rank {ranks[-1]}: ranks count from 0, and the world size is {job.world_size}")
    if job.rank in ranks:
        return None
    return f"Nothing was recorded on rank {job.rank}. The ranks that record are: {', '.join(map(str, ranks))}."


def _steps(count: int) -> str:
    return "1 step" if count == 1 else f"{count} steps"


class Session:
    """One profile, from `begin` to `end`. It closes `recording` when it ends, or fails to begin.

    The constructor raises ValueError or OSError for options that cannot be met. `options` come from `resolve`.
    """

    def __init__(self, options: ProfileOptions, *, magic: bool, recording: Recordable) -> None:
        self.profile = Profile()
        self.failed_to_save = False
        """The save folder did not take the profile."""
        self.ran_to_the_end = False
        """It was still recording when the code ended."""
        self.progress: Progress | None = None
        self._stem: str | None = None  # of the checkpoint in the save folder
        self._saved_file: str | None = None
        self._options = options
        self._recording = recording
        self._process = os.getpid()
        self._step = 0
        self._first_step = options.step_start or 0
        self._steps: list[tuple[int, int, int]] = []
        self._step_start_ns = 0
        self._stop_counting: Callable[[], None] | None = None
        self._running = self._finished = False
        self._lock = threading.RLock()  # one thread may end a step while another ends the profile
        self._write_files: Callable[[], None] = lambda: None
        try:
            job = _ranks.current()
            self._rank = job.rank
            self._idle_note = _reason_not_to_record(options, job, magic)
            self._folder = None
            if self.records:
                check_files(options)
                self._folder = None if options.save_path is None else _saving.prepare_folder(options.save_path)
        except BaseException:
            recording.close()
            raise

    @property
    def records(self) -> bool:
        """Whether this rank records at all."""
        return self._idle_note is None

    def guard(self, write_files: Callable[[], None], *, at_exit: bool = True) -> None:
        """If the process is about to end before `conclude`, end the profile and call `write_files`."""
        if self.records:
            self._write_files = write_files
            _endings.guard(self._cut_short, at_exit=at_exit)

    def report_progress(self, reports: Reports, outputs: Sequence[str] = ()) -> None:
        """Before `begin`: show the live report and save the checkpoints that these ask for."""
        if self.records:
            self._stem = self._folder and next(_saving.free_stems(self._folder, self._rank, self._options))
            self.progress = self._recording.progress = Progress(reports, outputs, self._rank, self._steps, self._stem)

    def conclude(self, deliver: Callable[[], None]) -> None:
        """Call `deliver`, which a signal then waits for, and end the guard."""

        def deliver_once() -> None:
            try:
                deliver()
                self._remove_checkpoint()
            finally:
                _endings.release(self._cut_short)

        call_undisturbed(deliver_once)

    def _cut_short(self, note: str) -> None:
        """It takes no lock, since the signal may have stopped the holder for good."""
        if self._running:
            self._finish(note)
        self._end()
        self._write_files()
        self._remove_checkpoint()

    def _remove_checkpoint(self) -> None:
        if self.progress:
            self.progress.remove_side_file()

    def begin(self) -> None:
        """Start recording, or wait for the first step of the window."""
        if not self.records:
            return
        try:
            if self._options.step_on:
                self._stop_counting = _optimizer.watch_steps(self._end_step)
            else:
                _listeners.append(self._end_step)
                self._stop_counting = self._stop_listening
            if self._first_step == 0:
                self._recording.start()
                self._running = True
        except BaseException:
            self._running = False
            _endings.release(self._cut_short)
            self._release()
            raise

    @retry_on_interrupt
    def end(self) -> None:
        """Stop, fill the profile, remember it and save it. Calling it again does nothing."""
        with self._lock if os.getpid() == self._process else nullcontext():  # a fork lacks the holder's thread
            self._end()

    def _end(self) -> None:
        if self._running:
            self._finish(self._early_end_note())
            self.ran_to_the_end = bool(self.profile._views)
        elif not self._finished:
            self._give_up(self._idle_note or self._missed_window_note(), warn=self.records)
        self._release()

    def save_again(self) -> None:
        """The profile has gained a figure since it was put in the save folder."""
        if self._saved_file:
            try:
                self.profile.save(self._saved_file)
            except (OSError, ValueError, MemoryError) as error:
                self._warn(f"The saved profile lacks the time of the outputs: {error}")

    def abandon(self) -> None:
        """Stop, and leave no profile."""
        self._running, self._finished = False, True
        _endings.release(self._cut_short)
        self._release()
        if self.progress and (replace := self.progress.take_display()):
            replace({"text/plain": ""})

    def _stop_listening(self) -> None:
        if self._end_step in _listeners:
            _listeners.remove(self._end_step)

    def _release(self) -> None:
        if self._stop_counting:
            self._stop_counting()
            self._stop_counting = None
        self._recording.close()
        if self.progress:
            self.progress.stop()

    def _end_step(self) -> None:
        if os.getpid() == self._process:
            with self._lock:
                if not self._finished:
                    self._count_step()

    def _count_step(self) -> None:
        self._step += 1
        if self._running:
            now_ns = self._recording.elapsed_ns()
            if len(self._steps) < _MOST_STEPS:
                self._steps.append((self._step - 1, self._step_start_ns, now_ns - self._step_start_ns))
            self._step_start_ns = now_ns
            if self._step == self._options.step_end:
                # Saved now, not at the end: a long job may be killed, or run for days.
                self._finish(None)
        elif self._step == self._first_step:
            try:
                self._recording.start()
                self._running = True
            except Exception as error:  # the job is under way, and must go on
                self._give_up(f"Nothing was recorded: {error}", warn=True)

    def _how_steps_end(self) -> str:
        if self._step:
            return ""
        if self._options.step_on:
            return " No torch optimizer took a step."
        return " Call nbprof.step() to end each step, or pass --step-on optimizer to count a torch optimizer's steps."

    def _missed_window_note(self) -> str:
        if self._step >= self._first_step:
            return "Nothing was recorded, because an interrupt came as the profile began."
        return (
            f"Nothing was recorded: the job ended after {_steps(self._step)}, and never reached step "
            f"{self._first_step}.{self._how_steps_end()}"
        )

    def _early_end_note(self) -> str | None:
        end = self._options.step_end
        if end is None:
            return None
        return (
            f"The job ended inside the step window {self._first_step}:{end}, after {_steps(self._step)}. "
            f"What ran of step {self._step} is included.{self._how_steps_end()}"
        )

    def _warn(self, note: str) -> None:
        """For what a quiet profile would otherwise hide. Any other shows its notes in the report."""
        self.profile._data.note(note.encode(errors="replace").decode())
        if self._options.quiet:
            _report.warn(note)

    def _fill(self, data: Data) -> None:
        self._stop_listening()
        data.set_rank(self._rank)
        self.profile._fill(data, style_of(self._options))
        self._running, self._finished = False, True
        _history.remember(self.profile)

    def _give_up(self, note: str, *, warn: bool) -> None:
        self._fill(_native.empty())
        (self._warn if warn else self.profile._data.note)(note)

    def _finish(self, note: str | None) -> None:
        call_undisturbed(lambda: self._stop_and_save(note))

    def _stop_and_save(self, note: str | None) -> None:
        try:
            data = self._recording.stop()
        except Exception as error:
            self._give_up(f"The recording was lost: {error!r}", warn=True)
            return
        finally:
            if self.progress:
                self.progress.stop()
        self._fill(data)
        for row in self._steps:
            data.add_step(*row)
        if (unlisted := self._step - self._first_step - len(self._steps)) > 0:
            data.note(f"Only the first {_MOST_STEPS:,} steps are listed; the other {unlisted:,} are in the totals.")
        if note:
            data.note(note)
        if self._folder is not None and os.getpid() == self._process:
            try:
                has_stem = self.progress and f"{self._stem}.nbprof" in self.progress.written
                own_stem = self._stem if has_stem else None
                self._saved_file = _saving.save_in(self._folder, self.profile, self._options, own_stem)
            except (OSError, ValueError, MemoryError) as error:
                self.failed_to_save = True
                self._warn(f"The profile could not be saved: {error}. It is still in nbprof.last().")
