"""Real runs on a real console, watched as an administrator would."""

import re
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.browser import open_context

LEDGER = """
    create table ledger as
    select n as line, 'E' || (1 + floor(sqrt(n % 144)))::int as entity, 'P' || (1 + n % 2) as period,
           (n * 1.01)::numeric(18,2) as amount
    from generate_series(1, 14400) n
"""
# Counting does not need `memo`, so only reading the rows is slow.
SLOW = """
    create function slowly(line int) returns text stable language plpgsql
        as 'begin perform pg_sleep(0.01); return repeat(''x'', 2000); end';
    create view slow as select *, slowly(line) as memo from ledger
"""
PHONE = {"width": 390, "height": 844}


@pytest.fixture
def ledger(erp, dw):
    erp.sql(LEDGER)


def define(console, code, table, mode="append", later=(), **target):
    """A pipeline that splits `table` by entity, and then runs a plain load of each of the `later` tables."""

    def integration(name, source, **more):
        return {"name": name, "source": {"connection": "erp", "table": source}, "export_mode": mode, **more}

    first = {"connection": "dw", "table": "facts", "amounts": ["amount"], **target}
    integrations = [integration(f"{code} GL", table, target=first)]
    split = {"type": "smart_split", "integration": f"{code} GL", "dimension": "entity", "method": "single"}
    stages = [{"name": "Ledger", "jobs": [split]}]
    for name in later:
        copy = {"connection": "dw", "table": f"{name}_copy"}
        integrations.append(integration(f"{code} {name}", name, target=copy, export_mode="append"))
        stages.append({"name": name.title(), "jobs": [{"type": "integration", "integration": f"{code} {name}"}]})
    console.apply({"integrations": integrations, "pipelines": [{"code": code, "stages": stages}]})


def open_dialog(page, code):
    page.goto(f"/pipelines/?q={code}")
    page.get_by_role("button", name=f"Preview and run {code}").click()
    return page.get_by_role("dialog")


def start(page, code):
    open_dialog(page, code).get_by_role("button", name="Run", exact=True).click()
    open_run(page, code)


def open_run(page, code):
    """The list of pipelines asks the dialog to lead to the board."""
    page.wait_for_url(re.compile(r"/pipelines/\d+/$"))
    page.goto(f"/runs/?q={code}")
    page.get_by_role("link", name=f"{code} #").click()


def status(page):
    return page.locator(".page-heading .status-badge")


def close_panel(page):
    expect(page.locator("#panel")).to_be_focused()
    page.keyboard.press("Escape")


def next_polls(page, count=2):
    for _ in range(count):
        with page.expect_response(lambda response: response.request.headers.get("hx-trigger") == "live-poll"):
            pass


def fits_a_phone(page, screenshot, name):
    wide = page.viewport_size
    page.set_viewport_size(PHONE)
    screenshot(page, name)
    fits = page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.set_viewport_size(wide)
    return fits


