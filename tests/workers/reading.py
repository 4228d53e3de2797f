"""Reads what a profile says of workers."""

SECOND = 1e9


def in_workers(profile, text):
    """The seconds that workers spent on the lines that hold `text`."""
    rows = [row for row in profile.lines + profile.inner_lines if text in row.source]
    return sum(row.worker_ns or 0 for row in rows) / SECOND


def finding(profile, cause="workers"):
    found = [each for each in profile.findings if each.cause == cause]
    assert found, str(profile)
    return found[0]


def causes(profile):
    return [each.cause for each in profile.findings]
