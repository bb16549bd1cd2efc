from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.models import Definition
from runs import control
from runs.models import Run
from tests.support.boards import layout, stored
from tests.support.forms import fields_of


def test_the_list_shows_the_status_of_the_last_run(admin_client, pipeline, define):
    define(code="IDLE")
    for status in ("succeeded", "failed"):
        Run.objects.create(definition=pipeline, status=status)
    page = admin_client.get("/pipelines/").text
    assert 'data-status="failed"' in page
    assert 'data-status="succeeded"' not in page
    assert page.count("Never run") == 1


def test_the_list_is_searched_by_code_and_name(admin_client, define):
    define(code="ALPHA", name="Payroll")
    define(code="BETA")
    for words, found, other in (("payr", "ALPHA", "BETA"), ("bet", "BETA", "ALPHA")):
        page = admin_client.get("/pipelines/", {"q": words}).text
        assert found in page
        assert other not in page


def test_the_list_takes_no_more_queries_for_more_pipelines(admin_client, pipeline, define, stages):
    def queries():
        with CaptureQueriesContext(connection) as made:
            admin_client.get("/pipelines/?sort=-last_run")
        return len(made)

    few = queries()
    for number in range(10):
        Run.objects.create(definition=define(code=f"P{number}", stages=stages))
    assert queries() == few


def test_a_new_pipeline_opens_on_its_empty_board(admin_client, define):
    entered = {"code": "NEW", "name": "Nightly", "export_mode": "replace"}
    response = admin_client.post("/pipelines/add/", entered, follow=True)
    assert "No stages yet" in response.text
    assert Definition.objects.get(name="NEW").body == {
        "code": "NEW",
        "name": "Nightly",
        "variables": {"EXPORTMODE": "replace"},
    }


def test_a_bad_or_taken_code_is_marked(admin_client, pipeline):
    for code, words in (("a b", "only letters"), ("CLOSE", "already named")):
        assert words in admin_client.post("/pipelines/add/", {"code": code}).context["form"].errors["code"][0]


def test_editing_the_settings_keeps_the_cards_and_their_ids(admin_client, define, stages):
    pipeline = define(stages=stages, variables={"EXPORTMODE": "STORE_DATA"})
    before, url = stored(pipeline).stages, f"/pipelines/{pipeline.pk}/edit/"
    fields = fields_of(admin_client.get(url))
    assert fields["export_mode"] == ["merge"]
    admin_client.post(url, fields | {"code": "RENAMED", "export_mode": ""})
    assert (stored(pipeline).code, stored(pipeline).variables, stored(pipeline).stages) == ("RENAMED", {}, before)


def test_a_default_mode_that_a_job_cannot_use_is_refused(admin_client, define):
    pipeline = define(stages=[{"name": "load", "jobs": [{"type": "integration", "integration": "Lines"}]}])
    response = admin_client.post(f"/pipelines/{pipeline.pk}/edit/", {"code": "CLOSE", "export_mode": "merge"})
    assert "Merge needs a key" in response.text
    assert stored(pipeline).variables == {}


def test_deleting_says_what_goes_and_keeps_the_runs(admin_client, pipeline):
    run, url = control.start("pipeline", "CLOSE", {}, "admin"), f"/pipelines/{pipeline.pk}/delete/"
    asked = admin_client.get(url).text
    assert "3 stage cards and 4 job cards" in asked
    assert f"Run {run.pk} goes on" in asked
    assert layout(pipeline) == "first:ABC second:D third:"
    admin_client.post(url)
    assert not Definition.objects.filter(kind="pipeline").exists()
    assert Run.objects.get().definition is None


def test_a_code_is_made_from_the_name(admin_client, define):
    admin_client.post("/pipelines/add/", {"name": "Month-end close"})
    assert Definition.objects.get(kind="pipeline").name == "MONTH_END_CLOSE"
    assert admin_client.post("/pipelines/add/", {}).context["form"].errors["code"] == ["Enter a name or a code."]
