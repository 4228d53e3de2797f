"""Finds the code of a script or a module as the python command would, and what its __main__ starts with."""

import importlib.machinery
import importlib.util
import marshal
import os
import pkgutil
import sys
import tokenize  # noqa: F401 (decode_source would import it once the program's own token.py comes first)
import types
from typing import Any, NamedTuple

from nbprof._cli._shadowing import Shadowing

_PYC_HEADER_BYTES = 16


def _attributes(file: str | None, loader: object, cached: str | None = None) -> dict[str, Any]:
    return {"__file__": file, "__loader__": loader} | ({"__cached__": cached} if sys.version_info < (3, 15) else {})


class Script(NamedTuple):
    source: str | None
    """None for a program that comes only as bytecode."""
    code: types.CodeType
    attributes: dict[str, Any]
    """Those of its __main__."""


def _from_spec(spec: Any) -> Script:
    try:
        code = spec.loader.get_code(spec.name) if hasattr(spec.loader, "get_code") else None
    except ImportError as error:
        raise ValueError(f"cannot load the module {spec.name}: {error}") from None
    if code is None:
        raise ValueError(f"the module {spec.name} has no Python code to run")
    attributes = _attributes(spec.origin, spec.loader, spec.cached)
    return Script(spec.loader.get_source(spec.name), code, attributes | {"__package__": spec.parent, "__spec__": spec})


def from_module(name: str) -> Script:
    """Imports the packages above the module, which may raise anything."""
    try:
        spec = importlib.util.find_spec(name)
        if spec and spec.submodule_search_locations is not None:
            return from_module(f"{name}.__main__")
    except ImportError as error:
        raise ValueError(f"cannot find the module {name}: {error}") from None
    if spec is None:
        raise ValueError(f"there is no module named {name}")
    return _from_spec(spec)


def foresee_module(name: str) -> Script | None:
    """Like `from_module`, but it runs nothing. So it misses a module that only its package's code makes findable."""
    first, *rest = name.split(".")
    spec = importlib.util.find_spec(first) if first else None
    while spec and spec.submodule_search_locations is not None and not spec.name.endswith(".__main__"):
        inner = f"{spec.name}.{rest.pop(0) if rest else '__main__'}"
        finders = filter(None, map(pkgutil.get_importer, spec.submodule_search_locations))
        spec = next(filter(None, (finder.find_spec(inner) for finder in finders)), None)
    return _from_spec(spec) if spec and not rest else None


def _from_bytecode(path: str, file: str, content: bytes) -> Script:
    if not content.startswith(importlib.util.MAGIC_NUMBER):
        raise ValueError(f"cannot run {path}: it was not compiled by this version of Python")
    try:
        code = marshal.loads(content[_PYC_HEADER_BYTES:])
    except (EOFError, TypeError, ValueError):
        code = None
    if not isinstance(code, types.CodeType):
        raise ValueError(f"cannot run {path}: its bytecode is damaged")
    loader = importlib.machinery.SourcelessFileLoader("__main__", file)
    return Script(None, code, _attributes(file, loader))


def _from_source(file: str, content: bytes, loader: object) -> Script:
    code = compile(content, file, "exec", dont_inherit=True)
    try:
        source = importlib.util.decode_source(content)
    except UnicodeDecodeError as error:  # in a comment, where compile() overlooks it and the python command does not
        raise SyntaxError(f"{file} is not in its encoding: {error}") from None
    return Script(source, code, _attributes(file, loader))


def from_path(path: str, shadowing: Shadowing) -> Script:
    """A script, its bytecode, a folder, a zip archive, or "-" for standard input."""
    # Python does not tidy the path, so a traceback may show /work/./job.py.
    file = os.getcwd() if path in ("", ".") else os.path.join(os.getcwd(), path)
    if path != "-" and (importer := pkgutil.get_importer(file)):
        shadowing.put_first(file)
        if (spec := importer.find_spec("__main__")) is None:
            raise ValueError(f"{path} holds no __main__.py")
        return _from_spec(spec)
    if not sys.flags.safe_path:
        shadowing.put_first("" if path == "-" else os.path.dirname(os.path.realpath(file)))
    if path == "-":
        return _from_source("<stdin>", sys.stdin.buffer.read(), importlib.machinery.BuiltinImporter)
    with open(path, "rb") as stream:
        content = stream.read()
    if path.endswith(".pyc") or content.startswith(importlib.util.MAGIC_NUMBER):
        return _from_bytecode(path, file, content)
    return _from_source(file, content, importlib.machinery.SourceFileLoader("__main__", file))
