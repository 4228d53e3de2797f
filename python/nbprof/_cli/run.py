"""nbprof run: profile a script, a module or a notebook."""

import argparse
import contextlib
import os
import sys
import threading
from typing import NoReturn

from nbprof import _options
from nbprof._cli import _flags, _script
from nbprof._options import ProfileOptions
from nbprof._recording._recording import Recording
from nbprof._recording._session import Session
from nbprof._results import _export, _report, _saving
from nbprof._sources import _callables

_RANKED_ROWS = 20
_USAGE = """nbprof run [options] script.py [args ...]
       nbprof run [options] -m module [args ...]
       nbprof run [options] notebook.ipynb"""


def add_to(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "run", "profile a script, a module or a notebook", usage=_USAGE)
    parser.add_argument("--lines", action="store_true", help="Profile the script's lines instead of its functions.")
    parser.add_argument("--functions", action="store_true", help="With --lines or a notebook, profile functions too.")
    parser.add_argument("-m", action="store_true", dest="is_module", help="Run a module, as python -m does.")
    _flags.add_outputs(parser)
    names = [option.name for option in _options.TABLE.values() if option.flags and not option.magic_only]
    _flags.add_options(parser, names, taken=["-m"])
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    program = arguments.program[arguments.program[:1] == ["--"] :]
    if not program:
        raise ValueError("name a script, a notebook or -m MODULE; see nbprof run --help")
    options = _flags.options_of(arguments)
    outputs = _flags.outputs_of(arguments)
    options.timeline |= any(_export.choose_format(output, None, None).name == "chrome" for output in outputs)
    for name in ("dump", "text_file", "save_path"):  # the program may change directory
        if path := getattr(options, name):
            setattr(options, name, _saving.absolute(path))
    if not arguments.is_module and program[0].lower().endswith(".ipynb"):
        if program[1:]:
            raise ValueError(f"a notebook takes no arguments; put {program[1]} before its name")
        return _run_notebook(program[0], {"lines", "functions"} if arguments.functions else {"lines"}, options, outputs)
    by_line = arguments.lines or options.functions or options.modules
    views = {"lines"} if by_line else set()
    views |= {"functions"} if arguments.functions or not by_line else set()
    try:
        script = (_script.from_module if arguments.is_module else _script.from_path)(program[0], program[1:])
    except SyntaxError as error:
        _die_of(error.with_traceback(None))
    return _run_script(script, views, options, outputs)


def _run_notebook(path: str, views: set[str], options: ProfileOptions, outputs: list[str]) -> int:
    from nbprof._cli._notebook import NotebookRun  # imports IPython

    if options.step_start is not None or options.step_end is not None or options.step_on:
        raise ValueError("steps are counted within one cell: put --steps or --step-on on a magic in the notebook")
    options.sort = options.sort or "total"
    options.limit = options.limit or _RANKED_ROWS
    notebook = NotebookRun(path, views, options)
    session = Session(options, magic=False, recording=notebook)
    session.begin()
    succeeded = notebook.run_cells()
    session.end()
    if session.records and not options.quiet:
        print(f"\n{notebook.ranking(options.limit)}")
    view = None if "functions" in views or options.layers else "lines"
    return 0 if _deliver(session, options, outputs, view) and succeeded else 1


def _run_script(script: _script.Script, views: set[str], options: ProfileOptions, outputs: list[str]) -> int:
    options.functions = _callables.not_defined_in(script.source, options.functions, {})
    recording = Recording(options, views)
    recording.add_source(script.file, script.source)
    recording.add_code(script.code)
    session = Session(options, magic=False, recording=recording)
    process, stdout = os.getpid(), sys.stdout
    ending: BaseException | None = None
    session.begin()
    try:
        try:
            exec(script.code, script.namespace)
        except SystemExit as request:
            ending = request
        _wait_for_threads()
    except BaseException as error:
        ending = error
    session.end()
    with contextlib.redirect_stdout(stdout):
        delivered = os.getpid() != process or _deliver(session, options, outputs)
    if isinstance(ending, SystemExit) and (ending.code or delivered):
        raise ending
    if ending and not isinstance(ending, SystemExit):
        _die_of(ending.with_traceback(ending.__traceback__ and ending.__traceback__.tb_next))
    return 0 if delivered else 1


def _wait_for_threads() -> None:
    """What Python does when a script ends. Joining them here would hang on an executor that was left open."""
    if threading.active_count() > 1:
        getattr(threading, "_shutdown", bool)()


def _die_of(error: BaseException) -> NoReturn:
    """Show the traceback as Python would, without our frames, and end with the status that Python would."""
    sys.excepthook(type(error), error, error.__traceback__)
    if not isinstance(error, KeyboardInterrupt):
        raise SystemExit(1)
    sys.excepthook = lambda *unused: None
    raise error  # Python then ends by the signal, which tells a calling shell to stop too


def _deliver(session: Session, options: ProfileOptions, outputs: list[str], view: str | None = None) -> bool:
    """Write the files and print the report. One that fails is reported, and does not stop the others."""
    if not session.records:
        return True
    profile = session.profile
    failures = []
    for output in outputs if profile._views else []:
        try:
            profile._write(_saving.own_name(output, profile.rank, options), None, None)
        except (OSError, ValueError) as error:
            failures.append(error)
    try:
        _saving.write_files(profile, None, options)
    except (OSError, ValueError) as error:
        failures.append(error)
    if not options.quiet:
        with contextlib.suppress(BrokenPipeError, ValueError):  # nobody is reading, or the script closed the stream
            _report.show(profile._data, view, profile._style)
    for failure in failures:
        print(f"nbprof run: {_flags.describe(failure)}", file=sys.stderr)
    return not failures
