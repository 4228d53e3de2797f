"""The kernel skips IPython's transforms for plain Python. The result must be IPython's all the same."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from IPython.core.inputtransformer2 import TransformerManager

from nbprof.kernel._syntax import Transformers

PIECES = [
    *" \t\n\n\n\r\f\x1c\xa0\u2028x=#,;/?!%:\\",
    "x = 1",
    "if x:\n    ",
    ">>> ",
    "... ",
    "...: ",
    "In [1]: ",
    "'''",
]


def outcome(manager, cell):
    try:
        return manager.transform_cell(cell)
    except Exception as error:
        return error


@pytest.mark.filterwarnings("ignore:`make_tokens_by_line`")
@settings(max_examples=1500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_the_text_is_what_ipython_makes_of_it(cell):
    expected = outcome(TransformerManager(), cell)
    if isinstance(expected, str):  # otherwise the compiler rejects what its tokenizer did
        assert outcome(Transformers(), cell) == expected


def test_what_another_transformer_adds_is_transformed_too():
    manager = Transformers()
    manager.cleanup_transforms.insert(0, lambda lines: ["%%time\n", *lines])
    assert manager.transform_cell("x = 1") == "get_ipython().run_cell_magic('time', '', 'x = 1\\n')\n"
