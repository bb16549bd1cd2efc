import pytest
from django.urls import reverse

from console import definitions
from pipelines.spec import PIPELINE
from tests.support.dtps import BOOKINGS, TABLE, apply, cube, object_id

TOTAL = "select sum(amount) from costs"


def test_one_action_builds_a_pipeline_that_runs_the_dtps(deck, erp, dw, admin_client):
    erp.sql(BOOKINGS)
    apply(cube({"source": TABLE}, name="Costs"))
    for _ in range(2):
        admin_client.post(reverse("dtps:build_pipeline", args=[object_id()]))
    assert definitions.names(PIPELINE) == ["LOAD_COSTS"]
    assert deck.run("pipeline", "LOAD_COSTS").status == "succeeded"
    assert dw.sql(TOTAL) == [(15,)]


@pytest.mark.parametrize(("status", "total"), [("green", 15), ("red", None)])
def test_a_pipeline_job_sets_the_overall_status(deck, erp, dw, status, total):
    erp.sql(BOOKINGS)
    pipelines = [
        {
            "code": code,
            "stages": [{"name": "set", "jobs": [{"type": "request_status", "object": "Costs", "status": it}]}],
        }
        for code, it in (("P", status), ("LATER", "green"))
    ]
    apply(cube({"source": TABLE, "settings": {"overall_status": "manual"}}), pipelines=pipelines)
    assert deck.run("object", "Costs").status == "held"
    assert dw.sql(TOTAL) == [(None,)]
    assert deck.run(name="P").status == "succeeded"
    deck.run(name="LATER")  # it must not release what has been set to red
    assert dw.sql(TOTAL) == [(total,)]
