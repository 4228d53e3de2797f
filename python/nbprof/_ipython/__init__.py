"""The magics: how a profile joins IPython's running of a cell."""
