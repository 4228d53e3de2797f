"""Whose memory it is: lines, inner lines, functions, the whole run, and the findings."""

import pytest

import nbprof
from memory.sizes import MB, about, sizes
from support.shell import function, line

STEP = """
cache = []
def step():
    scratch = bytes(20_000_000)
    cache.append(bytes(1_000_000))
"""


def memory_findings(profile):
    return {found.cause: found.source.strip() for found in profile.findings if found.ns is None}


def test_without_the_flag_there_is_none(shell):
    profile = shell.profile("%%line_profile\n%%profile", "x = bytes(10**7)")
    assert profile.memory is None and profile.to_dict()["memory"] is None
    assert {size for row in profile.lines + profile.functions for size in sizes(row)} == {None}
    assert "emory" not in str(profile)


@pytest.mark.parametrize("flags", ["", "--sample"])
def test_a_leak_among_temporaries(shell, flags):
    profile = shell.profile(f"%%line_profile --memory {flags}\n%%profile", STEP + "for _ in range(10):\n    step()")
    assert sizes(line(profile, "scratch =")) == about(20, 200, 0)
    assert sizes(line(profile, "cache.append")) == about(10, 10, 10)
    assert sizes(line(profile, "    step()")) == about(30, 210, 10)
    assert sizes(function(profile, "step")) == about(30, 210, 10)
    for rows in (profile.lines, profile.functions):
        assert [sum(row.at_peak_bytes or 0 for row in rows), profile.memory.peak_bytes] == about(30, 30)
    assert memory_findings(profile) == {
        "memory_peak": "scratch = bytes(20_000_000)",
        "memory_growth": "cache.append(bytes(1_000_000))",
    }
    assert [(found.cause, round(found.share, 1)) for found in profile.findings[-2:]] == [
        ("memory_peak", 0.7),
        ("memory_growth", 1),
    ]


@pytest.mark.parametrize("magic", ["line_profile", "profile"])
def test_lines_of_an_earlier_cell(shell, magic):
    shell.run(STEP)
    profile = shell.profile(f"%%{magic} --memory", "for _ in range(5):\n    step()")
    inner = {row.source.strip(): row for row in profile.inner_lines}
    assert sizes(inner["scratch = bytes(20_000_000)"]) == about(20, 100, 0)
    assert memory_findings(profile)["memory_growth"] == "cache.append(bytes(1_000_000))"
    assert profile.findings[-1].cell == inner["scratch = bytes(20_000_000)"].cell is not None
    assert "scratch = bytes" in str(profile).partition("Memory peaked")[2].partition("\n\n")[2]


@pytest.mark.parametrize("body, peak", [("first(); second()", 8), ("kept = first(), second()", 13)])
def test_a_callers_peak_is_neither_the_sum_nor_the_greatest_of_its_callees(shell, body, peak):
    shell.run(f"def first(): return bytes(5_000_000)\ndef second(): return bytes(8_000_000)\ndef both(): {body}")
    profile = shell.profile("%%profile --memory\n%%line_profile", "both()")
    assert [function(profile, "both").peak_bytes, line(profile, "both()").peak_bytes] == about(peak, peak)


def test_recursion_counts_a_block_once(shell):
    cell = "def down(n):\n    return (bytes(10**6), down(n - 1)) if n else None\nx = down(10)"
    profile = shell.profile("%%profile --memory\n%%line_profile", cell)
    assert sizes(function(profile, "down")) + sizes(line(profile, "return")) == about(*[10] * 6)


def test_what_was_held_at_the_peak_may_be_gone_by_the_end(shell):
    cell = "a = bytes(10**7)\nb = bytes(2 * 10**7)\ndel a, b\nc = bytes(15 * 10**6)"
    profile = shell.profile("%%line_profile --memory", cell)
    assert [row.at_peak_bytes for row in profile.lines[1:]] == about(10, 20, 0, 0)
    assert [profile.memory.peak_bytes, profile.memory.retained_bytes] == about(30, 15)


@pytest.mark.parametrize("flags", ["", "--sample"])
@pytest.mark.parametrize(
    "cell",
    [
        "x = [bytes(10**5) for _ in range(100)]",
        "for _ in range(10):\n    y = bytes(10**5)\n    x = [bytes(10**5) for _ in range(50)]",
        "x = []\nfor _ in range(10):\n    x.append(bytes(10**6))\ndel x",
    ],
    ids=["built once", "replaced", "released"],
)
def test_these_are_no_growth(shell, cell, flags):
    assert memory_findings(shell.profile(f"%%line_profile --memory {flags}", cell)).keys() == {"memory_peak"}


def test_a_profile_inside_another_leaves_it_the_memory(shell):
    cell = "with nbprof.profile(memory=True, quiet=True) as inner:\n    x = bytes(10**7)"
    shell.run(f"%%line_profile --memory\n{cell}")
    assert [line(nbprof.last(), "x = ").retained_bytes] == about(10)
    assert shell.value("inner.memory") is None
    assert "No memory was recorded, because another memory profile was running." in shell.value("inner.notes")


def test_a_snapshot_leaves_the_result_as_it_was():
    from nbprof._recording._recording import Recording

    recording = Recording(nbprof.ProfileOptions(memory=True), {"functions"})
    recording.start()
    kept = [bytes(10 * MB)]
    early = recording.snapshot().figures()
    kept.append(bytes(5 * MB))
    assert [early["peak_bytes"], recording.stop().figures()["retained_bytes"]] == about(10, 15)
