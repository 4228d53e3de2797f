"""The real IPython console, on a terminal."""

import os
import sys

import pexpect
import pytest

ALT_ENTER = "\x1b\r"  # runs the cell, whether or not it looks complete


@pytest.fixture
def console(tmp_path):
    child = pexpect.spawn(
        sys.executable,
        ["-m", "IPython", "--no-banner", "--no-autoindent", "--colors=nocolor", "--ext=nbprof"],
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"},
        dimensions=(50, 100),
        encoding="utf-8",
        timeout=60,
    )
    child.expect(r"In \[.*?1")
    yield child
    child.close(force=True)


def paste(console, cell):
    console.send(f"\x1b[200~{cell}\x1b[201~{ALT_ENTER}")


def test_prints_reports_and_result_come_in_order(console):
    paste(
        console,
        "%%profile\n%%line_profile\ndef square(n):\n    return n * n\nprint('A' + 'B')\nsum(map(square, range(7)))",
    )
    console.expect_exact("AB\r\n")
    console.expect(r"\n +7 [^\n]*square")
    console.expect(r"\n +4 +7 [^\n]*return n \* n")
    console.expect(r"Out\[.*?91")


def test_await_and_an_interrupt(console):
    paste(console, "%%line_profile\nimport asyncio, time\nawait asyncio.sleep(0.01)\nprint('A' + 'B'); time.sleep(60)")
    console.expect_exact("AB\r\n")
    console.sendintr()
    console.expect(r"\n +3 +1 [^\n]*await asyncio")
    console.expect("KeyboardInterrupt|CancelledError")
    console.expect(r"In \[.*?2")
    paste(console, "%profile 6 * 7")
    console.expect_exact("<cell>")
    console.expect(r"Out\[.*?42")


def test_the_time_of_a_slow_result_follows_it_once(console):
    paste(
        console,
        "%%profile\n%%line_profile\nimport time\ntype('', (), {'__repr__': lambda _: time.sleep(0.2) or 'A' + 'B'})()",
    )
    console.expect(r"Out\[.*?AB")
    console.expect(r"Showing the result took a further [\d.]+ m?s, for [\d.]+ m?s in all\.")
    console.expect(r"In \[.*?2")
    assert "further" not in console.before
