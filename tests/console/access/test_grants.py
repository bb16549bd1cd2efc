"""What is granted cannot be used to reach what is not."""

import os

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from batches.models import OpenFile
from connections.granted_files import usable_by
from console.access.rights import Rights
from console.models import UserGroup
from integrations.pov.applications import DefaultPov
from integrations.pov.defaults import set_user_default
from runs.models import ChildLoad, Load, Run
from tests.support.drops import ledger_integration

LOAD = {"type": "integration", "integration": "OsloLedger"}


def body(response):
    return response.getvalue().decode()


def test_a_shared_table_stays_closed_and_the_workbench_shows_only_ones_own_rows(ledgers, person):
    browser, url = person("viewer", ["Oslo"]).browser, f"/integrations/{ledgers.pk('OsloLedger')}"
    assert "OsloFund" in body(browser.get(f"{url}/workbench/rows.csv"))
    for path in "rows/", "rows/download/", "workbench/?cell=site&is=Secret", "workbench/rows.csv?cell=&is=":
        assert browser.get(f"{url}/{path}").status_code == 403
    assert browser.post(f"{url}/rows/members/", {"column": "site"}).status_code == 403
    other = Load.objects.get(integration="SecretLedger").pk
    assert "no such load" in browser.get(f"{url}/workbench/?load={other}").text
    assert not browser.post(f"{url}/workbench/values/", {"load": other, "column": "source:account"}).json()["choices"]

    both = person("viewer", ["Oslo", "Secret"], "both").browser
    assert "777777" in body(both.get(f"{url}/rows/download/"))
    assert "add up to the cell" in both.get(f"{url}/workbench/?cell=site&is=Oslo").text


def test_rows_stay_with_their_location_when_an_integration_moves_or_loads_elsewhere(ledgers, person):
    browser, url = person("viewer", ["Oslo"]).browser, f"/integrations/{ledgers.pk('SecretLedger')}"
    ledgers.deck.apply(integrations=[ledger_integration("SecretLedger", "Oslo")])
    earlier = Load.objects.get(integration="SecretLedger").pk
    for query in "", f"?load={earlier}", "?category=Actual&period=Jan-27&tab=rows":
        assert "SecretFund" not in browser.get(f"{url}/workbench/{query}").text
    assert browser.get(f"{url}/rows/").status_code == 403


def test_a_granted_batch_brings_the_rows_of_its_own_loads_only(ledgers, person):
    deck, url = ledgers.deck, f"/integrations/{ledgers.pk('OsloLedger')}/workbench/rows.csv"
    deck.apply(batches=[{"name": "Close", "type": "data", "jobs": ["OsloLedger"]}])
    browser = person("viewer", ["Close"]).browser
    assert browser.get(url).status_code == 404
    deck.write("Oslo.csv", "account,amount\nCash,1\nFebruary,2\n")
    deck.run("batch", "Close", STARTPERIOD="Feb-27")
    for query in "", "?category=Actual&period=Jan-27":
        assert "February" in (text := body(browser.get(url + query))) and "OsloFund" not in text
    assert browser.get(url, {"load": Load.objects.earliest("pk").pk}).status_code == 302
    workbench = browser.get(url.removesuffix("rows.csv")).text
    assert "February" in workbench and "/search/links/" not in workbench


def test_ids_in_an_address_must_belong_together(ledgers, person):
    browser, own = person("operator", ["Oslo"]).browser, ledgers.run_of("OsloLedger")
    other = ChildLoad.objects.get(load__integration="SecretLedger")
    assert browser.get(f"/runs/{own.pk}/children/{other.pk}/").status_code == 404
    assert browser.post(f"/runs/{own.pk}/children/{other.pk}/retry/").status_code == 404
    assert "Secret" not in browser.get("/runs/", {"definition": ledgers.pk("SecretLedger")}).text
    assert browser.get(f"/tokens/{person('viewer').user.tokens.get().pk}/revoke/").status_code == 404


