import hmac
import threading
import time
from contextlib import suppress
from datetime import timedelta
from unittest import mock

import pytest
import yaml
from django.db import OperationalError, transaction
from django.utils import timezone
from msgspec import structs

from console import definitions, definitions_file
from console.errors import RefusedError
from console.kinds import KINDS
from console.models import Definition
from runs import control
from runs.errands import Errands
from runs.models import Run
from runs.notifications import delivery, network, outbox
from runs.notifications.models import Notification
from runs.report import report
from tests.support.consoles import wait_for
from tests.support.forms import fields_of
from tests.support.receivers import certificate, receiving_calls


def deliver(minutes=0):
    now = timezone.now() + timedelta(minutes=minutes)
    for destination in delivery.destinations_due(now):
        delivery.deliver_to(destination, lambda: now)


@pytest.fixture
def hooked(loading, hook):
    loading.apply(webhooks=[{"name": "Chat", "url": hook.url, "secret": "sh4red"}])
    return loading


def test_a_webhook_gets_the_signed_report(hooked, hook):
    run = hooked.run()
    deliver()
    [call], [event] = hook.calls, hook.events
    assert call.path == "/hooks/t0ken?team=7" and call.headers["Content-Type"] == "application/json"
    assert call.headers["X-Splitdeck-Signature"] == "sha256=" + hmac.new(b"sh4red", call.body, "sha256").hexdigest()
    assert event["run"] == report(run) | {"kind": "pipeline", "name": "P", "started_by": "a test", "url": None}
    assert event["event"] == "run.ended" and hooked.log(run).endswith('Webhook "Chat": Sent.')


def test_a_webhook_hears_only_of_its_runs_and_outcomes_even_after_a_rename(loading, hook):
    watched = {"runs": [{"kind": "pipeline", "name": "P"}], "outcomes": ["succeeded"]}
    loading.apply(webhooks=[{"name": "Chat", "url": hook.url, **watched}])
    loading.run("integration", "Load")
    control.cancel(loading.start().pk, "a test")
    run = loading.start()
    definitions.change(KINDS["pipeline"], run.definition, lambda spec: structs.replace(spec, code="Q"))
    loading.finish(run)
    deliver()
    assert [event["run"]["id"] for event in hook.events] == [run.pk]


def test_attempts_back_off_under_one_id_and_give_up_without_touching_the_run(hooked, hook):
    hook.answers = [503] * 20
    run = hooked.run()
    deliver()
    deliver(minutes=0.1)
    assert len(hook.calls) == 1 and "The server answered 503. Trying again in 15" in hooked.log(run)
    for days in range(1, 12):
        deliver(minutes=days * 1440)
    assert len(hook.calls) == 9 and len({event["id"] for event in hook.events}) == 1
    assert hooked.log(run).endswith("Gave up after attempt 9.") and "t0ken" not in hooked.log(run)
    assert (Notification.objects.get().status, Run.objects.get().status) == ("failed", "succeeded")


def test_a_delivery_that_a_crash_cut_short_is_made_again(hooked, hook):
    hooked.run()
    with mock.patch.object(delivery, "_record", side_effect=OperationalError), pytest.raises(OperationalError):
        deliver()
    deliver(minutes=1)
    assert len(hook.events) == 1
    deliver(minutes=4)
    assert hook.events == [hook.events[0]] * 2 and Notification.objects.get().status == "succeeded"


def test_an_ending_that_is_rolled_back_notifies_no_one(hooked):
    run = hooked.start()
    with transaction.atomic():
        control.cancel(run.pk, "a test")
        assert Notification.objects.count() == 1
        transaction.set_rollback(True)
    assert not Notification.objects.exists()


def test_a_bug_in_the_outbox_leaves_the_run_as_it_ended(hooked):
    with mock.patch.object(outbox, "report", return_value={"message": "\0"}):  # which PostgreSQL refuses
        run = hooked.run()
    assert run.status == "succeeded" and "notifications could not be prepared" in hooked.log(run)


def test_a_redirect_is_not_followed(hooked, hook):
    hook.answers = [307]
    run = hooked.run()
    deliver()
    assert len(hook.calls) == 1 and "307, a redirect, which is not followed" in hooked.log(run)


def silent(call):
    call.rfile.read(1)


def trickling(call):
    with suppress(OSError):
        call.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        while call.wfile.write(b"."):
            time.sleep(0.02)


@pytest.mark.parametrize(
    ("answer", "limit", "words"),
    [(silent, "SILENCE_SECONDS", "did not answer within"), (trickling, "TOTAL_SECONDS", "had not finished answering")],
)
def test_a_server_that_never_finishes_is_left(hooked, hook, monkeypatch, answer, limit, words):
    monkeypatch.setattr(network, limit, 0.3)
    hook.answers = [answer]
    run = hooked.run()
    deliver()
    assert words in hooked.log(run) and Notification.objects.get().status == "waiting"


def test_a_stuck_webhook_holds_up_no_other(hooked, hook):
    released = threading.Event()
    hook.answers = [lambda _: released.wait(60)]
    with receiving_calls() as other:
        hooked.apply(webhooks=[{"name": "Other", "url": other.url}])
        hooked.run()
        delivery.deliver_due(Errands(2), timezone.now())
        assert wait_for(Notification.objects.filter(status="succeeded").first).destination == 'Webhook "Other"'
        assert not Notification.objects.exclude(problem="").exists()
        released.set()
        wait_for(Notification.objects.exclude(problem="").exists)


@pytest.mark.parametrize(("for_name", "words"), [(None, "Sent."), ("other.example.com", "IP address mismatch.")])
def test_https_checks_the_name_in_the_certificate(loading, tmp_path, monkeypatch, for_name, words):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    with receiving_calls(certificate(tmp_path / "server.pem", for_name)) as server:
        loading.apply(webhooks=[{"name": "Chat", "url": server.url}])
        run = loading.run()
        deliver()
    assert words in loading.log(run) and "127.0.0.1" not in loading.log(run) and bool(server.calls) != bool(for_name)


def test_calls_to_a_deleted_webhook_are_given_up(hooked, hook):
    run = hooked.run()
    definitions.delete(Definition.objects.get(name="Chat"))
    deliver()
    assert "has been deleted. Gave up" in hooked.log(run) and not hook.calls


def test_the_address_and_secret_are_kept_but_never_shown(hooked, hook, admin_client):
    stored, exported = Definition.objects.get(name="Chat"), definitions_file.export()
    assert yaml.safe_load(exported)["webhooks"] == [{"name": "Chat"}]
    form = admin_client.get(stored.get_absolute_url())
    for text in str(stored.body), form.text, admin_client.get("/notifications/").text:
        assert "t0ken" not in text and "sh4red" not in text
    definitions_file.apply(exported.encode())
    assert admin_client.post(stored.get_absolute_url(), fields_of(form)).status_code == 302
    assert Definition.objects.get(name="Chat").body == stored.body
    definitions.delete(stored)
    definitions_file.apply(exported.encode())
    assert "Needs its address" in admin_client.get("/notifications/").text


@pytest.mark.parametrize(
    "url",
    [
        "ftp://127.0.0.1/t0ken",
        "127.0.0.1/t0ken",
        "http://127.0.0.1:t0ken/",
        "http://a:t0ken@127.0.0.1/",
        "http://t0ken x",
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(deck, url):
    with pytest.raises(RefusedError, match="The address") as refusal:
        deck.apply(webhooks=[{"name": "Chat", "url": url}])
    assert "t0ken" not in str(refusal.value)
