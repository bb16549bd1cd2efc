from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from console import definitions_file
from console.errors import RefusedError
from console.models import Definition
from console.shell import from_the_shell
from runs import control
from runs.models import Run
from runs.notifications import mails
from runs.notifications.delivery import deliver_to
from runs.notifications.mail_server import mail_server
from runs.notifications.models import Notification
from runs.notifications.outbox import notify
from runs.notifications.variables import mail_request
from tests.support.forms import fields_of
from tests.support.receivers import PASSWORD, USER, certificate, receiving_mail

ALWAYS = {"SEND_MAIL": "Always", "SEND_TO": "ops@example.com"}
LOGIN = {"user": USER, "password": PASSWORD}


def deliver(minutes=0):
    deliver_to(None, lambda: timezone.now() + timedelta(minutes=minutes))


@pytest.fixture
def mailing(loading, mailbox):
    loading.apply(mail_servers=[mailbox.definition | {"console_url": "https://deck.example.com/"}])
    return loading


def test_a_mail_tells_how_the_run_ended(mailing, mailbox):
    run = mailing.run(
        "integration", "Load", SEND_MAIL="ALWAYS", SEND_TO="a@example.com; o'b@example.org, a@example.com"
    )
    assert not mailbox.mails
    deliver()
    deliver(minutes=600)
    [mail], [envelope] = mailbox.mails, mailbox.envelopes
    assert (envelope.mail_from, envelope.rcpt_tos) == ("deck@example.com", ["a@example.com", "o'b@example.org"])
    assert mail["Subject"] == f"[Splitdeck] Succeeded: integration Load, run {run.pk}"
    assert "2 read, 2 loaded" in mail.get_content()
    assert f"https://deck.example.com/runs/{run.pk}/" in mail.get_content()
    assert mailing.log(run).endswith("Mail to a@example.com, o'b@example.org: Sent.")


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("always", "Cancelled Failed Succeeded"),
        ("on warning or failure", "Cancelled Failed"),
        ("On Failure", "Cancelled Failed"),
        ("ON_SUCCESS", "Succeeded"),
        ("no", ""),
    ],
)
def test_send_mail_is_heeded_each_time_that_a_retried_run_ends(mailing, mailbox, erp, when, expected):
    run = mailing.start(**ALWAYS | {"SEND_MAIL": when})
    control.cancel(run.pk, "a test")
    erp.sql("alter table t rename to away")
    assert mailing.retry(run).status == "failed"
    erp.sql("alter table away rename to t")
    assert mailing.retry(run).status == "succeeded"
    deliver()
    assert " ".join(mail["Subject"].split()[1].strip(":") for mail in mailbox.mails) == expected


def test_a_pipelines_defaults_ask_for_mail_and_survive_its_form(mailing, mailbox, admin_client):
    pipeline, variables = Definition.objects.get(name="P"), ALWAYS | {"ATTACH_LOGS": "Y"}
    mailing.apply(pipelines=[pipeline.body | {"variables": variables}])
    path = f"/pipelines/{pipeline.pk}/edit/"
    assert admin_client.post(path, fields_of(admin_client.get(path))).status_code == 302
    assert fields_of(admin_client.get(f"/runs/start/{pipeline.pk}/"))["SEND_TO"] == ["ops@example.com"]
    mailing.run(SEND_MAIL="No")
    run = mailing.run()
    run.log("A line from after its end")
    deliver()
    [log] = (attachment for mail in mailbox.mails for attachment in mail.iter_attachments())
    assert log.get_filename() == f"run-{run.pk}.log" and "Started by a test" in log.get_content()
    assert "Published" in log.get_content() and "after its end" not in log.get_content()


def test_a_long_log_is_cut_to_its_end(mailing, mailbox, monkeypatch):
    monkeypatch.setattr(mails, "MAX_LOG_BYTES", 2_000)
    run = mailing.start(**ALWAYS, ATTACH_LOGS="yes")
    run.log("é" * 5_000)
    mailing.finish(run)
    deliver()
    log = next(mailbox.mails[0].iter_attachments()).get_content()
    assert 1_990 < len(log.encode()) <= 2_000 and "Published" in log and "Started by" not in log
    assert "Only the last 2,000 bytes" in mailbox.mails[0].get_body().get_content()


@pytest.mark.parametrize("name", ["=?utf-8?q?x=0D=0ABcc:_other@example.com?=", "Bücher <&> " * 15 + "x", "N" * 200])
def test_a_name_stays_text(mailing, mailbox, name):
    mailing.define("t", "t", "append", name=name)
    run = mailing.run("integration", name, **ALWAYS)
    deliver()
    [mail] = mailbox.mails
    assert mail["Subject"] == f"[Splitdeck] Succeeded: integration {name}, run {run.pk}"
    assert "Bcc" not in mail and name in mail.get_content() and mailbox.envelopes[0].content.isascii()


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"SEND_MAIL": "sometimes"}, "Use Always, On Warning or Failure, On Failure, On Success, No"),
        ({"ATTACH_LOGS": "maybe"}, 'ATTACH_LOGS cannot be "maybe"'),
        ({"SEND_MAIL": "Always"}, "SEND_TO has no address"),
        (ALWAYS | {"SEND_TO": "ops@example"}, '"ops@example" is not a mail address'),
        (ALWAYS | {"SEND_TO": "a@example.com\r\nSubject: hello"}, '"Subject:" is not a mail address'),
        (ALWAYS | {"SEND_TO": "=?utf-8?q?a?=@example.com"}, "is not a mail address"),
        (ALWAYS | {"SEND_TO": ",".join(f"a{n}@example.com" for n in range(51))}, "at most 50"),
        (ALWAYS, "there is no mail server"),
    ],
)
def test_mail_that_cannot_be_sent_is_refused_before_the_run_starts(loading, variables, words):
    with pytest.raises(RefusedError, match=words):
        loading.start(**variables)
    assert not Run.objects.exists()


