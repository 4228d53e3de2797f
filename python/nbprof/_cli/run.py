"""nbprof run: profile a script, a module or a notebook."""

import argparse

from nbprof import _options
from nbprof._cli import _flags, _shutdown
from nbprof._cli._delivery import Delivery
from nbprof._cli._script_run import ScriptRun
from nbprof._options import ProfileOptions
from nbprof._recording._session import Session
from nbprof._results import _export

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
    if not arguments.is_module and program[0].lower().endswith(".ipynb"):
        if program[1:]:
            raise ValueError(f"a notebook takes no arguments; put {program[1]} before its name")
        return _run_notebook(program[0], {"lines", "functions"} if arguments.functions else {"lines"}, options, outputs)
    by_line = arguments.lines or options.functions or options.modules or options.follow
    views = {"lines"} if by_line else set()
    views |= {"functions"} if arguments.functions or not by_line else set()
    return _run_script(program, arguments.is_module, views, options, outputs)


def _run_notebook(path: str, views: set[str], options: ProfileOptions, outputs: list[str]) -> int:
    from nbprof._cli._notebook_run import NotebookRun

    if options.step_start is not None or options.step_end is not None or options.step_on:
        raise ValueError("steps are counted within one cell: put --steps or --step-on on a magic in the notebook")
    options.sort = options.sort or "total"
    options.limit = limit = options.limit or _RANKED_ROWS
    view = None if "functions" in views or options.layers else "lines"
    notebook = NotebookRun(path, views, options)
    session = Session(options, magic=False, recording=notebook)
    delivery = Delivery(session, options, outputs, view, lambda: f"\n{notebook.ranking(limit)}\n")
    with notebook.shell_started(), delivery.recording():
        succeeded = notebook.run_cells()
        _shutdown.run_what_remains()
    return 0 if delivery.succeeded and succeeded else 1


def _run_script(
    program: list[str], is_module: bool, views: set[str], options: ProfileOptions, outputs: list[str]
) -> int:
    try:
        script = ScriptRun(program, is_module)
    except SyntaxError as error:
        return _shutdown.show_ending(error.with_traceback(None))
    session = Session(options, magic=False, recording=script.recording(options, views))
    delivery = Delivery(session, options, outputs, around=script.shadowing.undone)
    with delivery.recording():
        ending = script.run()
        status = _shutdown.show_ending(ending)
        _shutdown.run_what_remains()
    if isinstance(ending, KeyboardInterrupt):
        _shutdown.die_of_interrupt()
    return status or int(not delivery.succeeded)
