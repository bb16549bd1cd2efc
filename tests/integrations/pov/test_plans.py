from datetime import UTC, datetime

import pytest
import yaml
from django.utils import timezone
from msgspec import structs

from console import definitions, definitions_file
from console.errors import RefusedError
from console.models import Definition
from engine.slices import EVERYTHING
from integrations.locations.spec import LOCATION
from integrations.modes import export_mode, import_mode
from integrations.pov.applications import DefaultPov
from integrations.pov.defaults import set_user_default
from integrations.pov.periods import PERIOD
from runs import control
from runs.runnables import runnable

DATED = {"period_column": "booked"}
PLANNING = {"name": "Planning", "connection": "dw", "plan_types": [{"name": "Main", "table": "public.facts"}]}


def plan(user=None, **variables):
    return control.unfold("integration", "GL", variables, user)[1].load


def pov_of(load):
    return load.pov.location, load.pov.category, [period.name for period in load.pov.periods]


def pipeline(apply, *jobs, **variables):
    stages = [{"name": "load", "jobs": [{"type": "integration", **job} for job in jobs]}]
    apply(pipelines=[{"code": "P", "variables": variables, "stages": stages}])


def test_oracles_spellings_are_understood():
    exports = ["Store Data", "STORE_DATA", "Add Data", "SUBTRACT_DATA", "Replace Data", "No Export", "NONE"]
    assert list(map(export_mode, exports)) == [
        *("merge", "merge", "accumulate", "subtract", "replace", "no_export", "no_export")
    ]
    imports = ["Append", "REPLACE", "Map and Validate", "Map & Validate", "RECALCULATE", "No Import", "NONE"]
    assert list(map(import_mode, imports)) == ["append", "replace", *["map_and_validate"] * 3, *["no_import"] * 2]


def test_a_run_overrides_modes_and_periods(standard):
    standard(DATED, import_mode="Append", retention_days=30)
    own = plan(STARTPERIOD="feb-26")
    assert (own.standard.import_mode, own.standard.retention_days, own.mode) == ("append", 30, "append")
    assert (pov_of(own), own.pov.scenario) == (("Lyon", "Actual", ["Feb-26"]), "ACT")
    other = plan(STARTPERIOD="BegBalance-26", ENDPERIOD="Adj-26", IMPORTMODE="RECALCULATE", EXPORTMODE="NONE")
    assert (other.standard.import_mode, other.mode) == ("map_and_validate", "no_export")
    assert pov_of(other)[2] == ["Jan-26", "Feb-26", "Mar-26"]


@pytest.mark.parametrize(
    ("keys", "variables", "words"),
    [
        ({}, {}, r"needs a period. Choose the start period \(STARTPERIOD\), or set a default"),
        ({"location": None}, {"STARTPERIOD": "Jan-26"}, "needs a location"),
        ({"category": None}, {"STARTPERIOD": "Jan-26"}, "needs a category"),
        ({}, {"STARTPERIOD": "Smarch"}, 'no period named "Smarch". The periods run from BegBalance-26 to Adj-26'),
        ({}, {"STARTPERIOD": "Jan-26", "ENDPERIOD": "Feb-26"}, "gives no period, so it is loaded into exactly one"),
        ({"source": DATED}, {"STARTPERIOD": "Feb-26", "ENDPERIOD": "Jan-26"}, "comes before the start period"),
        ({"source": DATED}, {"STARTPERIOD": "Adj-26"}, "Adj-26 has no dates"),
        ({}, {"STARTPERIOD": "Jan-26", "IMPORTMODE": "NONE", "EXPORTMODE": "NONE"}, "would do nothing"),
        ({}, {"STARTPERIOD": "Jan-26", "IMPORTMODE": "Merge"}, '"Merge" is not an import mode'),
        ({}, {"STARTPERIOD": "Jan-26", ".pov": "x"}, "not a variable that can be set"),
        ({"mode": "quick"}, {"IMPORTMODE": "Append"}, "IMPORTMODE does not apply .* keeps no rows"),
        ({"mode": "quick"}, {"EXPORTMODE": "No Export"}, "No Export would do nothing"),
        ({"mode": "quick", "source": DATED}, {"STARTPERIOD": "Jan-26"}, "from the source's filters"),
        ({"mode": "quick", "location": None}, {"STARTPERIOD": "Jan-26"}, "no column that takes the period"),
        ({"mode": "quick"}, {"ENDPERIOD": "Jan-26"}, "needs a period"),
    ],
)
def test_a_run_that_makes_no_sense_is_refused_with_the_reason(standard, keys, variables, words):
    standard(**keys)
    with pytest.raises(RefusedError, match=words):
        plan(**variables)


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({"mode": "quick", "import_mode": "append"}, "import_mode"),
        ({"mode": "quick", "export_mode": "No Export"}, "export_mode"),
        ({"mode": "quick", "retention_days": 7}, "retention_days"),
        ({"import_mode": "no_import", "export_mode": "no_export"}, "export_mode"),
        ({"source": DATED | {"period_code_column": "p"}}, "source.period_code_column"),
        ({"source": {"year_code_column": "y"}}, "source.year_code_column"),
    ],
)
def test_a_setting_that_would_do_nothing_cannot_be_saved(standard, keys, field):
    with pytest.raises(RefusedError) as refusal:
        standard(**keys)
    assert refusal.value.field == field


def test_quick_mode_lists_the_whole_calendar_and_filters_nothing(standard):
    standard({"period_code_column": "p"}, mode="quick")
    assert (len(plan().pov.periods), plan().filter, plan().standard) == (5, EVERYTHING, None)


