from datetime import timedelta

import pytest
from django.db.models import F
from django.db.models.functions import Now

from console import definitions
from console.errors import RefusedError
from console.history.models import Version
from console.history.restoring import restore
from engine.errors import TransientError
from engine.replication import following
from replication import alerts, control, removal
from replication.models import Follower, Installation
from runs.models import Run
from runs.notifications.models import Notification
from runs.pages.dashboard import unresolved_failures


def try_again(r):
    Follower.objects.update(due_at=Now())
    assert r.tick() == 1


def test_each_stop_leaves_one_failed_run_with_its_mail_and_webhook(r, deck, erp, documents):
    deck.apply(webhooks=[{"name": "Chat", "url": "http://127.0.0.1:1/", "outcomes": ["failed"]}])
    deck.apply(replication_groups=[{"name": "G", "send_to": "group@example.com"}])
    for send_to in "books@example.com", "":
        control.start(r.define(send_to=send_to, group="G"))
        r.tick()
        erp.sql("alter table t disable trigger user")
        r.tick(measuring=True)
        try_again(r)
        assert "is disabled" in unresolved_failures(Run.objects.all()).get().message
        control.request(r.definition, "reinstall")
        r.tick()
        assert not unresolved_failures(Run.objects.all()).exists()
    assert [run.status for run in Run.objects.order_by("pk")] == ["failed", "succeeded"] * 2
    told = ["Mail to books@example.com", 'Webhook "Chat"', "Mail to group@example.com", 'Webhook "Chat"']
    assert [str(each) for each in Notification.objects.all()] == told
    with pytest.raises(RefusedError, match="not a mail address"):
        r.define(send_to="books")


def test_a_passing_problem_is_reported_only_once_it_has_lasted(r, documents, monkeypatch):
    def fail(*_):
        raise TransientError("The source is away.")

    monkeypatch.setattr(following, "follow", fail)
    control.start(r.define())
    r.tick()
    assert not Run.objects.exists()
    Follower.objects.update(failures=alerts.PATIENCE)
    try_again(r)
    assert Run.objects.get().message == "The source is away."


def test_one_that_is_restored_before_its_triggers_were_removed_goes_on(r, erp, documents):
    r.define()
    Follower.objects.create(definition=r.definition, turn=10**6)
    r.run()
    definitions.delete(r.definition)
    restore(Version.objects.filter(kind="replication").earliest("pk"))
    erp.sql("delete from t where id = 1")
    r.run()
    removal.remove(Installation.objects.get().pk)
    erp.sql("delete from t where id = 2")
    r.run()
    r.assert_equal()


def test_an_emptied_target_is_filled_again_though_the_source_is_quiet(r, dw, documents):
    control.start(r.define())
    r.tick()
    dw.sql("truncate t")
    Follower.objects.update(applied_at=F("applied_at") - timedelta(minutes=6))
    assert [r.tick(), r.tick()] == [1, 0]
    r.assert_equal()