def test_a_split_is_previewed_run_and_accounted_for(page, console, ledger, erp, dw, screenshot):
    erp.sql("create table rates as select 1 as rate")
    dw.sql("create table facts (line int, entity text, period text, amount numeric(18,2))")
    dw.sql("insert into facts values (0, 'E1', 'P1', 5), (0, 'E1', 'P2', 5), (0, 'E1', 'P9', 7)")
    [(total,)] = erp.sql("select sum(amount) from ledger")
    define(console, "GREEN", "ledger", "replace", later=["rates"], clear_region=["period"])

    dialog = open_dialog(page, "GREEN")
    expect(dialog.locator(".child-bars tr")).to_have_count(12)
    expect(dialog).to_contain_text(f"{total:,}")
    expect(dialog).to_contain_text(re.compile(r"2 rows\s+where period is\s+P1\s*P2"))
    expect(dialog).to_contain_text("Will be created")
    screenshot(page, "run-dialog")
    dialog.get_by_label("Export mode").select_option("append")
    expect(dialog.locator(".forecast")).to_have_count(2)
    expect(dialog).not_to_contain_text("Will clear")
    dialog.get_by_label("Export mode").select_option("")
    expect(dialog).to_contain_text("Will clear")
    dialog.get_by_role("button", name="Run", exact=True).dblclick()

    open_run(page, "GREEN")
    expect(status(page)).to_have_text("Succeeded")
    assert dw.sql("select count(*), sum(amount) from facts") == [(14401, total + Decimal(7))]
    expect(page.locator("[data-segment=succeeded]")).to_have_count(13)
    expect(page.locator("[data-poll]")).to_have_count(0)
    screenshot(page, "run-green")
    assert fits_a_phone(page, screenshot, "run-green-phone")

    page.get_by_title("GREEN GL-E3: succeeded").click()
    expect(page.locator("#panel")).to_contain_text(re.compile(r"entity is\s+E3"))
    close_panel(page)
    for tab, text in {
        "Control totals": "Match",
        "Timeline": "Count and load 12 children",
        "Attempts": "Count and load 1 child",
        "Log": "Counted 14,400 rows in 12 child loads.",
        "Plan": "By entity, Single, Parallel",
    }.items():
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator("#details")).to_contain_text(text)
        screenshot(page, f"run-{tab.split()[-1].lower()}")
        assert fits_a_phone(page, screenshot, f"run-{tab.split()[-1].lower()}-phone")
    page.reload()
    expect(page.locator("#details")).to_contain_text("By entity, Single, Parallel")

    page.get_by_role("button", name="Run again").click()
    expect(page.get_by_role("dialog")).to_contain_text("14,400 rows")
    page.goto("/runs/?q=GREEN")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_a_bad_value_is_shown_put_right_and_retried(page, console, ledger, erp, dw, screenshot):
    erp.sql("create table typed as select line, entity, amount::text from ledger; create table rates (rate int)")
    erp.sql("update typed set amount = '<b>12x</b>' where line in (4, 100)")
    define(console, "RED", "typed", later=["rates"])
    start(page, "RED")
    expect(status(page)).to_have_text("Failed")
    expect(page.locator("#run-message")).to_contain_text("<b>12x</b>")
    expect(page.locator("#steps")).to_contain_text('Skipped, because "Ledger" did not succeed.')
    expect(page.get_by_role("link", name="Edit the integration")).to_be_visible()
    screenshot(page, "run-failed")
    assert fits_a_phone(page, screenshot, "run-failed-phone")
    run_url = page.url

    page.goto("/")
    expect(page.locator("#failed")).to_contain_text("RED")
    screenshot(page, "dashboard-failed")
    page.locator("#failed").get_by_role("link", name="RED").click()
    page.get_by_role("link", name="2 failed").click()
    expect(page.locator("#children tbody tr")).to_have_count(2)
    expect(page.get_by_label("Status")).to_have_value("failed")

    erp.sql("update typed set amount = '1' where line in (4, 100)")
    page.locator("#children").get_by_role("link", name="RED GL-E3").click()
    expect(page.locator("#child-log")).to_contain_text("<b>12x</b>")
    screenshot(page, "run-child")
    page.get_by_role("button", name="Retry this child").click()
    expect(page.locator("#run-message")).to_contain_text("1 of the children")
    assert dw.sql("select to_regclass('facts')") == [(None,)]

    page.get_by_role("button", name="Retry all unfinished").click()
    expect(status(page)).to_have_text("Succeeded")
    assert dw.sql("select count(*), sum(amount) from facts") == erp.sql(
        "select count(*), sum(amount::numeric) from typed"
    )
    page.goto(f"{run_url}?tab=timeline")
    screenshot(page, "run-timeline-retried")
    page.get_by_role("link", name="Log", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert "RED GL-E3 retried by admin." in download.value.path().read_text()
    page.goto("/")
    expect(page.locator("#failed").get_by_role("link", name="RED")).to_have_count(0)


def test_polling_leaves_the_reader_alone_and_a_slow_run_is_cancelled(page, console, ledger, erp, dw, screenshot):
    erp.sql(SLOW + "; create table rates (rate int)")
    define(console, "SLOW", "slow", later=["rates"])
    start(page, "SLOW")
    expect(page.locator("[data-segment=running]")).to_have_count(12)
    expect(page.locator("#figures")).to_contain_text(re.compile(r"Reading time left\s*\d"))
    expect(page.locator("#steps")).to_contain_text(re.compile(r"SLOW rates\s+Waiting for"))
    screenshot(page, "run-running")

    search = page.get_by_role("searchbox")
    search.press_sequentially("GL-E1")
    expect(page.locator("#children tbody tr")).to_have_count(4)
    page.set_viewport_size({"width": 1440, "height": 700})
    page.evaluate("scrollTo(0, 60)")
    figures = page.locator("#figures").inner_text()
    next_polls(page)
    assert page.locator("#figures").inner_text() != figures
    expect(search).to_be_focused()
    expect(search).to_have_value("GL-E1")
    expect(page.locator("#children tbody tr")).to_have_count(4)
    assert page.evaluate("scrollY") == 60

    child = page.locator("#children").get_by_role("link", name="SLOW GL-E10")
    child.click()
    next_polls(page)
    expect(page.locator("#child-actions")).to_contain_text("Running")
    close_panel(page)
    expect(child).to_be_focused()

    dashboard = page.context.new_page()
    dashboard.goto("/")
    expect(dashboard.locator("#running")).to_contain_text("12 running")
    screenshot(dashboard, "dashboard-running")
    assert fits_a_phone(dashboard, screenshot, "dashboard-phone")

    page.get_by_role("button", name="Cancel").click()
    screenshot(page, "run-cancel")
    page.get_by_role("button", name="Keep running").click()
    next_polls(page, 1)
    expect(status(page)).to_have_text("Running")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel the run").click()
    expect(status(page)).to_have_text("Cancelled")
    expect(page.locator("[data-poll]")).to_have_count(0)
    screenshot(page, "run-cancelled")
    expect(dashboard.locator("#running")).to_have_count(0)
    assert dw.sql("select to_regclass('facts')") == [(None,)]


def test_sources_that_do_not_answer_hold_up_neither_the_dialog_nor_run(page, console, ledger, erp):
    views = [f"stuck{number}" for number in range(7)]
    erp.sql(";".join(f"create view {name} as select 1 as n from pg_sleep(60)" for name in views))
    define(console, "STUCK", "ledger", later=views)
    dialog = open_dialog(page, "STUCK")
    expect(dialog.locator(".child-bars tr")).to_have_count(12)
    expect(dialog.locator("[data-preview]")).to_have_count(7)
    dialog.get_by_role("button", name="Run", exact=True).click()
    open_run(page, "STUCK")
    expect(page.locator("[data-segment=succeeded]")).to_have_count(12)
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel the run").click()
    expect(status(page)).to_have_text("Cancelled")


def test_times_and_days_are_those_of_the_browser(
    browser, browser_errors, console, administrator_cookie, ledger, screenshot
):
    define(console, "ZONE", "ledger")
    console.report("run", "pipeline", "ZONE")
    with open_context(browser, console.url, browser_errors, timezone_id="Pacific/Kiritimati") as context:
        context.add_cookies([administrator_cookie])
        page = context.new_page()
        page.goto("/runs/")
        screenshot(page, "runs")
        shown = page.locator("tbody tr").first.locator("time").last
        local = datetime.fromisoformat(shown.get_attribute("datetime")).astimezone(ZoneInfo("Pacific/Kiritimati"))
        expect(shown).to_contain_text(f"{local:%H:%M}")
        page.get_by_label("From").fill(f"{local:%Y-%m-%d}")
        page.get_by_role("searchbox").fill("ZONE")
        expect(page).to_have_url(re.compile(r"q=ZONE.*since=\d.*zone=Pacific%2FKiritimati"))
        expect(page.locator("tbody tr")).to_have_count(1)
