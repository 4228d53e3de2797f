"""What a release promises to keep. Adding a name here is a decision."""

from pathlib import Path

import nbprof

SAMPLE = Path(__file__).parents[1] / "files" / "format_1.nbprof"
TABLES = {"lines", "functions", "layers", "device_ops", "dispatches", "steps"}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_the_package():
    functions = {"profile", "line_profile", "step", "last", "history", "cells", "load", "merge", "diff"}
    for_ipython = {"load_ipython_extension", "unload_ipython_extension"}
    assert public(nbprof) == {"Profile", "ProfileOptions", "Diff", "options"} | functions | for_ipython
    assert all(hasattr(nbprof, name) for name in nbprof.__all__)


def test_the_results():
    profile = nbprof.load(SAMPLE)
    methods = {"save", "export", "to_dict", "to_pandas"}
    figures = {"wall_ns", "overhead_ns", "output_ns", "rank", "memory"}
    assert public(profile) == {"findings", "notes", "per_rank", "inner_lines", "workers"} | figures | TABLES | methods
    assert public(profile.findings[0]) == {"cause", "file", "cell", "line", "source", "ns", "share", "text", "advice"}
    peaks = {"before_peak_bytes", "after_peak_bytes", "peak_bytes_verdict"}
    assert public(nbprof.diff(profile, profile)) == {"before_ns", "after_ns", "verdict", "inner_lines"} | peaks | TABLES
