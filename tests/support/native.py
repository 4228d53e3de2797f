"""Reads the native frames of a profile."""

from collections import Counter

NATIVE = "%%profile -q --native"


def stacks(profile):
    """The self time of each call path, by the names on it joined with ";"."""
    functions, names, times = profile._data.rows("functions"), [], Counter()
    for path in profile._data.rows("call_paths"):
        above = "" if path["parent"] is None else names[path["parent"]] + ";"
        names.append(above + functions[path["function"]]["name"])
        times[names[-1]] += path["self_ns"]
    return times


def hottest_stack(profile):
    return stacks(profile).most_common(1)[0][0]


def cpu_by_name(profile):
    """The processor time of the native rows."""
    times = Counter()
    for row in profile.functions:
        if row.file and row.line is None:
            times[row.name] += row.cpu_ns
    return times