def test_an_operators_variables_reach_no_other_file(ledgers, person):
    variables = {"FILE": {"type": "file"}, "NAME": "Oslo", "TOTAL": "", "SIDE": {"type": "list", "values": ["Oslo"]}}
    check = {"type": "check", "connection": "dw", "query": "select 1", "must": "equal", "value": "$TOTAL"}
    jobs = [LOAD | {"files": "$FILE"}, LOAD | {"files": "$NAME.csv"}, check]
    variables |= {"STARTPERIOD": "Jan-27", "TOTAL": "2"}
    ledgers.deck.apply(pipelines=[{"code": "P", "variables": variables, "stages": [{"name": "s", "jobs": jobs}]}])
    operator, dialog = person("operator", ["Oslo", "P"]), f"/runs/start/{ledgers.pk('P')}/"

    def call(**given):
        order = {"kind": "pipeline", "name": "P", "variables": given}
        return operator.script.post("/api/v1/runs", order, "application/json").status_code

    for given in {"FILE": "Secret.csv"}, {"FILE": "*.csv"}, {"FILE": "nobodys.csv"}, {"STARTPERIOD": "Secret"}:
        assert call(**given) in (400, 403)
        assert "777" not in operator.browser.get(f"{dialog}loads/", given).text
        assert "alert-danger" in operator.browser.post(dialog, given | {"latest_run": 0}).text
    assert call(NAME="Secret") == 403
    assert operator.browser.get(dialog, {".only": "any"}).status_code == 403
    assert not ledgers.run_of("P")

    operator.browser.post(dialog, {"NAME": "Secret", "FILE": "Oslo.csv", "TOTAL": "1", "latest_run": 0})
    run = ledgers.deck.finish(ledgers.run_of("P"))
    assert (run.variables["NAME"], run.variables["TOTAL"], run.status) == ("Oslo", "1", "warning")
    assert call(FILE="Oslo.csv", SIDE="Oslo", STARTPERIOD="feb-27") == 201
    assert [each["value"] for each in operator.browser.post("/inbox/choices/").json()["choices"]] == ["Oslo.csv"]


@pytest.mark.parametrize(
    ("path", "variable", "closed"),
    [
        ("in/$X.csv", "a", ["in/a.csv"]),
        ("in/${X}.csv", {"type": "list", "values": ["b", "c"]}, ["in/b.csv"]),
        ("in/$X.csv", "", ["in/a.csv", "in/b.csv"]),
        ("in/$STARTPERIOD.csv", "a", ["in/a.csv", "in/b.csv"]),
        ("$X", {"type": "file", "default": "top.csv"}, ["top.csv"]),
        ("$X", {"type": "file"}, []),
    ],
)
def test_a_file_that_anothers_card_may_name_by_a_variable_is_closed(deck, person, path, variable, closed):
    paths, target = ["in/a.csv", "in/b.csv", "top.csv"], {"connection": "dw", "table": "t"}
    loads = [{"name": it, "source": {"files": it}, "target": target, "export_mode": "append"} for it in paths]
    stage = {"name": "s", "jobs": [{"type": "integration", "integration": "top.csv", "files": path}]}
    deck.apply(integrations=loads, pipelines=[{"code": "P", "variables": {"X": variable}, "stages": [stage]}])
    is_usable = usable_by(Rights(person("operator", paths).user))
    assert [it for it in paths if not is_usable(it)] == closed


def test_an_upload_is_refused_for_its_path_before_its_body_is_looked_at(person):
    query = {"path": "Secret.csv", "size": 1}
    assert person("operator").browser.post("/inbox/upload/", query_params=query).status_code == 403


