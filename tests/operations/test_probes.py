from django.db import connection
from prometheus_client.parser import text_string_to_metric_families

from runs.deployment import Deployment
from runs.models import Process


def figures(client, **headers):
    text = client.get("/metrics", headers=headers).content.decode()
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return text, {" ".join([it.name.removeprefix("splitdeck_"), *it.labels.values()]): it.value for it in samples}


def test_pages_are_healthy_before_loads_are_ready_and_any_host_may_ask(db, client, settings):
    settings.SECURE_SSL_REDIRECT = True
    assert client.get("/health", headers={"Host": "10.0.0.7"}).status_code == 200
    answer = client.get("/health/ready")
    assert (answer.status_code, answer.json()["queue"], answer.json()["workers"]) == (503, True, False)
    for role in Process.Role:
        Process.objects.create(role=role, host="a", pid=1)
    assert client.get("/health/ready").status_code == 200
    Deployment.change(key_proof="of another key")
    assert client.get("/health").json() == {"ok": False, "database": True, "key_and_inbox": False}


def test_without_the_database_both_probes_still_answer(transactional_db, client, monkeypatch):
    connection.close()
    monkeypatch.setitem(connection.settings_dict, "NAME", "no_such_database")
    answer = client.get("/health/ready")
    assert (answer.status_code, answer.json()) == (503, {"ok": False, "database": False})
    assert figures(client)[1]["database_up"] == 0
    monkeypatch.undo()  # the tables are emptied next


def test_metrics_count_runs_and_name_nothing(deck, erp, client):
    erp.sql("create table salaries as select 1 as id union all select 2")
    deck.define("salaries", "salaries", "append", name="Salaries")
    deck.run()
    deck.define("missing", "salaries", "append", name="Salaries")
    deck.run()
    deck.start()
    Process.objects.create(role="worker", host="payroll-host", pid=1)
    text, found = figures(client)
    expected = {"runs_last_day succeeded": 1, "runs_last_day failed": 1, "rows_last_day": 2, "unresolved_failures": 1}
    assert found.items() >= (expected | {"queue_jobs": 1, "workers idle": 1, "ready": 0, "database_up": 1}).items()
    assert not [word for word in ("salaries", "erp", "payroll") if word in text.lower()]


def test_metrics_can_ask_for_a_token(db, client, settings):
    settings.METRICS_TOKEN = "the token"
    assert client.get("/metrics", headers={"Authorization": "Bearer another"}).status_code == 401
    assert figures(client, Authorization="Bearer the token")[1]["database_up"] == 1
