"""The magics: how a profile joins IPython's running of a cell.

A cell magic is a plain function, so a body that it ran itself would lose top-level `await`, and more. Instead, IPython
runs the cell as it runs any other, and `_hooks` follows it:

1. `_translation` turns our magics into comments.
2. `_cell_run` sees each statement compiled, and knows when the cell begins and ends.
3. `_profiled_cell` turns the magics' options into a recording, and shows its reports.

`_translation`, `_profiled_cell` and `_direct_call` need `nbprof._core`, so they are imported when first used.
"""
