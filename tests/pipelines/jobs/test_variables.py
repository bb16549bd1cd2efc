import pytest
import yaml

from console import definitions_file
from console.errors import RefusedError
from integrations.pov.applications import DefaultPov
from integrations.pov.defaults import set_system_default
from runs.models import Run
from runs.runnables import runnable
from tests.support.jobs import job, sql

REGION = {"type": "list", "values": ["EU", "US"], "required": True, "label": "Sales region"}


@pytest.fixture
def seen(dw):
    dw.sql("create table seen (id serial, value text)")
    return lambda: [value for (value,) in dw.sql("select value from seen order by id")]


def note(variable, **keys):
    return sql(f"insert into seen (value) values (${variable})", **keys)


def set_to(value, variable="X"):
    return {"type": "set_variable", "variable": variable, "value": value}


def nested(name, **variables):
    return {"type": "run", "kind": "pipeline", "name": name, "variables": variables}


def test_a_wrong_or_missing_value_is_refused_before_anything_starts(deck, save):
    save(note("REGION"), variables={"REGION": REGION, "FILE": {"type": "file"}})
    for given, words in [
        ({}, r"Sales region \(REGION\) is required"),
        ({"REGION": "Asia"}, 'one of EU, US, not "Asia"'),
        ({"REGION": "EU", "FILE": "../secrets"}, "not a path inside the inbox"),
        ({"REGION": "EU", "REGIONS": "US"}, '"REGIONS" is not a variable. Use REGION, FILE'),
    ]:
        with pytest.raises(RefusedError, match=words):
            deck.start(**given)
    assert not Run.objects.exists()
    assert yaml.safe_load(definitions_file.export())["pipelines"][0]["variables"]["REGION"] == REGION


def test_what_can_be_known_is_refused_when_saving(save):
    export = job("export", table="t", file="$X_2.csv")
    for jobs, keys, words in [
        ([note("X")], {}, r"\$X is not a variable"),
        ([note("X"), set_to("1")], {}, "no earlier job sets it"),
        ([set_to("1"), export], {}, r"write \$\{X\}"),
        ([set_to("1"), note("X")], {"parallel": True}, "at the same time"),
        ([], {"variables": {"X": REGION | {"default": "Asia"}}}, "default of X must be one of"),
        ([], {"variables": {"X": {"type": "list"}}}, "needs values"),
        ([], {"variables": {"my name": "1"}}, "cannot name a variable"),
    ]:
        with pytest.raises(RefusedError, match=words):
            save(*jobs, **keys)


def test_each_job_sees_the_value_that_the_cards_before_it_set(run, seen):
    counted = job("set_variable", variable="X", query="select count(*) || $X from seen")
    jobs = note("X"), set_to("$$${X}b"), note("X"), counted, note("X")
    assert run(*jobs, variables={"X": "default"}, X="a")[0] == "succeeded"
    assert seen() == ["a", "$ab", "2$ab"]


def test_a_job_whose_variable_was_never_set_fails_and_a_retry_plans_it(deck, save, dw, seen):
    save(note("X"), code="INNER", variables={"X": "inner"})
    setter = job("set_variable", variable="X", query="select max(value) from seen")
    stages = [
        {"name": "set", "on_failure": "continue", "jobs": [setter]},
        {"name": "use", "parallel": True, "jobs": [note("X"), nested("INNER")]},
    ]
    deck.apply(pipelines=[{"code": "P", "variables": {"X": "old"}, "stages": stages}])
    failed = deck.run()
    assert "gives NULL, so $X is not set" in failed.message
    assert deck.log(failed).count('It needs $X, which "Set X" has not set') == 2
    dw.sql("insert into seen (value) values ('new')")
    assert deck.retry(failed).status == "succeeded"
    assert seen() == ["new", "new", "new"]


def test_a_load_takes_its_file_mode_and_control_total_from_variables(deck, run, dw):
    deck.write("b.csv", "id,amount\n1,2.50\n")
    columns = [{"name": "id"}, {"name": "amount", "type": "decimal"}]
    checks = [{"type": "control_total", "equals": "$TOTAL"}]
    target = {"table": "t", "key": ["id"], "amounts": ["amount"]}
    deck.define({"files": "a.csv"}, target, "merge", columns=columns, checks=checks)
    load = {"type": "integration", "integration": "Load", "files": "$FILE", "export_mode": "$MODE"}
    variables = {"FILE": {"type": "file"}, "MODE": "accumulate"}
    assert run(set_to("2.50", "TOTAL"), load, load, variables=variables, FILE="b.csv")[0] == "succeeded"
    status, message = run(load | {"control_total": "$OWN"}, variables=variables | {"OWN": "9"}, FILE="b.csv")
    assert status == "failed"
    assert "the control total is 9" in message
    assert dw.sql("select amount::text from t") == [("5.00",)]


