import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
import yaml
from django.db import OperationalError, connection
from django.utils import timezone
from msgspec import structs

from console import definitions, definitions_file
from console.errors import RefusedError
from console.kinds import KINDS
from console.models import Definition
from integrations.locks import set_locked
from runs import control
from runs.models import Run
from runs.notifications.delivery import deliver_to
from runs.schedules import firing
from runs.schedules.models import Alarm, Turn

DAILY = {"repeat": "daily", "at": "02:30"}
PIPELINE = {"kind": "pipeline", "name": "P"}
MONTHS = [
    {"name": "Jan-31", "year": "FY31", "start": "2031-01-01", "end": "2031-01-31"},
    {"name": "Feb-31", "year": "FY31", "start": "2031-02-01", "end": "2031-02-28"},
]


def at(text):
    return datetime.fromisoformat(f"2031-{text}").replace(tzinfo=UTC)


def find(kind, name):
    return definitions.find(KINDS[kind], name)


def tick(now):
    for pk in firing.due(now := at(now) if isinstance(now, str) else now):
        firing.fire(pk, now)


def turns(name="Nightly"):
    return [f"{turn.due_at:%m-%d %H:%M}" for turn in find("schedule", name).turns.reverse()]


@pytest.fixture
def save(loading):
    def save(now="01-01", when=DAILY, **keys):
        with mock.patch("django.utils.timezone.now", return_value=at(now)):
            loading.apply(schedules=[{"name": "Nightly", "run": PIPELINE, "when": when} | keys])

    return save


@pytest.fixture
def in_periods(loading):
    """Load takes a period."""
    loading.apply(periods=MONTHS, categories=[{"name": "Actual"}], locations=[{"name": "Lyon"}])
    loading.define("t", "t", "append", location="Lyon", category="Actual")


def test_a_turn_starts_one_run_with_the_schedules_variables(save, deck, dw):
    save(variables={"EXPORTMODE": "append"})
    tick("01-01 02:29:59")
    assert not Run.objects.exists()
    tick("01-01 02:30:00")
    tick("01-01 02:30:01")
    run = deck.finish(Run.objects.get())
    assert (run.status, run.started_by) == ("succeeded", 'the schedule "Nightly"')
    assert run.variables["EXPORTMODE"] == "append" and dw.sql("select count(*) from t") == [(2,)]
    assert Alarm.objects.get().next_at == at("01-02 02:30") and Turn.objects.get().note == ""


@pytest.mark.parametrize(("day", "expected"), [("03-30", "03-30 01:00"), ("10-26", "10-26 00:30")])
def test_it_fires_once_in_a_night_when_the_clock_changes(save, deck, day, expected):
    save(day, DAILY | {"time_zone": "Europe/Berlin"})
    for minutes in range(0, 240, 5):
        tick(at(day) + timedelta(minutes=minutes))
        for run in Run.objects.filter(finished_at=None):
            deck.finish(run)
    assert turns() == [expected] and Run.objects.count() == 1


def test_two_coordinators_take_a_turn_once(save):
    save()
    pk, together = find("schedule", "Nightly").pk, threading.Barrier(4)

    def coordinate(_):
        together.wait()
        try:
            firing.fire(pk, at("01-01 02:30"))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(coordinate, range(4)))
    assert Run.objects.count() == 1 and turns() == ["01-01 02:30"]


def test_a_crash_while_firing_leaves_the_turn_due_and_no_run(save):
    save()
    with mock.patch.object(Alarm, "save", side_effect=OperationalError), pytest.raises(OperationalError):
        tick("01-01 02:30")
    assert not Run.objects.exists()
    tick("01-01 02:30:05")
    assert Run.objects.count() == 1


def test_a_turn_is_skipped_while_the_last_run_goes_on(save, deck, admin_client):
    save(when={"repeat": "minutes", "minutes": 10})
    tick("01-01 00:10")
    tick("01-01 00:20")
    run = Run.objects.get()
    assert "skipped its turn of Wed 1 Jan 2031, 00:20 UTC" in deck.log(run)
    assert f"Skipped, because run {run.pk} of this schedule had not ended." in admin_client.get("/schedules/").text
    deck.finish(run)
    tick("01-01 00:25")
    tick("01-01 00:30")
    assert Run.objects.count() == 2 and len(turns()) == 3


def test_after_downtime_only_the_latest_missed_turn_runs(save, deck, admin_client):
    save()
    tick("01-04 09:00")
    tick("01-04 09:01")
    assert turns() == ["01-04 02:30"] and Alarm.objects.get().next_at == at("01-05 02:30")
    for text in deck.log(Run.objects.get()), admin_client.get("/schedules/").text:
        assert "Turns since Wed 1 Jan 2031, 02:30 UTC were missed" in text and "of Sat 4 Jan 2031, 02:30" in text


