"""Runs a script or a module as __main__, with all that the python command would give it."""

import builtins
import importlib.util
import os
import sys
import types

from nbprof._cli import _script
from nbprof._cli._shadowing import Shadowing
from nbprof._options import ProfileOptions
from nbprof._recording._recording import Recording
from nbprof._sources import _sources

_OUR_FILES = (os.path.dirname(__file__) + os.sep, "<nbprof run>")

# Once out of sys.modules, the module that started nbprof would have nothing to keep it alive.
_replaced_mains: list[types.ModuleType] = []


def _set_arguments(program: list[str], is_module: bool) -> None:
    """Also in sys.orig_argv, from which a program may start itself again."""
    interpreter = sys.orig_argv[: -len(sys.argv)] or [sys.executable]
    if interpreter[-1] == "-m":
        interpreter.pop()
    sys.orig_argv = [*interpreter, *["-m"] * is_module, *program]
    sys.argv = ["-m" if is_module else program[0], *program[1:]]


def _replace_main() -> None:
    main = types.ModuleType("__main__")
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    vars(main)["__builtins__"] = builtins
    _replaced_mains.append(sys.modules["__main__"])
    sys.modules["__main__"] = main


def _import(package: str) -> None:
    """From code of its own, which gives the import a row in the function view."""
    code = compile(f"__import__({package!r})", "<nbprof run>", "exec")
    exec(code.replace(co_qualname=f"<import {package}>"), {})


def _without_our_frames(error: BaseException) -> BaseException:
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code.co_filename.startswith(_OUR_FILES):
        traceback = traceback.tb_next
    return error.with_traceback(traceback)


class ScriptRun:
    """The constructor finds the program. It raises SyntaxError for one that does not parse."""

    def __init__(self, program: list[str], is_module: bool) -> None:
        self.shadowing = Shadowing()
        self._is_module = is_module
        self._notes: list[str] = []
        _set_arguments(program, is_module)
        _replace_main()
        if not is_module:
            self._script = _script.from_path(program[0], self.shadowing)
            return
        if not sys.flags.safe_path:
            self.shadowing.put_first(os.getcwd())
        foreseen = _script.foresee_module(program[0])
        self._script = foreseen or _script.from_module(program[0])
        if not foreseen:
            self._notes.append(f"The packages above {program[0]} had to be imported to find it, which was not timed.")

    def recording(self, options: ProfileOptions, views: set[str]) -> Recording:
        code, text = self._script.code, self._script.source
        if text is None and (source := _sources.of_code(code, {"__file__": code.co_filename})):
            text = source.python
        self._recording = recording = Recording(options, views, vars(sys.modules["__main__"]), text or "", waits=True)
        recording.add_source(code.co_filename, text or "")
        recording.add_code(code)
        if text is None and "lines" in views:
            recording.note(f"The program's lines were not traced: {code.co_filename} is missing, or has changed.")
        if text and "lines" in views:
            for finalizer in (each for each in _sources.nested_codes(code) if each.co_name == "__del__"):
                recording.may_run_unseen(finalizer)
                recording.note("A __del__ that runs as Python exits is not counted.")
        for note in self._notes:
            recording.note(note)
        return recording

    def run(self) -> BaseException | None:
        """Returns the exception that ended the program."""
        try:
            script = self._after_its_packages() if self._is_module else self._script
            namespace = vars(sys.modules["__main__"])
            namespace.update(script.attributes)
            exec(script.code, namespace)
        except BaseException as error:
            return _without_our_frames(error)
        return None

    def _after_its_packages(self) -> _script.Script:
        script, spec = self._script, self._script.attributes["__spec__"]
        if spec.parent:
            _import(spec.parent)
            if getattr(importlib.util.find_spec(spec.name), "origin", None) != spec.origin:
                script = _script.from_module(spec.name)
                self._recording.note(f"{spec.parent} changed its path, so {spec.name} was not traced by line.")
        sys.argv[0] = script.attributes["__file__"]
        return script
