"""Bytecode that the planner does not know gives no count, rather than one that may be wrong."""

import dis
import importlib.util
import sys

import pytest

from nbprof import ProfileOptions
from nbprof._recording._recording import Recording
from nbprof._sources._sources import nested_codes

TEXT = """def odd(numbers):
    for n in numbers:
        if n is None:
            pass
        sum(range(1000))
def plain():
    return 1
odd(range(3))
plain()
"""


def record(text, code, runs=True):
    recording = Recording(ProfileOptions(device="none"), {"lines"})
    recording.add_source(code.co_filename, text)
    recording.add_code(code)
    recording.start()
    try:
        if runs:
            exec(code, {})
    finally:
        data = recording.stop()
    return data


@pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 has no valid opcode that its compiler does not emit")
def test_an_unknown_opcode_takes_the_counts_of_its_function_alone():
    module = compile(TEXT, "<program>", "exec")
    odd = module.co_consts[0]
    [never_run] = [each.offset for each in dis.get_instructions(odd) if each.positions.lineno == 4]
    changed = bytearray(odd.co_code)
    changed[never_run] = dis.opmap["INTERPRETER_EXIT"]
    data = record(TEXT, module.replace(co_consts=(odd.replace(co_code=bytes(changed)), *module.co_consts[1:])))
    rows = data.rows("lines")
    assert [row["hits"] for row in rows] == [1, None, None, None, None, 1, 1, 1, 1]
    assert rows[4]["self_ns"] > 0
    assert ["does not know" in note for note in data.notes()] == [True]


@pytest.mark.parametrize("module", ["argparse", "asyncio.base_events", "dataclasses", "typing", "_pydecimal"])
def test_the_opcodes_of_the_standard_library_are_known(module):
    loader = importlib.util.find_spec(module).loader
    text = loader.get_source(module)
    code = compile(text, "<program>", "exec")
    assert len(list(nested_codes(code))) > 20
    assert [note for note in record(text, code, runs=False).notes() if "does not know" in note] == []
