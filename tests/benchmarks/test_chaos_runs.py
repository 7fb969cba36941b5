from copy import deepcopy

import pytest

from benchmarks.chaos_runs import chaos

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def evidence(request, new_store):
    cluster = request.getfixturevalue("postgres") if request.config.option.store == "postgres" else None
    return chaos(cluster, runs=80, kills=2, seed=1, lease=2)


def test_crashes_lose_nothing_and_repeat_nothing(evidence):
    assert list(evidence.faults()) == []
    assert len(evidence.runs) == 80
    assert evidence.resumed


HARMS = {
    "lost": lambda seen, run: seen.runs.remove(run),
    "2 runs": lambda seen, run: seen.runs.append(run),
    "step 1 is completed, and happened 2": lambda seen, run: seen.records.update([run["instructions"] + "a"]),
    "step 2 is completed, and happened 2": lambda seen, run: seen.mails.update([run["instructions"]]),
    "step 3 is completed, and happened 0": lambda seen, run: seen.records.pop(run["instructions"] + "b"),
    "ended as failed (crashed)": lambda seen, run: run.update(status="failed", error_code="crashed"),
    "frozen": lambda seen, run: seen.completed_while_frozen.update({run["id"]: "1"}),
}


@pytest.mark.parametrize("fault", HARMS)
def test_the_audit_sees_each_harm(evidence, fault):
    seen = deepcopy(evidence)
    HARMS[fault](seen, next(run for run in seen.runs if run["status"] == "completed"))

    [found] = seen.faults()
    assert fault in found