def test_a_missed_turn_waits_for_the_run_that_the_downtime_interrupted(save, deck, admin_client):
    save()
    tick("01-01 02:30")
    tick("01-02 09:00")
    assert not firing.due(at("01-02 09:01")) and "A missed turn, once" in admin_client.get("/schedules/").text
    deck.finish(Run.objects.get())
    tick("01-02 09:05")
    assert turns() == ["01-01 02:30", "01-02 02:30"] and "is run late" in deck.log(Run.objects.first())


def test_resuming_and_changing_the_time_fire_no_missed_turn(save):
    save()
    save("01-01 01:00", paused=True)
    tick("01-02 02:30")
    save("01-03 09:00")
    tick("01-03 09:00")
    save("01-04 09:00", DAILY | {"at": "08:00"})
    tick("01-04 09:00")
    assert not turns()
    tick("01-05 08:00")
    assert turns() == ["01-05 08:00"]


def test_saving_the_same_timing_at_the_moment_of_a_turn_neither_loses_nor_repeats_it(save):
    weekly = {"repeat": "weekly", "weekdays": ["wed"], "at": "02:30"}
    save(when=weekly)
    for moment in ("01-01 02:30:00.2", "01-01 02:30:00.9"):
        save(moment, weekly | {"time_zone": "UTC"}, variables={"ATTACH_LOGS": "no"})
        tick(moment)
    assert turns() == ["01-01 02:30"]


@pytest.mark.parametrize("when", [DAILY | {"until": "2031-01-01"}, DAILY | {"repeat": "once", "date": "2031-01-01"}])
def test_a_schedule_ends(save, admin_client, when):
    save(when=when)
    tick("01-01 02:30")
    tick("01-02 02:30")
    assert turns() == ["01-01 02:30"] and "No more turns" in admin_client.get("/schedules/").text


@pytest.mark.parametrize(
    ("when", "now", "period"),
    [
        ({"day": "1", "at": "00:30", "time_zone": "Asia/Tokyo"}, "01-31 15:30", "Feb-31"),
        ({"day": "last", "at": "23:00"}, "02-01 07:00", "Jan-31"),
    ],
)
def test_the_current_period_is_that_of_the_turns_own_day(save, in_periods, when, now, period):
    save("01-15", {"repeat": "monthly", **when}, variables={"STARTPERIOD": "current"})
    tick(now)
    [step] = Run.objects.get().steps.filter(load__isnull=False)
    assert [each.name for each in step.load.plan.pov.periods] == [period]


def test_a_refused_turn_is_shown_notified_and_can_be_retried(save, deck, in_periods, admin_client, mailbox, hook, dw):
    deck.apply(mail_servers=[mailbox.definition], webhooks=[{"name": "W", "url": hook.url, "outcomes": ["failed"]}])
    save(variables={"STARTPERIOD": "Jan-31", "SEND_MAIL": "On Failure", "SEND_TO": "ops@example.com"})
    pov = find("category", "Actual"), [(find("location", "Lyon").pk, find("period", "Jan-31").pk)]
    set_locked(*pov, True, "ana")
    tick("01-01 02:30")
    run, schedule = Run.objects.get(), find("schedule", "Nightly")
    tabs = [f"/runs/{run.pk}/?tab={tab}" for tab in ("children", "totals", "timeline", "attempts", "log", "plan")]
    for path in ("/", "/schedules/", schedule.get_absolute_url(), *tabs):
        assert "which ana locked" in admin_client.get(path).text, path
    assert admin_client.get(run.definition.get_absolute_url()).status_code == 200
    for destination in None, find("webhook", "W").pk:
        deliver_to(destination, timezone.now)
    assert "which ana locked" in mailbox.mails[0].get_content()
    assert hook.events[0]["run"]["status"] == "failed" and Alarm.objects.get().next_at == at("01-02 02:30")
    set_locked(*pov, False, "ana")
    assert deck.retry(run).status == "succeeded" and dw.sql("select count(*) from t") == [(2,)]


def test_a_broken_schedule_stops_alone_until_it_is_saved_again(save, admin_client):
    save()
    save(name="Other")
    broken = find("schedule", "Nightly")
    Definition.objects.filter(pk=broken.pk).update(body=broken.body | {"when": DAILY | {"time_zone": "Gone/Away"}})
    tick("01-01 02:30")
    assert sorted(Run.objects.values_list("status", flat=True)) == ["failed", "waiting"]
    assert not firing.due(at("01-01 03:00"))
    for path in ("/", "/schedules/", broken.get_absolute_url()):
        assert "stopped until it is saved again" in admin_client.get(path).text
    save("01-01 09:00")
    assert Alarm.objects.get(pk=broken.pk).next_at == at("01-02 02:30")


