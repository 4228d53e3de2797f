"""One run of a slow cell names its line and its cause, and gives the right advice or none."""

from itertools import cycle, product

import pytest

from findings.slow_cells import ADVISED, ENVIRONMENT, HIDDEN, NEAR_MISSES, PRELUDE
from support.client import Client

CASES = ADVISED | NEAR_MISSES | HIDDEN
MAGICS = ["%%line_profile", "%%profile"]
# Only advice depends on what each view counts, so the other cases take turns.
RUNS = [*product(ADVISED | NEAR_MISSES, MAGICS), *zip(HIDDEN, cycle(MAGICS))]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Client(cwd=tmp_path_factory.mktemp("slow"), env=ENVIRONMENT) as kernel:
        kernel.run(PRELUDE)
        yield kernel


@pytest.mark.parametrize(("name", "magic"), RUNS)
def test_the_first_finding(shared, name, magic):
    case = CASES[name]
    shared.run(case.earlier)
    shared.run(f"{magic}\n{case.cell}")
    findings, report = shared.evaluate("[nbprof.last().findings, str(nbprof.last())]")
    assert findings[0]["text"] in report.split("\n")[0]
    of_cause = [each for each in findings if each["cause"] == case.cause]
    first = (of_cause if case.may_come_later and of_cause else findings)[0]
    assert (first["cause"], first["source"]) == (case.cause, case.culprit), report
    if case.advice is None or (case.needs_hits and magic == "%%profile"):
        assert first["advice"] is None, report
    else:
        assert case.advice in (first["advice"] or ""), report


def test_the_opening_speaks_the_users_language(shared):
    case = ADVISED["strftime"]
    defined = shared.run(case.earlier).reply["execution_count"]
    reports = shared.run(f"%%profile\n%%line_profile\n{case.cell}").displays
    [opening] = {report["text/plain"].split("\n\n")[0] for report in reports}
    assert len(reports) == 2
    assert f"computing in `.dt.strftime`, on In[{defined}], line 6, `return frame.assign(" in opening
    assert "reached through line 3 of this cell." in opening
