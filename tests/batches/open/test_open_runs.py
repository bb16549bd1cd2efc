import os

import pytest

from console import definitions, definitions_file
from console.errors import RefusedError
from integrations.spec import INTEGRATION
from runs import control
from runs.models import Load
from runs.undoing import undo_run
from tests.support.drops import FOLDER, ledger_integration

JANUARY, FEBRUARY = "Oslo Actual Jan-27", "Oslo Actual Feb-27"


def test_files_load_in_natural_order_and_move_to_the_runs_archive(drop):
    drop.put("10~Oslo~Actual~Jan-27~AR.csv", 5)
    drop.put("2~OsloFormat~jan-27~RR.csv", 100)
    drop.put("11~Oslo~Actual~Jan-27~AS.csv", 1)
    drop.put("1~Oslo~Actual~Jan-27~RM.csv", 999, f"{FOLDER}/deeper")
    drop.put("~$2~OsloFormat~jan-27~RR.csv", 999)
    run = drop.run()
    assert (run.status, drop.counts(run), drop.totals()) == ("succeeded", (3, 0, 0), {JANUARY: 104})
    assert len(drop.files(f"archive/{run.pk}/Drop")) == 3
    assert drop.files("openbatch") == ["1~Oslo~Actual~Jan-27~RM.csv", "~$2~OsloFormat~jan-27~RR.csv"]
    assert drop.run().status == "succeeded"


def test_a_blank_directory_is_the_folder_itself_without_its_subfolders(drop):
    drop.define(directory="", separator="@")
    drop.put("1@Oslo@Actual@Jan-27@RR.csv", 1, "batches/openbatch")
    drop.put("1@Oslo@Actual@Feb-27@RR.csv", 2)
    assert (drop.run().status, drop.totals()) == ("succeeded", {JANUARY: 1})


def test_auto_create_makes_the_rule_from_the_locations_template(drop):
    drop.put("1~Oslo~Budget~Jan-27~RR.csv", 7)
    run = drop.run()
    assert "turn on Auto Create Data Rule" in run.message
    drop.define(auto_create=True)
    drop.put("2~Rome~Budget~Jan-27~RR.csv", 7)
    assert '"Rome" has no template integration' in drop.deck.retry(run).message
    assert drop.totals() == {"Oslo Budget Jan-27": 7}
    made = definitions.get(INTEGRATION, "Oslo_Budget")
    assert (made.description, made.category, made.source.files) == ("Auto created data rule", "Budget", "")
    assert (made.import_mode, made.export_mode) == ("replace", "replace")
    definitions_file.apply(definitions_file.export().encode())
    assert "has no file name" in drop.deck.run("integration", "Oslo_Budget", STARTPERIOD="Jan-27").message


def test_a_template_must_read_a_file(drop):
    table = ledger_integration("FromTable", "Rome", source={"connection": "erp", "table": "gl"})
    with pytest.raises(RefusedError, match="A template must read a file"):
        drop.deck.apply(integrations=[table], locations=[{"name": "Rome", "template": "FromTable"}])


@pytest.mark.parametrize("keys", [{}, {"execution": "parallel"}, {"execution": "parallel", "parallel_jobs": 1}])
def test_later_files_wait_for_a_failed_one_until_it_is_replaced(drop, keys):
    drop.define(**keys)
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", "ten")
    drop.put("2~Oslo~Actual~Feb-27~RR.csv", 20)
    drop.put("3~OsloFormat~Jan-27~AR.csv", 5)
    drop.put("4~Oslo~Actual~Never~RR.csv", 1)
    run = drop.run()
    assert (run.status, drop.counts(run), drop.totals()) == ("failed", (1, 2, 1), {FEBRUARY: 20})
    assert "ten" in run.message and "Never" in run.message and "waiting/" not in run.message
    assert (drop.files("openbatch"), drop.files("waiting")) == ([], ["3~OsloFormat~Jan-27~AR.csv"])
    assert drop.files(f"rejected/{run.pk}") == ["1~Oslo~Actual~Jan-27~RR.csv", "4~Oslo~Actual~Never~RR.csv"]

    drop.put("0~Oslo~Actual~Jan-27~AR.csv", 2)
    run = drop.run()
    assert (run.status, drop.counts(run)) == ("failed", (0, 0, 2))
    assert 'waits for "1~Oslo~Actual~Jan-27~RR.csv"' in run.message

    drop.put("1~oslo~actual~jan-27~rr.txt", 10)
    assert (drop.run().status, drop.totals()) == ("succeeded", {JANUARY: 17, FEBRUARY: 20})
    assert len(drop.files("rejected")) == 2


