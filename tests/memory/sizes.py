"""For comparing a row's memory with an answer in megabytes."""

import pytest

MB = 1_000_000


def about(*megabytes):
    return pytest.approx([size * MB for size in megabytes], rel=0.03, abs=0.3 * MB)


def sizes(row):
    return [row.peak_bytes, row.allocated_bytes, row.retained_bytes]
