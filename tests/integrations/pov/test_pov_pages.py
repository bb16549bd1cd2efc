import pytest

from console import definitions
from console.models import Definition
from integrations.pov.applications import APPLICATION
from integrations.pov.calendar import Calendar
from integrations.pov.periods import PERIOD
from integrations.spec import INTEGRATION
from pipelines.spec import PIPELINE
from runs.models import Run
from tests.support.forms import fields_of

PLANNING = {
    "name": "Planning",
    "connection": "dw",
    "plan_types": [{"name": "Main", "table": "facts"}, {"name": "Staff", "table": "hr.staff"}],
    "default_pov": {"category": "Budget", "period": "previous"},
}


def save_again(client, definition, **changes):
    url = f"{definition.get_absolute_url()}edit/"
    return client.post(url, fields_of(client.get(url)) | changes)


@pytest.mark.parametrize("section", ["periods", "categories", "applications", "locks", "defaults"])
def test_an_empty_page_says_what_to_do(admin_client, section):
    assert "yet" in admin_client.get(f"/{section}/").text


def test_opening_and_saving_keeps_every_key(admin_client, apply, standard):
    apply(applications=[PLANNING], periods=[{"name": "Audit", "year": "FY26", "after": "Jan-26"}])
    standard({"period_column": "booked"}, name="Dated", application="Planning", import_mode="replace")
    standard({"period_code_column": "p", "year_code_column": "y"}, retention_days=9, export_mode="no_export")
    standard(name="Quick", mode="quick")
    variables = {"IMPORTMODE": "append", "STARTPERIOD": "previous", "ENDPERIOD": "Mar-26"}
    apply(pipelines=[{"code": "P", "variables": variables}])
    for definition in Definition.objects.filter(kind__in=("application", "category", "integration", "pipeline")):
        assert admin_client.get(definition.get_absolute_url()).status_code == 200
        assert save_again(admin_client, definition).status_code == 302
        assert Definition.objects.get(pk=definition.pk).body == definition.body
    for entry in Calendar.read().entries:
        assert entry.period.year in admin_client.get(entry.definition.get_absolute_url()).text
        assert save_again(admin_client, entry.definition).status_code == 302
        saved = definitions.get(PERIOD, entry.name)
        assert (saved.codes, saved.after, saved.type, saved.end) == (
            entry.period.codes,
            entry.period.after,
            entry.period.type,
            entry.period.end,
        )


def test_switching_to_quick_mode_drops_what_the_editor_hides(admin_client, standard):
    definition = standard({"period_column": "booked"}, import_mode="append", retention_days=9)
    save_again(admin_client, definition, mode="quick", period_by="")
    saved = definitions.get(INTEGRATION, "GL")
    assert (saved.import_mode, saved.retention_days, saved.source.period_column) == (None, None, None)


def test_a_refusal_shows_on_its_field(admin_client, apply, standard):
    apply(applications=[PLANNING | {"connection": "erp"}])
    errors = save_again(admin_client, standard(), application="Planning").context["form"].pov.errors
    assert "not a plan type" in errors["application"][0]
    errors = save_again(admin_client, definitions.find(PERIOD, "Feb-26"), end="2026-03-05").context["form"].errors
    assert 'overlaps "Mar-26"' in errors["start"][0]
    application = definitions.find(APPLICATION, "Planning")
    assert "at least one plan type" in save_again(admin_client, application, plan_type=[]).text


def test_the_editor_previews_the_periods_of_the_first_rows(admin_client, standard, erp):
    erp.sql("create table ledger as select * from (values ('01', 5), ('01', 6), ('13', 1), ('77', 2)) t (p, amount)")
    definition = standard({"period_code_column": "p"}, category=None)
    sent = fields_of(admin_client.get(f"{definition.get_absolute_url()}edit/"))
    response = admin_client.post("/integrations/editor/pov/", sent)
    assert response.context["sample"].rows[:2] == [("valid", "01", "Jan-26", "FY26"), ("valid", "13", "Adj-26", "FY26")]
    assert "is the code of no period" in response.text
    assert "cannot run without a category" in response.text