def test_a_new_full_delivery_takes_the_place_of_a_rejected_file_that_nothing_waits_for(drop):
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", "ten")
    drop.run()
    drop.put("2~Oslo~Actual~Jan-27~RR.csv", 11)
    drop.put("3~Oslo~Actual~Jan-27~AR.csv", 1)
    assert (drop.run().status, drop.totals()) == ("succeeded", {JANUARY: 12})


def test_files_of_one_point_of_view_never_run_together(drop):
    drop.define(execution="parallel")
    for number, period in enumerate(["Jan-27", "Jan-27", "Feb-27", "Feb-27"]):
        drop.put(f"{number}~Oslo~Actual~{period}~RR.csv", number)
    drop.start()
    drop.deck.work()
    queued = Load.objects.filter(tasks__status="waiting").values_list("step__title", flat=True)
    assert [title[0] for title in queued] == ["0", "2"]


def test_a_multi_period_file_holds_up_every_period_that_it_spans(drop):
    dated = ledger_integration("Dated", "Rome", source={"files": "x.csv", "period_code_column": "month"})
    drop.deck.apply(integrations=[dated])
    drop.define(type="open_multi_period", execution="parallel", separator="_")
    folder, header = "batches/openbatchml/drop", "month,account,amount\n"
    drop.put("1_Dated_Jan-27_Jan-27_RR.csv", f"{header}Jan-27,Cash,one\n", folder)
    drop.put("2_Dated_Jan-27_Feb-27_AR.csv", f"{header}Jan-27,Cash,2\nFeb-27,Cash,3\n", folder)
    drop.put("3_Dated_Feb-27_Feb-27_AR.csv", f"{header}Feb-27,Cash,4\n", folder)
    drop.put("4_Dated_Mar-27_Mar-27_RR.csv", f"{header}Mar-27,Cash,5\n", folder)
    drop.put("5_Dated_Mar-27_Jan-27_RR.csv", f"{header}Mar-27,Cash,6\n", folder)
    run = drop.run()
    assert (drop.counts(run), drop.totals()) == ((1, 2, 2), {"Rome Actual Mar-27": 5})
    assert "comes before the start period" in run.message
    drop.put("1_Dated_Jan-27_Jan-27_RR.csv", f"{header}Jan-27,Cash,1\n", folder)
    drop.run()
    assert drop.totals() == {"Rome Actual Jan-27": 3, "Rome Actual Feb-27": 7, "Rome Actual Mar-27": 5}


def test_content_is_not_added_twice_while_it_is_still_in_its_point_of_view(drop):
    drop.put("1~Oslo~Actual~Jan-27~AA.csv", 10)
    drop.put("2~Oslo~Actual~Jan-27~AA.csv", 10)
    drop.put("3~Oslo~Actual~Feb-27~AA.csv", 10)
    assert (drop.counts(drop.run()), drop.totals()) == ((2, 1, 0), {JANUARY: 10, FEBRUARY: 10})
    drop.put("4~OsloFormat~Jan-27~AR.csv", "\ufeffaccount,amount\r\nCash,10\r\n\r\n")
    assert "already added to Oslo / Actual / Jan-27" in drop.run().message

    drop.put("5~Oslo~Actual~Jan-27~RR.csv", 1)
    drop.put("6~Oslo~Actual~Feb-27~AS.csv", 10)
    drop.run()
    drop.put("7~Oslo~Actual~Jan-27~AA.csv", 10)
    drop.put("8~Oslo~Actual~Feb-27~AA.csv", 10)
    run = drop.run()
    assert (run.status, drop.totals()) == ("succeeded", {JANUARY: 11, FEBRUARY: 10})

    drop.deck.finish(undo_run(run, "a test"))
    drop.put("9~Oslo~Actual~Jan-27~AA.csv", 10)
    assert (drop.run().status, drop.totals()[JANUARY]) == ("succeeded", 11)


def test_quick_mode_refuses_to_append_and_then_overwrite(drop):
    drop.put("1~Rome~Actual~Jan-27~RR.csv", 10)
    drop.put("2~Rome~Actual~Jan-27~AR.csv", 5)
    assert "keeps no rows to append to" in drop.run().message
    assert drop.totals() == {"Rome Actual Jan-27": 10}


