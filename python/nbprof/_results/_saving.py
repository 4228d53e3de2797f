"""The files that options ask for: a rank's pair in the save folder, and those of -D and -T."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence

from nbprof._options import ProfileOptions
from nbprof._results import _export
from nbprof._results._profile import Path, Profile
from nbprof._results._report import Style

_WITH_OUTPUT_TIME = ("nbprof", "json", *_export.REPORTS)


def style_of(options: ProfileOptions) -> Style:
    return Style(options.sort, options.limit, options.depth, options.min_share)


def absolute(path: Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _require_writable(folder: str) -> None:
    # Only a real file settles it: os.access says yes to root, and knows nothing of quotas.
    trial = os.path.join(folder, f".nbprof-{os.urandom(8).hex()}.tmp")
    os.close(os.open(trial, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
    os.unlink(trial)


def prepare_folder(save_path: Path) -> str:
    """Make the folder and try it. Returns its absolute path, which holds if the job changes directory."""
    folder = absolute(save_path)
    try:
        os.makedirs(folder, exist_ok=True)
        _require_writable(folder)
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise type(error)(f"cannot save profiles in {folder}: {cause}") from None
    return folder


def check_file(file: Path) -> None:
    """Raise OSError now for a file that could not be written later."""
    path = absolute(file)
    if os.path.isdir(path):
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    try:
        if os.path.isfile(path) or not os.path.exists(path):
            _require_writable(os.path.dirname(os.path.realpath(path)))
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror}") from None


def check_files(options: ProfileOptions) -> None:
    for file in (options.dump, options.text_file):
        if file is not None:
            check_file(file)


def _stem(options: ProfileOptions, rank: int | None) -> str:
    windowed = options.step_start is not None or options.step_end is not None
    start = f"_start_{options.step_start or 0}" if windowed else ""
    end = "" if options.step_end is None else f"_end_{options.step_end}"
    return f"prof{start}{end}_rank_{rank}"


def free_stems(folder: str, rank: int | None, options: ProfileOptions) -> Iterator[str]:
    """The paths, less their suffix, that no earlier run has taken."""
    for run in itertools.count(1):
        stem = os.path.join(folder, _stem(options, rank) + (f"_run_{run}" if run > 1 else ""))
        if not (os.path.lexists(f"{stem}.nbprof") or os.path.lexists(f"{stem}.json.gz")):
            yield stem


def save_in(folder: str, profile: Profile, options: ProfileOptions, own_stem: str | None = None) -> str:
    """Write the profile and its trace under a free name, or over this run's checkpoint. Returns the profile's."""
    os.makedirs(folder, exist_ok=True)  # the job may have cleared its output folder
    if stem := own_stem:
        profile.save(f"{stem}.nbprof")
    else:
        for stem in free_stems(folder, profile.rank, options):
            with contextlib.suppress(FileExistsError):  # another process took the name just now
                _export.write_new(profile._data, f"{stem}.nbprof", "nbprof")
                break
    _export.write_new(profile._data, f"{stem}.json.gz", "chrome")
    return f"{stem}.nbprof"


def own_name(file: Path, rank: int | None, options: ProfileOptions) -> str:
    """The name under which this rank writes `file`, so that ranks do not overwrite one another."""
    if not rank or (options.ranks == [rank] and not options.all_ranks):
        return os.fspath(file)
    folder, name = os.path.split(file)
    stem, dot, suffixes = name.partition(".")
    return os.path.join(folder, f"{stem}_rank_{rank}{dot}{suffixes}")


def _dump_format(profile: Profile, view: str | None, path: str) -> tuple[str, str | None]:
    """As in %prun and %lprun, the magic decides between their two formats, unless the suffix's was recorded."""
    named = _export.format_of(path)
    if named is None or (named.name in ("pstats", "lprof") and named.views[0] not in profile._views):
        return "lprof" if (view or profile._views[0]) == "lines" else "pstats", None
    return named.name, view if view in named.views else None


def write_files(
    profile: Profile, view: str | None, options: ProfileOptions, outputs: Sequence[str] = (), *, again: bool = False
) -> list[OSError | ValueError]:
    """Write what -o, -D and -T ask for, of one view or of all. Returns the errors, which stop no other file.

    `again` only replaces those that have the time of the outputs, which was not known when they were first written.
    """
    if not profile._views:
        return []
    files: list[tuple[Path, str | None, str | None]] = [(output, None, None) for output in outputs]
    if options.dump is not None:
        files.append((options.dump, *_dump_format(profile, view, os.fspath(options.dump))))
    if options.text_file is not None:
        files.append((options.text_file, "text", view))
    errors: list[OSError | ValueError] = []
    for file, format, own_view in files:
        path = own_name(file, profile.rank, options)
        if again and not (format in _WITH_OUTPUT_TIME and _export.is_replaceable(path)):
            continue
        try:
            os.makedirs(os.path.dirname(file), exist_ok=True)  # the job may have cleared its output folder
            profile._write(path, format, own_view, style_of(options))
        except (OSError, ValueError) as error:
            errors.append(error)
    return errors