def test_only_those_who_were_put_off_are_tried_again(mailing, mailbox):
    mailbox.refusing = {"late@example.com": "450 Try later", "gone@example.com": "550 No such user"}
    run = mailing.run(SEND_MAIL="Always", SEND_TO="ok@example.com late@example.com gone@example.com")
    deliver()
    del mailbox.refusing["late@example.com"]
    deliver(minutes=1)
    assert [envelope.rcpt_tos for envelope in mailbox.envelopes] == [["ok@example.com"], ["late@example.com"]]
    assert "refused gone@example.com: 550 No such user. Gave up after attempt 2." in mailing.log(run)
    assert Run.objects.get().status == "succeeded"


@pytest.mark.parametrize("encryption", ["starttls", "tls"])
def test_the_password_goes_only_to_a_server_whose_certificate_is_trusted(loading, tmp_path, monkeypatch, encryption):
    with receiving_mail(encryption, certificate(tmp_path / "server.pem")) as box:
        loading.apply(mail_servers=[box.definition | LOGIN | {"password": "mistyped"}])
        run = loading.run(**ALWAYS)
        deliver()
        assert "certificate was not accepted" in loading.log(run) and not box.logins
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
        deliver(minutes=1)
        assert "did not accept the user and password" in loading.log(run) and "mistyped" not in loading.log(run)
        loading.apply(mail_servers=[box.definition | LOGIN])
        deliver(minutes=5)
        assert len(box.mails) == 1 and box.logins[-1] == (USER, PASSWORD)


def test_a_server_without_starttls_gets_nothing(loading, mailbox):
    loading.apply(mail_servers=[mailbox.definition | LOGIN | {"encryption": "starttls"}])
    run = loading.run(**ALWAYS)
    deliver()
    assert "STARTTLS extension not supported" in loading.log(run) and not (mailbox.mails or mailbox.logins)


def test_the_password_is_never_shown_and_is_kept_only_for_the_same_login(deck, mailbox, admin_client, monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", PASSWORD)
    server = mailbox.definition | {"encryption": "tls", "user": USER}
    with from_the_shell():
        deck.apply(mail_servers=[server | {"password": "${SMTP_PASSWORD}"}])
    sealed, exported, form = mail_server().sealed_password, definitions_file.export(), "/notifications/mail/"
    for text in exported, admin_client.get("/notifications/").text, admin_client.get(form).text:
        assert PASSWORD not in text and sealed not in text
    assert PASSWORD not in str(Definition.objects.get(name="Mail").body)
    definitions_file.apply(exported.encode())
    entered = fields_of(admin_client.get(form))
    assert admin_client.post(form, entered).status_code == 302 and mail_server().sealed_password == sealed
    assert "Enter the password" in admin_client.post(form, entered | {"user": "other"}).text
    assert "Only `splitdeck apply`" in admin_client.post(form, entered | {"password": "${SMTP_PASSWORD}"}).text
    deck.apply(mail_servers=[server | {"user": "other", "sealed_password": sealed}])
    assert "Needs its password" in admin_client.get("/notifications/").text


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (LOGIN, "only over STARTTLS or TLS"),
        ({"host": "127.0.0.1:25"}, "only the server's name"),
        ({"sender": "Deck <deck@example.com>"}, "not a mail address"),
        ({"console_url": "deck.example.com"}, "must look like"),
        ({"name": "Second"}, "only one mail server"),
    ],
)
def test_a_bad_mail_server_is_refused(mailing, mailbox, keys, words):
    with pytest.raises(RefusedError, match=words):
        mailing.apply(mail_servers=[mailbox.definition | keys])


def test_a_run_with_nothing_to_notify_pays_one_query(mailing, hook):
    mailing.apply(webhooks=[{"name": "W", "url": hook.url, "runs": [{"kind": "integration", "name": "Load"}]}])
    run = Run.objects.get(pk=mailing.run(**ALWAYS | {"SEND_MAIL": "On Failure"}).pk)
    with CaptureQueriesContext(connection) as queries:
        notify(run)
    assert len(queries) == 1 and not Notification.objects.exists()


def test_a_warning_is_mailed_with_the_failures_only_on_request():
    asked = ["On Failure", "On Warning or Failure"]
    assert [mail_request({"SEND_MAIL": when}).covers("warning") for when in asked] == [False, True]
