from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from api.models import Token
from console.models import Version
from runs.models import Run

PARIS = {"kind": "integration", "name": "Paris", "variables": {"startperiod": "Jan-26"}}


def test_a_script_applies_uploads_runs_polls_retries_and_reads_the_log(deck, dw, caller):
    api = caller()
    target = {"connection": "dw", "table": "sales"}
    sales = {"name": "Sales 💶", "source": {"files": "in/sales.csv"}, "target": target, "export_mode": "append"}
    assert api.send("/api/v1/definitions", {"integrations": [sales]}).json() == {"applied": ['integration "Sales 💶"']}
    assert Version.objects.get(name="Sales 💶").author == "administrator"
    assert [each["name"] for each in api.get("/api/v1/definitions?kind=integration").json()["items"]] == ["Sales 💶"]

    started = api.send("/api/v1/runs", {"kind": "integration", "name": "sales 💶"})
    url = f"/api/v1/runs/{started.json()['id']}"
    assert (started.status_code, api.send(f"{url}/cancel").json()["status"]) == (201, "cancelled")
    assert api.put("/api/v1/files/in/sales.csv", b"id\n1\n").status_code == 204
    assert api.put("/api/v1/files/IN/Sales.csv", b"id\n7\n").status_code == 409
    assert api.put("/api/v1/files/in/sales.csv?replace=true", b"id\n1\n2\n").status_code == 204
    assert api.send(f"{url}/retry").json()["status"] == "waiting"
    deck.finish(Run.objects.get())
    assert (api.get(url).json()["rows"]["loaded"], len(dw.sql("table sales"))) == (2, 2)
    assert "Started by administrator (API)." in [line["text"] for line in api.get(f"{url}/log").json()["items"]]
    assert api.get("/api/v1/runs?status=succeeded").json()["count"] == 1
    shown = api.get("/api/v1/definitions/integration/Sales 💶").json()
    assert (shown["content"], shown["state"]["last_run"]["status"]) == (sales, "succeeded")
    assert "in/sales.csv" in api.get("/api/v1/export").text
    assert api.get("/api/v1/files/in/sales.csv").getvalue() == b"id\n1\n2\n"
    assert [api.delete("/api/v1/files/in/sales.csv").status_code for _ in range(2)] == [204, 404]


def test_one_idempotency_key_starts_one_run_even_at_the_same_moment(caller, ledgers):
    api = caller()

    def start(body):
        try:
            return api.send("/api/v1/runs", body, headers={"Idempotency-Key": "night-1"})
        finally:
            connection.close()

    assert start(PARIS | {"variables": {"STARTPERIOD": "Smarch"}}).status_code == 400  # which leaves the key unused
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(start, [PARIS] * 3))
    assert sorted(answer.status_code for answer in answers) == [200, 200, 201]
    assert {answer.json()["id"] for answer in answers} == {Run.objects.get().pk}
    assert start(PARIS | {"name": "Rome"}).status_code == 409


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"kind": "integration"}, 400, "name: Field required"),
        (PARIS | {"variabels": {}}, 400, "variabels"),
        (PARIS | {"kind": "connection"}, 400, "not something that runs"),
        (PARIS | {"name": "Oslo"}, 404, 'no integration named "Oslo"'),
        (PARIS | {"name": "a\0"}, 400, "NUL"),
        (PARIS | {"variables": {".files": "rome.csv"}}, 400, "not a variable"),
        (PARIS | {"file": "../secret-key"}, 400, "inbox"),
    ],
)
def test_a_bad_request_names_its_cause_and_starts_nothing(caller, ledgers, body, status, words):
    answer = caller().send("/api/v1/runs", body)
    assert (answer.status_code, words in answer.json()["problem"], Run.objects.count()) == (status, True, 0)


def test_an_operator_has_only_what_is_granted_and_a_viewer_only_looks(deck, caller, ledgers):
    other = deck.run("integration", "Rome", STARTPERIOD="Jan-26")
    operator, viewer = caller("operator", ["France"]), caller("viewer", ["France"])
    assert [each["name"] for each in operator.get("/api/v1/definitions").json()["items"]] == ["Paris", "France"]
    own = operator.send("/api/v1/runs", PARIS).json()["id"]
    assert [run["id"] for run in viewer.get("/api/v1/runs").json()["items"]] == [own]
    assert operator.put("/api/v1/files/paris.csv?replace=true", b"period,amount\n").status_code == 204
    refused = [
        operator.send("/api/v1/runs", PARIS | {"name": "Rome"}),
        operator.get(f"/api/v1/runs/{other.pk}/log"),
        operator.send("/api/v1/runs", PARIS | {"file": "rome.csv"}),
        operator.get("/api/v1/files/rome.csv"),
        operator.send("/api/v1/definitions", {"categories": [{"name": "Mine"}]}),
        operator.get("/api/v1/export"),
        viewer.send("/api/v1/runs", PARIS),
        viewer.send(f"/api/v1/runs/{own}/cancel"),
        viewer.get("/api/v1/files/paris.csv"),
    ]
    assert [answer.status_code for answer in refused] == [404, 404, *[403] * 7]


def test_a_token_ends_with_its_time_or_its_user_and_a_cookie_does_not_count(caller, admin_client, django_user_model):
    api = caller()
    assert admin_client.get("/api/v1/runs").status_code == 401
    Token.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert api.get("/api/v1/runs").status_code == 401
    Token.objects.update(expires_at=None)
    assert api.get("/api/v1/runs").status_code == 200
    django_user_model.objects.update(is_active=False)
    assert api.get("/api/v1/runs").status_code == 401


def test_a_file_that_an_ungranted_pipeline_reads_is_not_an_operators(deck, caller, ledgers):
    operator = caller("operator", ["France"])
    assert operator.get("/api/v1/files/paris.csv").getvalue().startswith(b"period")
    job = {"type": "integration", "integration": "Rome", "files": "paris.csv"}
    deck.apply(pipelines=[{"code": "PAY", "stages": [{"name": "a", "jobs": [job]}]}])
    assert operator.get("/api/v1/files/paris.csv").status_code == 403


def test_values_that_no_database_takes_are_refused(caller):
    api = caller()
    assert api.get(f"/api/v1/runs?offset={10**20}").status_code == 400
    assert api.send("/api/v1/runs", PARIS | {"name": "\ud800"}).status_code == 400
    assert api.post("/api/v1/definitions", "a: !!bool x", "application/yaml").status_code == 400
