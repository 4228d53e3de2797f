"""The HTML as a document: well formed, safe, small, and legible without its style and script."""

import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from nbprof._core.report import render
from nbprof._results import _highlight, _report
from report import samples
from report.samples import MS, event, function, lines, operation, profile

HOSTILE = "</pre></td><script>alert(1)</script><img src=x onerror='a'>\"&lt;"


class Document(HTMLParser):
    """Checks that tags nest. `rows` has the text of each table row that is not hidden, cell by cell."""

    def __init__(self, html):
        super().__init__()
        self.open, self.tags, self.attributes, self.rows, self.text = [], [], set(), [], ""
        self.feed(html)
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()
        if tag not in ("meta", "link"):
            self.open.append(tag)
        if tag == "tr":
            self.row = []
            if "hidden" not in dict(attributes):
                self.rows.append(self.row)
        if tag in ("td", "th"):
            self.row.append("")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if not {"script", "style"} & set(self.open):
            self.text += data
        if {"td", "th"} & set(self.open):
            self.row[-1] += data.replace("\xa0", " ")


def bundle(recorded, view=None, **style):
    return _report.bundle(recorded._data, view, _report.Style(**style))


def everywhere(name):
    """A profile with `name` in each place that takes the user's text."""
    layer = {"name": name, "path": name, "calls": 1, "host_ns": MS}
    return profile(
        100,
        notes=[name],
        lines=lines((name, 1, 90, 90, 5), file=name),
        functions=[function(name, 1, 45, 90, file=name), function(name + "2", 1, 45)],
        call_paths=[samples.call(None, 0, 1, 45, 90), samples.call(0, 1, 1, 45, 45, line=1)],
        device_ops=[operation(name, 1, 1, 5, name)],
        devices=[{"name": name, "back_end": name, "busy_ns": MS}],
        dispatches=[{"name": name, "fallback_calls": 1, "fallback_ns": MS, "reasons": name}],
        layers=[layer],
        layer_ops=[{"layer": 0, "name": name, "stack": name, "kernels": name, "calls": 1, "host_ns": MS}],
        events=[event(name, "call", name, 0, 50)],
    )


def test_users_text_stays_text():
    hostile, harmless = (Document(bundle(everywhere(name))["text/html"]) for name in (HOSTILE, "x"))
    assert [tag for tag in hostile.tags if tag != "span"] == [tag for tag in harmless.tags if tag != "span"]
    assert hostile.attributes == harmless.attributes
    assert hostile.rows[1][-1] == HOSTILE


def test_page_stands_alone():
    page = _report.page(everywhere("x")._data, None, _report.Style())
    assert page.startswith("<!DOCTYPE html>") and "charset='utf-8'" in page
    assert not {"src", "id"} & Document(page).attributes
    assert not re.search(r"https?:|url\(|@import|href='(?!data:)", page)


def test_figures_and_bars_are_in_the_text_of_the_table():
    rows = Document(bundle(samples.stacked(), "lines")["text/html"]).rows
    assert rows[0] == ["Line", "Hits", "Per hit", "Total", "Self", "Share", "", "Source"]
    assert rows[3][-1] == "    return 'big' if row.size > 10 else 'small'"
    assert rows[6][:-1] == ["6", "1", "", "750 ms", "600 ms", "60%", "████████"]
    assert len(rows) == 8


def test_source_is_highlighted_across_lines():
    html = bundle(profile(1, lines=lines("%%line_profile", 'é = """', "if", '"""', "if é: pass")))["text/html"]
    assert "<span class='s'>if</span>" in html and "<span class='k'>if</span> é: <span class='k'>pass</span>" in html


def test_only_what_is_shown_is_highlighted():
    read = []

    def highlight(source):
        read.extend(source.splitlines())
        return _highlight.spans(source)

    render(samples.long_cell(10_000, hot_line=5000)._data, "html", highlight=highlight)
    assert "value_5000 = compute(5000, 'text')" in read and len(read) < 200
    read.clear()
    render(profile(1, lines=lines("%%line_profile", ""))._data, "html", highlight=highlight)
    assert read == []


def test_interrupt_while_highlighting_is_passed_on():
    def interrupt(source):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render(samples.stacked()._data, "html", highlight=interrupt)


def test_recursive_callee_is_counted_once_on_its_line():
    recorded = profile(
        10,
        lines=lines(("def f(n): return n and f(n - 1)", 3, 10)),
        functions=[function("f", 3, 10)],
        call_paths=[samples.call(None, 0, 1, 2, 10), samples.call(0, 0, 1, 3, 8, 1), samples.call(1, 0, 1, 5, 5, 1)],
    )
    rows = Document(bundle(recorded, "lines")["text/html"].replace("<tr hidden", "<tr")).rows
    assert [cell.strip() for cell in rows[2] if cell] == ["2", "8.00 ms", "↳ called f  line 1"]


def size(parts):
    return sum(len(part.encode()) for part in parts.values())


@pytest.mark.parametrize(
    "make", [lambda: samples.many_functions(5000), lambda: samples.long_cell(5000, 9), lambda: samples.model(48, True)]
)
def test_usual_report_is_small(make):
    assert size(bundle(make())) < 50_000


@pytest.mark.parametrize(
    ("make", "view"),
    [
        (lambda: samples.many_functions(5000, "{}" + "<&>" * 300), None),
        (lambda: samples.long_cell(20_000, 9), None),
        (lambda: samples.model(2000, True), "layers"),
        (lambda: profile(1, notes=[f"{at} {'x' * 999}" for at in range(2000)]), None),
    ],
)
def test_no_report_is_huge_and_each_says_what_it_lacks(make, view):
    parts = bundle(make(), view, limit=10**6)
    assert size(parts) < 500_000
    assert all("left out to keep this report small" in part for part in parts.values())


def test_busy_timeline_is_drawn_as_crowds():
    events = [event("tick", "call", "MainThread", at / 100, 0.005) for at in range(50_000)]
    html = bundle(profile(500, events=events))["text/html"]
    assert "50,000 short calls" in html and len(html) < 50_000


def test_reports_import_nothing_heavy_until_it_is_needed():
    code = (
        "import sys, nbprof._results._report, nbprof._results._diff; print({'IPython', 'pygments'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
