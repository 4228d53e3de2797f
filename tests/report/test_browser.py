"""The HTML in Chromium: as a page of its own, and in JupyterLab with our kernel."""

import nbformat
import pytest
from nbconvert import HTMLExporter
from selenium.webdriver import ActionChains, Keys

from report import samples
from support.browser import Lab, wait_until

STACKED_CELL = """\
%%profile
%%line_profile
import time
def nap():
    time.sleep(0.2)
def tick():
    pass
def ticks():
    for _ in range(500):
        tick()
    time.sleep(0.1)
nap()
ticks()"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture
def browse(lab, tmp_path):
    """Opens HTML as a file, and returns its reports."""

    def open_page(html):
        (tmp_path / "page.html").write_text(html, "utf-8")
        lab.driver.get("about:blank")
        errors(lab)
        lab.driver.get((tmp_path / "page.html").as_uri())
        return every(lab.driver, ".nbprof")

    return open_page


def errors(lab):
    """Those in the browser's console since the last call. JupyterLab's own probe for language servers is none."""
    severe = [entry["message"] for entry in lab.driver.get_log("browser") if entry["level"] == "SEVERE"]
    return [message for message in severe if "/lsp/status" not in message]


def every(parent, selector):
    return parent.find_elements("css selector", selector)


def button(parent, selector, text):
    return next(each for each in every(parent, f"{selector} button") if each.get_attribute("textContent") == text)


def labels(report):
    return [each.text.split("  ")[0] for each in every(report, "table.sorts pre") if each.is_displayed()]


def fragment(profile):
    return "<meta charset='utf-8'>" + profile._repr_mimebundle_()["text/html"]


def press(lab, *keys):
    ActionChains(lab.driver).send_keys(*keys).perform()
    return lab.driver.switch_to.active_element


def fills_its_chart(span):
    return span.size["width"] >= span.find_element("xpath", "..").size["width"] - 2


def test_stacked_cell_in_jupyterlab(lab):
    lab.open_notebook([STACKED_CELL])
    errors(lab)
    output = lab.run_cell(0)
    wait_until(lambda: len(every(output, ".nbprof")) == 2 and every(output, ".flame button"), "both reports")
    [report] = [each for each in every(output, ".nbprof") if every(each, ".flame")]

    button(report, "th", "Calls").click()
    assert labels(report)[0] == "tick"
    button(report, "th", "Function").send_keys(Keys.ENTER)
    assert labels(report)[:4] == ["<cell>", "nap", "tick", "ticks"]

    ticks = button(report, ".flame", "ticks")
    assert not fills_its_chart(ticks)
    ticks.click()
    assert fills_its_chart(ticks) and not button(report, ".flame", "nap").is_displayed()
    ticks.send_keys(Keys.ESCAPE)
    assert not fills_its_chart(ticks)
    assert press(lab, Keys.ARROW_UP).text == "<cell>"
    assert errors(lab) == []


def test_two_reports_do_not_disturb_each_other(lab, browse):
    first, second = browse(fragment(samples.stacked()) * 2)
    before = labels(second)
    button(first, "th", "Total").click()
    button(first, ".flame", "label").click()
    assert labels(first)[:3] == ["<cell>", "label", "DataFrame.apply"] and labels(second) == before
    assert not fills_its_chart(button(second, ".flame", "label"))
    assert errors(lab) == []


def test_a_deep_sliver_does_not_make_the_flame_graph_tall(browse):
    functions = [samples.function("<cell>", 1, 990, 1000), samples.function("descend", 30, 10, 10)]
    paths = [samples.call(None, 0, 1, 990, 1000), *(samples.call(at, 1, 1, 10 * (at == 29), 10) for at in range(30))]
    [report] = browse(fragment(samples.profile(1000, functions=functions, call_paths=paths)))
    [plot] = every(report, ".flame .plot")
    assert plot.size["height"] == 2 * 20
    button(report, ".flame", "descend").click()
    assert plot.size["height"] == 31 * 20


def test_sorting_reaches_into_the_fold(browse):
    functions = [samples.function(f"slow_{at}", 1, 100 - at) for at in range(40)] + [samples.function("busy", 999, 0.1)]
    [report] = browse(fragment(samples.profile(4000, functions=functions)))
    assert "busy" not in labels(report)
    button(report, "th", "Calls").click()
    assert labels(report)[0] == "busy" and labels(report)[10:] == ["... 31 more functions"]


def test_everything_works_by_keyboard(lab, browse):
    [report] = browse(fragment(samples.stacked()))
    assert "called read_csv" not in report.text
    assert press(lab, Keys.TAB, Keys.ENTER).get_attribute("aria-expanded") == "true"
    assert "called read_csv" in report.text
    assert press(lab, *[Keys.TAB] * 3, Keys.SPACE).text == "Calls"
    assert press(lab, *[Keys.TAB] * 5).text == "<cell>"
    assert press(lab, Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ARROW_RIGHT).text == "label"
    assert fills_its_chart(press(lab, Keys.ENTER))
    assert errors(lab) == []


def test_layers_open_and_close(browse):
    [report] = browse(fragment(samples.model(12, on_device=True)))
    assert "sgemm" not in report.text
    every(report, "tr.hot")[0].click()
    assert "kernel sgemm_128x64" in report.text
    every(report, "td button")[0].click()
    assert "12 × Block" not in report.text and "sgemm" not in report.text


def test_timeline_has_a_track_for_the_host_and_the_device(browse):
    [report] = browse(fragment(samples.on_a_device()))
    assert [each.text for each in every(report, ".plot small")] == ["Host: MainThread", "Device: Test GPU, queue 1"]
    button(report, ".timeline", "upload").click()
    assert [each.text for each in every(report, ".axis span")] == ["1 ms", "3 ms", "5 ms", "7 ms", "9 ms"]


def test_colours_follow_the_page(lab, browse):
    lightness = """const paint = document.createElement('canvas').getContext('2d');
        paint.fillStyle = getComputedStyle(arguments[0].querySelector('.k')).color;
        paint.fillRect(0, 0, 1, 1);
        return paint.getImageData(0, 0, 1, 1).data.slice(0, 3).reduce((sum, part) => sum + part) / 3"""
    html = fragment(samples.stacked())
    on_white, on_black = browse(f"<div style='color: black'>{html}</div><div style='color: white'>{html}</div>")
    assert lab.script(lightness, on_white) < 128 < lab.script(lightness, on_black)


def test_report_works_in_nbconverts_html(browse):
    output = nbformat.v4.new_output("display_data", data=samples.stacked()._repr_mimebundle_())
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("", outputs=[output])])
    html, _ = HTMLExporter().from_notebook_node(notebook)
    [report] = browse(html.replace("https://", "data:,"))  # nbconvert's own scripts come from the internet
    button(report, "th", "Total").click()
    assert labels(report)[0] == "<cell>" and button(report, ".flame", "label").is_displayed()


def test_a_long_line_and_a_slow_result_in_jupyterlab(lab):
    slow = "import time\nclass Slow:\n    def __repr__(self):\n        return time.sleep(0.2) or 'shown'"
    lab.open_notebook([slow, f"%%line_profile\nwords = '{'word ' * 150}the end'\nSlow()"])
    lab.run_cell(0)
    output = lab.run_cell(1)
    wait_until(lambda: every(output, ".is-output"), "the updated report")
    [report] = every(output, ".nbprof")
    assert "the end" in report.text and output.text.endswith("shown")
    assert lab.script("return arguments[0].scrollWidth <= arguments[0].clientWidth", every(report, ".sheet")[0])
