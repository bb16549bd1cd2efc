import json
import logging
import threading
from contextlib import contextmanager
from urllib.parse import quote

import pytest
import redis
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.utils import timezone
from psycopg import sql

from api.models import Token
from console.models import Definition
from engine.postgres.session import SPARE_SESSIONS
from runs.models import Run
from runs.notifications.delivery import deliver_to
from tests.support.crawling import crawl
from tests.support.databases import query
from tests.support.forms import fields_of
from tests.support.receivers import certificate, receiving_calls, receiving_mail
from tests.support.replicating import Replicating

# In every planted secret, at both ends, so that it is found however it is escaped or cut.
MARK = "zebra7"
AWKWARD = f"{MARK} p@ss/w?rd#%41'\"\\<é>{MARK}"


@contextmanager
def overhearing(url):
    """Every command that Redis is sent, since jobs do not stay there."""
    heard = []
    with (
        redis.Redis.from_url(url, encoding_errors="replace", socket_timeout=None) as valkey,
        valkey.monitor() as monitor,
    ):

        def listen():
            while "ECHO enough" not in heard[-1:]:
                heard.append(monitor.next_command()["command"])

        (listener := threading.Thread(target=listen)).start()
        try:
            yield heard
        finally:
            valkey.echo("enough")
            listener.join()


def stored_rows():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'select t::text from "{table}" t')
            yield f"the table {table}", str(cursor.fetchall())


@pytest.fixture
def awkward_url(erp):
    """Of a role that has all of erp's rights."""
    query(erp.superuser_url, sql.SQL("create role planted login password {} in role erp").format(AWKWARD))
    yield f"postgresql://planted:{quote(AWKWARD, safe='')}@{erp.url.partition('@')[2]}"
    query(erp.superuser_url, "drop owned by planted cascade; drop role planted")


def test_planted_secrets_turn_up_nowhere(
    deck, erp, dw, awkward_url, servers, home, settings, admin_client, admin_user, caplog, tmp_path, monkeypatch
):
    caplog.set_level(logging.INFO)
    token = Token.issue(admin_user, "a script")
    script = Client(headers={"Authorization": f"Bearer {token}"})
    place, seen = erp.url.partition("@")[2], {}
    context = certificate(tmp_path / "server.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    erp.sql("create table t (id int primary key); insert into t values (1)")

    with overhearing(servers.valkey_url) as heard, receiving_mail("tls", context) as box, receiving_calls() as hook:
        deck.apply(
            connections=[{"name": "erp", "url": awkward_url}, {"name": "warehouse"}],
            mail_servers=[box.definition | {"user": "postie", "password": f"{MARK}-mail"}],
            webhooks=[{"name": "Chat", "url": f"{hook.url}&key={MARK}", "secret": f"{MARK}-signing"}],
        )
        hook.answers += [500] * 9
        deck.define("t", "t", "append", {"dimension": "id"})
        (replicating := Replicating(deck, erp, dw)).define(target={"table": "copy"})
        assert deck.run(SEND_MAIL="Always", SEND_TO="ops@example.com").status == "succeeded"
        SPARE_SESSIONS.close_idle(0)
        with monkeypatch.context() as broken:  # an error that nobody has foreseen, with its traceback
            broken.setattr("engine.postgres.session.Session.connect", lambda *_, **__: 1 / 0)
            run = deck.start()
            deck.work()
        assert deck.finish(run).status == "failed"
        deck.apply(connections=[{"name": "erp", "url": awkward_url.replace("p%40ss", "wrong")}])
        assert "authentication failed" in deck.run().message
        assert "authentication failed" in replicating.failure()
        for webhook in None, Definition.objects.get(name="Chat").pk:
            deliver_to(webhook, timezone.now)
        assert box.logins and hook.calls
        seen["the webhook's calls"] = json.dumps(hook.events)
        for each in Definition.objects.filter(kind__in=["connection", "webhook", "mail server"]).exclude(
            name="warehouse"
        ):
            form = {"connection": f"/connections/{each.pk}/edit/", "webhook": f"/notifications/webhooks/{each.pk}/"}
            form = form.get(each.kind, "/notifications/mail/")
            entered = fields_of(admin_client.get(form)) | {"test_to": "ops@example.com"}
            seen[f"{form} tested"] = admin_client.post(f"{form}test/", entered).text
            refused = {"name": "", "host": "", "password": AWKWARD, "secret": AWKWARD, "url": AWKWARD}
            seen[f"{form} refused"] = admin_client.post(form, entered | refused).text

    unescaped = [
        f"{scheme}://me:{password}@{place}"
        for scheme in ("postgresql", "mysql")
        for password in (
            AWKWARD,
            f"{MARK}@{MARK}",
            f"{MARK}/{MARK}",
            f"1/{MARK}?{MARK}={MARK}",
            f"{MARK}%zz",
            f"[{MARK}",
        )
    ]
    files = [yaml.safe_dump({"connections": [{"name": "bad", "url": url}]}) for url in unescaped]
    files += [f"webhooks:\n- name: Bad\n  secret: {start}{MARK}\n" for start in "!*&[{\"'%@"]
    for text in files:
        upload = {"file": SimpleUploadedFile("a.yaml", text.encode())}
        seen[f"the import of {text}"] = admin_client.post("/promotion/import/", upload).text
        seen[f"the API's answer to {text}"] = script.post("/api/v1/definitions", text, "application/yaml").text
    seen["a wrong token"] = Client().get("/api/v1/runs", headers={"Authorization": f"Bearer {MARK}"}).text
    Client().post("/login/", {"username": MARK, "password": MARK})  # as when a password is typed in the wrong field

    calls = ["export", "definitions", "runs", *(f"definitions/{it.kind}/{it.name}" for it in Definition.objects.all())]
    calls += [f"runs/{run.pk}{part}" for run in Run.objects.all() for part in ("", "/log")]
    answers = crawl(admin_client, "/", "/promotion/export/") | crawl(script, *(f"/api/v1/{call}" for call in calls))
    assert all(answers[f"/api/v1/{call}"].status_code == 200 for call in calls)
    seen |= {url: answer.body.decode(errors="replace") for url, answer in answers.items()}
    assert len(heard) > 1 and heard[-1] == "ECHO enough"
    assert "ZeroDivisionError" in caplog.text
    seen |= {"Redis": "\n".join(heard), "the log": caplog.text}
    seen |= {log.name: log.read_text() for log in home.logs.iterdir()}
    assert not [where for where, text in seen.items() if "gAAAAA" in text], "an encrypted secret is shown"
    seen |= stored_rows()
    secrets = [MARK, token[-20:], settings.SECRET_KEY, dw.database.password.text, *servers.passwords.values()]
    assert not [where for where, text in seen.items() if any(secret in text for secret in secrets)]