def test_a_default_gives_a_quick_load_no_location_and_cannot_stop_it(apply, standard):
    standard(mode="quick", location=None, category=None)
    apply(defaults=[{"name": "System", "location": "Oslo", "category": "Budget", "period": "Feb-26"}])
    assert pov_of(plan()) == (None, "Budget", ["Feb-26"])
    apply(defaults=[{"name": "System", "period": "current"}])
    Definition.objects.filter(kind="period").delete()
    assert plan().pov is None


def test_the_most_specific_default_wins_part_by_part(apply, standard, admin_user):
    apply(
        defaults=[{"name": "System", "location": "Lyon", "category": "Actual", "period": "Jan-26"}],
        applications=[PLANNING | {"default_pov": {"category": "Budget", "period": "Feb-26"}}],
    )
    integration = standard(location=None, category=None)
    assert pov_of(plan()) == ("Lyon", "Actual", ["Jan-26"])
    definitions.delete(integration)
    standard(location=None, category=None, application="Planning")
    set_user_default(admin_user.pk, DefaultPov(location="Oslo", period="Mar-26"))
    assert pov_of(plan()) == ("Lyon", "Budget", ["Feb-26"])
    assert pov_of(plan(admin_user.pk)) == ("Oslo", "Budget", ["Mar-26"])
    assert pov_of(plan(admin_user.pk, STARTPERIOD="Adj-26")) == ("Oslo", "Budget", ["Adj-26"])


def test_a_retry_keeps_the_date_and_the_defaults_even_through_renames(apply, standard, monkeypatch):
    standard(DATED, location=None)
    apply(defaults=[{"name": "System", "location": "Lyon", "period": "previous"}])
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 2, 28, 23, 59, tzinfo=UTC))
    frozen, _ = control.unfold("integration", "GL", {"ENDPERIOD": "Feb-26"})
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 3, 1, tzinfo=UTC))
    apply(defaults=[{"name": "System", "location": "Oslo", "period": "current"}])
    for kind, old, new in (LOCATION, "Lyon", "Lyons"), (PERIOD, "Feb-26", "February"):
        definitions.save(kind, structs.replace(definitions.get(kind, old), name=new), definitions.find(kind, old))
    assert pov_of(runnable("integration").steps("GL", frozen).load) == ("Lyons", "Actual", ["Jan-26", "February"])
    assert pov_of(plan()) == ("Oslo", "Actual", ["Mar-26"])


def test_applications_and_defaults_round_trip(apply, standard):
    sections = {
        "applications": [PLANNING | {"default_pov": {"location": "Oslo", "period": "previous"}}],
        "defaults": [{"name": "System", "category": "Budget", "period": "Feb-26"}],
    }
    apply(**sections)
    exported = yaml.safe_load(definitions_file.export())
    assert {section: exported[section] for section in sections} == sections
    with pytest.raises(RefusedError, match="This must be System"):
        apply(defaults=[{"name": "Mine"}])


def test_an_integrations_target_stays_among_its_applications_plan_types(apply, standard):
    apply(applications=[PLANNING])
    with pytest.raises(RefusedError, match='other in "dw", is not a plan type of "Planning"'):
        standard(application="Planning", target={"connection": "dw", "table": "other"})
    standard(application="Planning")
    with pytest.raises(RefusedError, match=r'In integration "GL".* not a plan type'):
        apply(applications=[PLANNING | {"connection": "erp"}])


def test_a_job_overrides_the_pipelines_variables_and_a_quick_job_notes_those_that_it_leaves(apply, standard, define):
    standard(DATED)
    define(name="Quick")
    own = {"integration": "GL", "start_period": "Feb-26", "import_mode": "Replace"}
    pipeline(apply, {"integration": "GL"}, own, {"integration": "Quick"}, IMPORTMODE="Append", STARTPERIOD="Jan-26")
    first, second, quick = control.unfold("pipeline", "P", {"ENDPERIOD": "Feb-26"})[1].steps[0].steps
    assert (pov_of(first.load)[2], first.load.standard.import_mode) == (["Jan-26", "Feb-26"], "append")
    assert (pov_of(second.load)[2], second.load.standard.import_mode) == (["Feb-26"], "replace")
    assert (quick.load.standard, first.notes) == (None, ())
    assert [note.split()[0] for note in quick.notes] == ["IMPORTMODE", "STARTPERIOD", "ENDPERIOD"]


@pytest.mark.parametrize(
    ("job", "variables", "words"),
    [
        ({"import_mode": "append"}, {}, "IMPORTMODE does not apply"),
        ({"start_period": "Jan-26"}, {}, "STARTPERIOD does not apply"),
        ({}, {"EXPORTMODE": "No Export"}, "No Export would do nothing"),
        ({}, {"STARTPERIOD": "Smarch"}, 'no period named "Smarch"'),
        ({}, {"IMPORTMODE": "Sideways"}, "not an import mode"),
    ],
)
def test_a_pipeline_that_asks_the_impossible_of_a_quick_job_is_refused(apply, quarter, define, job, variables, words):
    define()
    with pytest.raises(RefusedError, match=words):
        pipeline(apply, {"integration": "GL", **job}, **variables)


def test_the_mode_is_taken_in_any_letter_case(standard):
    with pytest.raises(RefusedError, match="Use quick or standard"):
        standard(mode="fast")
    standard(mode="Standard")
    assert yaml.safe_load(definitions_file.export())["integrations"][0]["mode"] == "standard"


def test_quick_mode_is_the_default_however_it_is_spelled(apply):
    members = {"name": "Outline", "source": {"files": "a.csv"}, "target": {"dimension": "D"}, "export_mode": "merge"}
    apply(dimensions=[{"name": "D"}], integrations=[members | {"mode": "Quick"}])
    assert "mode" not in yaml.safe_load(definitions_file.export())["integrations"][0]