def test_generating_previews_first_and_then_proposes_the_next_year(admin_client):
    entered = {"year": "FY27", "start": "2026-06-28", "pattern": "454", "adjustment": "on"}
    assert len(admin_client.get("/periods/generate/", entered).context["periods"]) == 13
    assert (
        "starts on the first of a month"
        in admin_client.post("/periods/generate/", entered | {"pattern": "months"}).text
    )
    assert not Calendar.read().entries
    assert "Generated 13 periods" in admin_client.post("/periods/generate/", entered, follow=True).text
    proposed = admin_client.get("/periods/generate/").context["periods"]
    assert (proposed[0].name, str(proposed[0].start), proposed[-1].name) == ("P01-FY28", "2027-06-27", "Adj-FY28")
    admin_client.post("/periods/delete-year/?year=FY27")
    assert not Calendar.read().entries


def test_the_run_dialog_asks_only_for_what_applies(admin_client, standard):
    def asked(definition):
        fields = admin_client.get(f"/runs/start/{definition.pk}/").context["form"].fields
        return [name for name in fields if name.endswith(("MODE", "PERIOD"))]

    dated = {"period_column": "booked"}
    assert asked(standard(dated)) == ["IMPORTMODE", "EXPORTMODE", "STARTPERIOD", "ENDPERIOD"]
    assert asked(standard(name="B")) == ["IMPORTMODE", "EXPORTMODE", "STARTPERIOD"]
    assert asked(standard(name="C", mode="quick")) == ["EXPORTMODE", "STARTPERIOD"]
    assert asked(standard(dated, name="D", mode="quick")) == ["EXPORTMODE"]


def test_a_run_from_the_dialog_takes_the_users_default_and_run_again_looks_afresh(admin_client, standard):
    definition = standard()
    admin_client.post("/defaults/", {"whose": "system", "system-period": "Jan-26"})
    url = f"/runs/start/{definition.pk}/"
    assert "Jan-26, the system&#x27;s default" in admin_client.get(url).text
    admin_client.post("/defaults/", {"whose": "own", "own-period": "Feb-26"})
    assert fields_of(admin_client.get("/defaults/"))["own-period"] == ["Feb-26"]
    dialog = admin_client.get(url)
    assert "Feb-26, your default" in dialog.text
    admin_client.post(url, fields_of(dialog) | {"IMPORTMODE": "append"})
    run = Run.objects.get()
    assert "Feb-26" in admin_client.get(run.get_absolute_url(), {"tab": "plan"}).text
    again = admin_client.get(run.get_absolute_url()).context["same_variables"]
    assert again == "IMPORTMODE=append"
    admin_client.post("/defaults/", {"whose": "system"})
    assert not Definition.objects.filter(kind="default")


def test_a_job_card_takes_its_own_modes_and_periods(admin_client, apply, standard, define):
    standard({"period_column": "booked"})
    define(name="Quick")
    job = {"type": "integration", "integration": "GL", "import_mode": "RECALCULATE", "start_period": "previous"}
    apply(pipelines=[{"code": "P", "stages": [{"name": "load", "jobs": [job]}]}])
    pipeline = definitions.find(PIPELINE, "P")
    board = admin_client.get(pipeline.get_absolute_url()).text
    assert "Import mode: Map and Validate" in board
    assert "Start period: Previous period" in board
    url = f"/pipelines/{pipeline.pk}/job/?job={definitions.get(PIPELINE, 'P').stages[0].jobs[0].id}"
    sent = fields_of(admin_client.get(url))
    assert "import_mode" in admin_client.post(url, sent | {"integration": "Quick"}).context["form"].errors
    admin_client.post(url, sent | {"end_period": "Mar-26"})
    assert definitions.get(PIPELINE, "P").stages[0].jobs[0].own_variables == {
        "IMPORTMODE": "map_and_validate",
        "STARTPERIOD": "previous",
        "ENDPERIOD": "Mar-26",
    }