def test_an_operator_with_locations_drops_and_renames_files_only_for_those(ledgers, person):
    ledgers.deck.apply(batches=[{"name": "Drop", "type": "open"}])
    browser, fix = person("operator", ["Oslo", "Drop"]).browser, f"/batches/{ledgers.pk('Drop')}/files/fix/"
    own, other = "1~Oslo~Actual~Jan-27~RR", "1~SecretLedger~Jan-27~RR"

    def drop(client, name):
        query = {"path": f"batches/openbatch/{name}", "size": 1}
        return client.post("/inbox/upload/", b"x", "application/octet-stream", query_params=query).status_code

    assert [drop(browser, name) for name in (own, other, "1~Secret~Actual~Dec-99~RR", "sub/x")] == [200, 403, 403, 403]
    assert "not been granted" in browser.post(f"{fix}?dropped={own}", {"name": other}).text
    assert drop(person("operator", ["Drop"], "central").browser, other) == 200
    assert "not been granted" in browser.post(f"{fix}?dropped={other}", {"name": f"2{own}"}).text
    assert "not been granted" in browser.post(f"{fix.replace('fix', 'discard')}?dropped={other}").text
    assert sorted(each.name for each in (ledgers.inbox / "batches/openbatch").iterdir()) == [own, other]


def test_an_operator_with_locations_requeues_all_files_only_if_none_is_anothers(ledgers, person):
    ledgers.deck.apply(batches=[{"name": "Drop", "type": "open"}])
    browser, url = (
        person("operator", ["Oslo", "Drop"]).browser,
        f"/batches/{ledgers.pk('Drop')}/files/requeue/",
    )
    for name in ("1~Oslo~Actual~Jan-27~XX", "1~SecretLedger~Jan-27~XX"):  # no such modes
        ledgers.deck.write(f"batches/openbatch/{name}", "x")
        os.utime(ledgers.inbox / "batches/openbatch" / name, (0, 0))
    ledgers.deck.run("batch", "Drop")
    assert "not been granted" in browser.post(url).text
    assert list(OpenFile.objects.values_list("state", flat=True)) == ["rejected"] * 2
    OpenFile.objects.filter(name__contains="Secret").delete()
    browser.post(url)
    assert OpenFile.objects.get().state == "waiting"


def test_a_former_administrators_default_point_of_view_no_longer_counts(ledgers, person):
    ledgers.deck.apply(integrations=[ledger_integration("Anywhere", None, source={"files": "Oslo.csv"})])
    operator = person("operator", ["Anywhere"])
    set_user_default(operator.user.pk, DefaultPov(location="Secret", period="Jan-27"))
    assert "needs a location" in operator.browser.get(f"/runs/start/{ledgers.pk('Anywhere')}/").text


def test_a_grant_counts_from_the_next_request_and_everything_leaves_out_the_setup(ledgers, person):
    browser = person("viewer", ["Oslo"]).browser
    assert [run.name for run in browser.get("/").context["recent"]] == ["OsloLedger"]
    UserGroup.objects.update(has_everything=True)
    assert len(browser.get("/").context["recent"]) == 2
    assert browser.get("/connections/").status_code == 403
    UserGroup.objects.all().delete()
    assert "Nothing here is granted" in browser.get("/").text


@pytest.mark.parametrize("role", ["operator", "administrator"])
def test_queries_do_not_grow_with_rows(ledgers, person, role):
    browser = person(role, ["Oslo", "P"]).browser
    urls = ["/", "/runs/", "/integrations/", f"/locations/{ledgers.pk('Oslo')}/", "/users/", "/users/groups/"]

    def counts():
        for url in urls:
            with CaptureQueriesContext(connection) as queries:
                browser.get(url)
            yield len(queries)

    before = [*counts()]
    ledgers.deck.apply(integrations=[ledger_integration(f"More{number}", "Oslo") for number in range(5)])
    for number in range(5):
        Run.objects.create(definition_id=ledgers.pk(f"More{number}"), kind="integration", status="succeeded")
        person("viewer", ["Oslo"], f"more{number}")
    assert [*counts()] == before
