"""Schedules in a real `splitdeck serve`."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.consoles import wait_for
from tests.support.pages import pick, picker

SOURCE, TARGET = ({"connection": name, "table": "rates"} for name in ("erp", "dw"))
RATES = {"name": "Rates feed", "source": SOURCE, "target": TARGET, "export_mode": "append"}
_MAKE_DUE = "from runs.schedules.models import Alarm; Alarm.objects.filter(schedule__name__in={}).update(next_at={!r})"


def make_due(console, *names):
    console.manage("shell", "--no-imports", "-c", _MAKE_DUE.format(names, "2020-01-01T06:00Z"))


def test_a_schedule_is_added_previewed_paused_and_deleted_by_clicking(page, console, erp, dw, screenshot):
    erp.sql("create table rates as select 1 id")
    run, when = {"kind": "integration", "name": "Rates feed"}, {"repeat": "daily", "at": "06:00"}
    mailed = {"SEND_MAIL": "On Success", "SEND_TO": "ops@example.com"}
    stages = [{"name": "load", "jobs": [{"type": "integration", "integration": "Rates feed"}]}]
    console.apply({"integrations": [RATES], "pipelines": [{"code": "RATES", "stages": stages, "variables": mailed}]})
    page.goto("/integrations/?q=Rates feed")
    page.get_by_role("link", name="Rates feed", exact=True).click()
    integration = page.url
    page.get_by_role("link", name="Schedule", exact=True).click()
    preview = page.locator("#next-times")
    expect(preview.get_by_role("listitem")).to_have_count(5)
    page.get_by_text("Cron", exact=True).click()
    expect(page.get_by_label("Time", exact=True)).to_be_hidden()
    page.get_by_label("Cron expression").fill("0 25 * * *")
    expect(preview).to_contain_text("bad hour")
    page.get_by_text("Weekly").click()
    page.get_by_label("Tue").check()
    pick(picker(page, "Time zone"), "Asia/Tokyo", typed="Tokyo")
    expect(preview.get_by_role("listitem").first).to_contain_text("06:00 JST")
    expect(preview).to_contain_text("Every Tuesday at 06:00")

    pick(picker(page, "What to run"), "RATES (pipeline)", typed="RATES")
    expect(page.get_by_label("Send mail")).to_contain_text("As the pipeline says (On Success)")
    expect(preview).to_contain_text("there is no mail server")
    page.get_by_label("Name").fill("Weekly rates")
    screenshot(page, "schedule-edit")
    page.get_by_label("Send mail").select_option("No")
    expect(preview).not_to_contain_text("would be refused")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("SEND_MAIL = No")).to_be_visible()

    console.apply({"schedules": [{"name": "Mailed rates", "run": run, "when": when, "variables": mailed}]})
    make_due(console, "Weekly rates", "Mailed rates")
    expect(page.locator("#live [data-status=succeeded]")).to_be_visible(timeout=60_000)
    screenshot(page, "schedule")
    page.get_by_role("link", name="RATES", exact=True).click()
    expect(page.get_by_role("link", name="Next run:")).to_be_visible()
    screenshot(page, "board-scheduled")
    page.goto(integration)
    screenshot(page, "integration-scheduled")
    page.goto("/")
    expect(page.locator("#failed")).to_contain_text("there is no mail server")
    page.locator("#failed").get_by_role("link", name="Rates feed").click()
    screenshot(page, "run-refused")
    page.goto("/schedules/")
    page.get_by_role("button", name="Pause Weekly rates").click()
    expect(page.get_by_role("row", name="Weekly rates")).to_contain_text("Paused")
    screenshot(page, "schedules")
    page.get_by_role("button", name="Resume Weekly rates").click()
    expect(page.get_by_text("Missed turns are not run")).to_be_visible()
    for name in ("Weekly rates", "Mailed rates"):
        page.get_by_role("button", name=f"Delete {name}").click()
        page.get_by_role("button", name="Delete", exact=True).click()
        expect(page.get_by_text(f'Deleted the schedule "{name}"')).to_be_visible()


@pytest.mark.long
def test_a_missed_turn_runs_once_and_its_notification_survives_a_restart(new_console, erp, dw, hook):
    erp.sql("create table rates as select 1 id")
    hook.answers = [503]
    console = new_console(workers=1)
    when = {"repeat": "daily", "at": f"{(datetime.now(UTC).hour + 12) % 24}:00"}
    console.apply(
        {
            "connections": [{"name": each.name, "url": each.url} for each in (erp, dw)],
            "integrations": [RATES],
            "webhooks": [{"name": "Chat", "url": hook.url}],
            "schedules": [{"name": "Daily", "run": {"kind": "integration", "name": "Rates feed"}, "when": when}],
        }
    )
    make_due(console, "Daily")
    log = "from runs.models import LogLine; print(*LogLine.objects.all())"
    wait_for(lambda: "answered 503" in console.manage("shell", "--no-imports", "-c", log))
    console.stop()
    console.start()
    wait_for(lambda: len(hook.events) == 2)
    assert hook.events[0] == hook.events[1] and hook.events[0]["run"]["started_by"] == 'the schedule "Daily"'
    assert dw.sql("select id from rates") == [(1,)]