def test_a_relative_period_is_given_by_its_name(deck, run, seen):
    deck.apply(periods=[{"name": "Always", "start": "2000-01-01", "end": "2999-12-31", "year": "FY"}])
    run(note("STARTPERIOD"), note("ENDPERIOD"), STARTPERIOD="current")
    assert seen() == ["Always", "Always"]
    with pytest.raises(RefusedError, match="needs a period"):
        deck.start()


def test_a_nested_pipeline_gets_variables_passed_down_or_its_cards_own(run, save, seen):
    save(note("X"), set_to("$X!"), note("X"), code="INNER", variables={"X": "inner"})
    jobs = nested("INNER"), nested("INNER", X="card"), set_to("set"), nested("INNER"), note("X")
    assert run(*jobs, X="run")[0] == "succeeded"
    assert seen() == ["run", "run!", "card", "card!", "set", "set!", "set"]


def test_a_retry_resumes_inside_a_nested_pipeline(deck, save, seen, dw):
    save(note("X"), sql("insert into later values (1)"), code="INNER", variables={"X": "inner"})
    save(nested("INNER"), nested("INNER"))
    failed = deck.run()
    dw.sql("create table later (id int)")
    assert (failed.status, deck.retry(failed).status) == ("failed", "succeeded")
    assert seen() == ["inner", "inner"]


def test_cycles_and_too_much_nesting_are_refused_when_saving(save):
    save(sql("select"), code="L1")
    for level in range(2, 6):
        save(nested(f"L{level - 1}"), code=f"L{level}")
    with pytest.raises(RefusedError, match="L1 → L2 → L1"):
        save(nested("L2"), code="L1")
    with pytest.raises(RefusedError, match="at most 5 deep"):
        save(nested("L5"), code="L6")
    save(*[nested("L1")] * 80, code="WIDE")
    with pytest.raises(RefusedError, match="6,400 jobs"):
        save(*[nested("WIDE")] * 80, code="WIDER")


def test_a_disabled_card_is_left_out(run, seen):
    run(note("X", disabled=True), set_to("set") | {"disabled": True}, note("X"), variables={"X": "default"})
    assert seen() == ["default"]


def test_a_schedule_must_give_a_required_variable_a_value_of_its_list(deck, save):
    save(note("REGION"), variables={"REGION": REGION})
    nightly = {"name": "Nightly", "run": {"kind": "pipeline", "name": "P"}, "when": {"repeat": "daily", "at": "02:00"}}
    for variables, words in [({}, "is required"), ({"REGION": "Asia"}, "one of EU, US")]:
        with pytest.raises(RefusedError, match=words):
            deck.apply(schedules=[nightly | {"variables": variables}])
    deck.apply(schedules=[nightly | {"variables": {"REGION": "EU"}}])


def test_variables_keep_the_order_in_which_they_were_declared(deck, save):
    names = ["REGION", "B", "LEDGER_NAME", "A"]
    pipeline = {"code": "P", "variables": dict.fromkeys(names, "x")}
    definitions_file.apply(yaml.safe_dump({"pipelines": [pipeline]}, sort_keys=False).encode())
    assert [each.name for each in runnable("pipeline").variables("P", {})] == names
    [exported] = yaml.safe_load(definitions_file.export())["pipelines"]
    assert (exported, list(exported["variables"])) == (pipeline, names)


def test_a_job_takes_the_default_period_unless_a_load_could_take_another(deck, run, save, seen):
    months = [{"name": f"M{n}", "start": f"2026-0{n}-01", "end": f"2026-0{n}-28", "year": "FY26"} for n in (1, 2)]
    deck.apply(periods=months)
    set_system_default(DefaultPov(period="M1"))
    save(note("X"), code="INNER", variables={"X": ""})
    run(note("STARTPERIOD"), note("ENDPERIOD"), nested("INNER", X="$STARTPERIOD"))
    assert seen() == ["M1", "M1", "M1"]
    application = {"name": "Plan", "connection": "dw", "plan_types": [{"name": "Main", "table": "plan"}]}
    deck.apply(applications=[application | {"default_pov": {"period": "M2"}}])
    with pytest.raises(RefusedError, match="needs a period"):
        deck.start()
