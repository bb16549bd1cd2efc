from base64 import b64encode

import pytest
from django.test import Client

from integrations.dimensions.store import hierarchy
from runs import control
from runs.models import Run

JOBS = "/aif/rest/V1/jobs"
FILES = "/interop/rest/11.1.2.3.600/applicationsnapshots"


def basic(password="a long password"):
    credentials = b64encode(f"administrator:{password}".encode()).decode()
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Basic {credentials}"})


@pytest.fixture
def script(caller, ledgers):
    caller()
    return basic()


@pytest.mark.parametrize(
    ("job", "total"),
    [
        ({"jobType": "INTEGRATION", "jobName": "Paris", "periodName": "{Feb-26}", "importMode": "REPLACE"}, 20),
        ({"jobType": "integration", "jobName": "PARIS", "periodName": "{jan-26}{MAR-26}", "exportMode": "merge"}, 321),
        ({"jobType": "DataRule", "jobName": "Paris", "startPeriod": "Jan-26", "endPeriod": "Feb-26"}, 21),
        ({"jobType": "BATCH", "jobName": "both"}, 600),
        ({"jobType": "PIPELINE", "jobName": "close", "variables": {"StartPeriod": "feb-26", "SEND_MAIL": "no"}}, 20),
    ],
)
def test_each_job_type_starts_and_is_polled_in_any_letter_case(deck, dw, script, job, total):
    deck.apply(
        batches=[{"name": "Both", "type": "data", "start_period": "Mar-26", "jobs": ["Paris", "Rome"]}],
        pipelines=[
            {"code": "CLOSE", "stages": [{"name": "a", "jobs": [{"type": "integration", "integration": "Rome"}]}]}
        ],
    )
    started = script.post(JOBS, job, "application/json").json()
    assert (started["status"], started["jobStatus"]) == (-1, "RUNNING"), started
    deck.finish(Run.objects.get(pk=started["jobId"]))
    ended = script.get(f"{JOBS}/{started['jobId']}").json()
    assert (ended["status"], ended["jobStatus"], dw.sql("select sum(amount) from ledger")) == (0, "SUCCESS", [(total,)])
    assert b"Published." in script.get(f"{FILES}/{ended['logFileName']}/contents").getvalue()


def test_a_file_is_uploaded_once_loaded_by_name_downloaded_and_deleted(deck, dw, script):
    def upload(content):
        return script.post(f"{FILES}/late.csv/contents?extDirPath=inbox/q1", content, "application/octet-stream").json()

    assert upload(b"period,amount\nJan-26,7\n")["status"] == 0
    assert upload(b"other") == {"status": 1, "details": 'The inbox already has "q1/late.csv".'}
    job = {"jobType": "INTEGRATION", "jobName": "Paris", "periodName": "{Jan-26}", "fileName": "inbox/q1/late.csv"}
    deck.finish(Run.objects.get(pk=script.post(JOBS, job, "application/json").json()["jobId"]))
    assert dw.sql("select amount from ledger") == [(7,)]
    assert script.get(f"{FILES}/inbox%5Cq1%5Clate.csv/contents").getvalue().endswith(b",7\n")
    assert [script.delete(f"{FILES}/q1/late.csv").json()["status"] for _ in range(2)] == [0, 1]


def test_failures_cancellations_and_bad_parameters_have_their_numbers(deck, script):
    def start(**job):
        body = {"jobType": "INTEGRATION", "jobName": "Paris", "periodName": "{Jan-26}"} | job
        return script.post(JOBS, body, "application/json").json()

    def state(run):
        answer = script.get(f"{JOBS}/{run.pk}").json()
        return answer["status"], answer["jobStatus"]

    assert state(deck.finish(Run.objects.get(pk=start(fileName="missing.csv")["jobId"]))) == (1, "FAILED")
    run = Run.objects.get(pk=start()["jobId"])
    Run.objects.filter(pk=run.pk).update(cancelling=True)
    assert state(run) == (2, "RUNNING")
    control.cancel(run.pk, "a test")
    assert state(run) == (3, "FAILED")
    for wrong in {"jobType": "REPORT"}, {"jobName": "Oslo"}, {"periodName": "{Smarch}"}, {"exportMode": "Sideways"}:
        refused = start(**wrong)
        assert (refused["status"], next(iter(wrong.values())).strip("{}") in refused["details"]) == (4, True)
    assert Run.objects.count() == 2


def test_a_quick_integration_passes_over_what_oracle_demands_but_never_loads_when_told_not_to(deck, erp, script):
    erp.sql("create table plain as select 1 id")
    deck.define("plain", "plain", "append")
    job = {"jobType": "INTEGRATION", "jobName": "Load", "periodName": "{Jan-26}", "importMode": "Direct"}
    run = deck.finish(Run.objects.get(pk=script.post(JOBS, job, "application/json").json()["jobId"]))
    assert (run.status, "STARTPERIOD does not apply" in deck.log(run)) == ("succeeded", True)
    assert script.post(JOBS, job | {"importMode": "NONE"}, "application/json").json()["status"] == 4


def test_guessing_is_throttled_here_and_on_the_login_page_alike(script, client):
    answers = [basic("guess").get(f"{JOBS}/1") for _ in range(6)]
    assert [answer.status_code for answer in answers] == [*[401] * 5, 429]
    assert answers[0]["WWW-Authenticate"].startswith("Basic")
    login = {"username": "administrator", "password": "a long password"}
    assert "Too many failed logins" in client.post("/login/", login).text
    assert client.post("/login/", login, REMOTE_ADDR="127.0.0.2").status_code == 302


def test_an_export_mode_reaches_a_load_of_members_and_an_empty_file_name_is_refused(deck, script):
    deck.write("members.csv", "name,parent\nBank,\n")
    loader = {"name": "M", "source": {"files": "members.csv"}, "target": {"dimension": "A"}, "export_mode": "replace"}
    deck.apply(dimensions=[{"name": "A", "members": [{"name": "Cash"}]}], integrations=[loader])
    job = {"jobType": "INTEGRATION", "jobName": "M", "exportMode": "Merge"}
    assert script.post(JOBS, job | {"fileName": "inbox/"}, "application/json").json()["status"] == 4
    deck.finish(Run.objects.get(pk=script.post(JOBS, job, "application/json").json()["jobId"]))
    assert {member.name for member in hierarchy("A").members} == {"Bank", "Cash"}
