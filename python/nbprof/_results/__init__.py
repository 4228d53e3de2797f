"""A finished profile, and what is made from it: rows, reports, files and diffs."""
