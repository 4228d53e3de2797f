"""Finds the source text and the code objects that a recording traces."""