def test_a_quick_integration_with_a_period_column_loads_only_the_periods_in_the_name(drop):
    source = {"files": "sample.csv", "period_column": "day"}
    drop.deck.apply(integrations=[ledger_integration("RomeQuick", "Rome", mode="quick", source=source)])
    drop.put("1~Rome~Actual~Feb-27~RR.csv", "day,account,amount\n2027-02-03,Cash,20\n")
    drop.put("2~Rome~Actual~Jan-27~RR.csv", "day,account,amount\n2027-01-03,Cash,10\n2027-02-01,Bank,1\n")
    assert drop.run().status == "succeeded"
    assert drop.totals() == {"Rome Actual Jan-27": 10, "Rome Actual Feb-27": 20}


def test_links_and_names_that_are_not_text_are_rejected_and_not_lost(drop):
    file = drop.put("x", 1)
    file.with_name("1~Oslo~Actual~Jan-27~RR.csv").symlink_to(drop.put("elsewhere.csv", 1, "other"))
    file.rename(file.with_name(os.fsdecode(b"2~Troms\xf8~Actual~Jan-27~RR.csv")))
    run = drop.run()
    assert "It is a link" in run.message and 'no location named "Troms\ufffd"' in run.message
    assert (len(drop.files("rejected")), drop.files("openbatch")) == (2, [])


def test_the_folder_is_listed_at_the_batchs_turn_and_planning_moves_nothing(drop):
    drop.define(auto_create=True)
    drop.put("1~Oslo~Budget~Jan-27~AA.csv", 1)
    drop.put("1~Oslo~Budget~Jan-27~AA.csv", 2, "delivery")
    jobs = [
        {"type": "batch", "batch": "Drop"},
        {"type": "file_operation", "operation": "move", "files": "delivery/*", "to": FOLDER},
        {"type": "set_variable", "variable": "LATE", "value": "1"},
        {"type": "batch", "batch": "Drop"},
    ]
    drop.deck.apply(pipelines=[{"code": "P", "stages": [{"name": "all", "jobs": jobs}]}])
    _, root = control.unfold("pipeline", "P", {})
    assert next(step.action for step in root.walk() if step.action).preview() == "It has 1 file now: 1 to load."
    assert (len(drop.files("openbatch")), "Oslo_Budget" in definitions.names(INTEGRATION)) == (1, False)
    run = drop.deck.run()
    assert (run.status, drop.counts(run), drop.totals()) == ("succeeded", (2, 0, 0), {"Oslo Budget Jan-27": 3})
    assert drop.files("archive") == ["1~Oslo~Budget~Jan-27~AA.csv"] * 2
    assert not run.steps.filter(status="skipped").exists()


def test_a_rule_may_load_members_or_read_xml_from_a_pattern(drop):
    xml = ledger_integration("Xml", "Rome", mode="quick", on_error="reject_files")
    members = {"name": "Chart", "source": {"files": "x"}, "target": {"dimension": "Account"}, "export_mode": "merge"}
    drop.deck.apply(
        dimensions=[{"name": "Account"}], integrations=[xml | {"source": {"files": "*.xml", "record": "line"}}, members]
    )
    drop.put("1~Chart~Jan-27~RM.csv", "member,parent\nAssets,\nCash,Assets\n")
    drop.put("2~Xml~Jan-27~RR.xml", "<gl><line><account>Cash</account><amount>3</amount></line></gl>\n")
    drop.put("3~Xml~Feb-27~RR.xml", "<gl><line>\n")
    assert (drop.counts(drop.run()), drop.totals()) == ((2, 1, 0), {"Rome Actual Jan-27": 3})


def test_a_pipelines_limit_of_parallel_jobs_reaches_the_files(drop):
    drop.define(execution="parallel")
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", 1), drop.put("2~Oslo~Actual~Feb-27~RR.csv", 2)
    stages = [{"name": "all", "jobs": [{"type": "batch", "batch": "Drop"}]}]
    drop.deck.apply(pipelines=[{"code": "P", "max_parallel_jobs": 1, "stages": stages}])
    drop.deck.start()
    drop.deck.work()
    assert Load.objects.filter(tasks__status="waiting").count() == 1


def test_retrying_one_child_takes_the_corrected_file(drop):
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", "ten")
    run = drop.run()
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", 10)
    assert (drop.deck.retry(run, "OsloFormat").status, drop.totals()) == ("succeeded", {JANUARY: 10})


def test_a_template_may_read_a_pattern(drop):
    pooled = ledger_integration("Pooled", "Rome", mode="quick", source={"files": "*.csv"}, on_changed_file="add")
    drop.deck.apply(integrations=[pooled], locations=[{"name": "Rome", "template": "Pooled"}])
    drop.define(auto_create=True)
    drop.put("1~Rome~Budget~Jan-27~RR.csv", 7)
    assert (drop.run().status, drop.totals()) == ("succeeded", {"Rome Budget Jan-27": 7})
