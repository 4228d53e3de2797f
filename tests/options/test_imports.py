"""No file of the package imports itself by way of others, even for type checkers or inside a function."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "python" / "nbprof"


def imports_in(path, name, modules):
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else None
            origin = ".".join(filter(None, [base, node.module]))
            # `from package import module` needs the module, and nothing that the package's own file defines.
            yield from (module if (module := f"{origin}.{alias.name}") in modules else origin for alias in node.names)


def check_for_cycles(package):
    files = [path for path in package.rglob("*.py*") if path.suffix in (".py", ".pyi")]
    modules = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in files
    }
    assert modules
    graphlib.TopologicalSorter({name: set(imports_in(path, name, modules)) for name, path in modules.items()}).prepare()


def test_the_package_has_no_import_cycle():
    check_for_cycles(PACKAGE)


def test_a_hidden_cycle_is_found(tmp_path):
    (tmp_path / "a.py").write_text("def f():\n    from . import b")
    (tmp_path / "b.py").write_text(f"if TYPE_CHECKING:\n    from {tmp_path.name}.a import f")
    with pytest.raises(graphlib.CycleError):
        check_for_cycles(tmp_path)