def test_a_stopped_schedule_goes_on_when_it_is_saved_unchanged(save):
    save()
    with mock.patch.object(firing, "latest_turn", side_effect=KeyError):
        tick("01-01 02:30")
    assert Alarm.objects.get().next_at is None
    save("01-01 09:00")
    assert Alarm.objects.get().next_at == at("01-02 02:30")


@pytest.fixture
def turn(in_periods, save, deck):
    """Takes the turn of a day, for a load whose file goes into the current period."""

    def take(day, value="$PERIOD", mode="quick", **keys):
        columns = [{"name": "period", "value": value}, {"name": "amount", "type": "decimal"}]
        deck.define({"files": "tb.csv"}, "tb", "append", columns=columns, location="Lyon", category="Actual", mode=mode)
        save(
            day,
            when={"repeat": "once", "date": f"2031-{day}", "at": "02:30"},
            variables={"STARTPERIOD": "current"},
            **keys,
        )
        tick(f"{day} 02:30")
        return deck.finish(Run.objects.first())

    deck.write("tb.csv", "amount\n1\n")
    return take


@pytest.mark.parametrize("mode", ["quick", "standard"])
def test_last_periods_file_fails_the_turn_until_the_new_one_has_come(turn, deck, dw, mode):
    january, run = turn("01-31", mode=mode), turn("02-01", mode=mode)
    assert f"what run {january.pk} loaded into Jan-31, so it was not loaded into Feb-31" in deck.log(run)
    assert deck.retry(run).status == "failed"
    deck.write("tb.csv", "amount\n20\n")
    assert deck.retry(run).status == "succeeded"
    assert dw.sql("select period, amount from tb order by 2") == [("Jan-31", 1), ("Feb-31", 20)]


def test_a_load_by_hand_is_noted_and_never_refused_and_its_period_can_be_loaded_again(turn, deck):
    assert turn("01-30").status == "succeeded"
    deck.write("tb.csv", "amount\n2\n")
    deck.run(STARTPERIOD="Jan-31")
    assert turn("02-01").status == "failed"
    assert deck.run(STARTPERIOD="Feb-31").status == turn("02-02").status == "succeeded"


@pytest.mark.parametrize("keys", [{"allow_same_file": True}, {"value": "$YEAR"}, {"value": "$LOCATION"}])
def test_an_unchanged_file_loads_if_that_is_allowed_or_its_rows_do_not_move(turn, keys):
    assert turn("01-31", **keys).status == turn("02-01", **keys).status == "succeeded"


def test_a_bug_in_starting_fails_the_turn_and_not_the_schedule(save):
    save()
    with mock.patch.object(control, "start_steps", side_effect=KeyError("private")):
        tick("01-01 02:30")
    assert Run.objects.get().message.startswith("The run could not start. There was an unexpected KeyError.")
    assert Alarm.objects.get().next_at == at("01-02 02:30")


def test_a_schedule_round_trips_follows_a_rename_and_blocks_deletion(save):
    when = {"repeat": "weekly", "weekdays": ["monday"], "at": "12:30", "time_zone": "Asia/Tokyo", "until": "2032-01-01"}
    save(when=when, variables={"SEND_MAIL": "No"}, paused=True)
    exported = definitions_file.export()
    assert yaml.safe_load(exported)["schedules"] == [
        {"name": "Nightly", "run": PIPELINE, "when": when, "variables": {"SEND_MAIL": "No"}, "paused": True}
    ]
    definitions_file.apply(exported.encode())
    assert definitions_file.export() == exported
    definitions.change(KINDS["pipeline"], find("pipeline", "P"), lambda spec: structs.replace(spec, code="Q"))
    assert find("schedule", "Nightly").body["run"] == {"kind": "pipeline", "name": "Q"}
    with pytest.raises(RefusedError, match='used by schedule "Nightly"'):
        definitions.delete(find("pipeline", "Q"))


def test_deleting_a_schedule_keeps_its_runs(save):
    save()
    tick("01-01 02:30")
    definitions.delete(find("schedule", "Nightly"))
    assert Run.objects.count() == 1 and not firing.due(at("12-31"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"run": {"kind": "connection", "name": "erp"}}, "not something that runs"),
        ({"run": {"kind": "pipeline", "name": "Load"}}, 'no pipeline named "Load"'),
        ({"variables": {"COLOUR": "red"}}, '"COLOUR" is not a variable'),
        ({"variables": {".pov": "{}"}}, "not a variable that can be set"),
        ({"variables": {"EXPORTMODE": "sideways"}}, "sideways"),
        ({"variables": {"SEND_TO": "nobody"}}, "not a mail address"),
    ],
)
def test_a_bad_schedule_is_refused_when_it_is_saved(save, keys, words):
    with pytest.raises(RefusedError, match=words):
        save(**keys)
    assert not Alarm.objects.exists()
