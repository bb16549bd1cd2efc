import re

import psycopg
import pytest
from playwright.sync_api import expect

from config.home import Home
from tests.support.boards import card, drag, expect_layout, grip
from tests.support.databases import query

PATIENCE = 60_000


def run(page):
    page.get_by_role("button", name="Preview and run").click()
    with page.expect_event("load"):
        page.get_by_role("button", name="Run", exact=True).click()


def expect_status(page, title, word, colour):
    expect(card(page, title).locator(".status-badge").first).to_have_text(word, timeout=PATIENCE)
    expect(card(page, title)).to_have_class(re.compile(f"tint-{colour}"))


def two_polls(page):
    """The second shows that the answer to the first has been dealt with."""
    for _ in range(2):
        with page.expect_response("**/changes/"):
            pass


@pytest.fixture
def gate(ledger, dw):
    """Loads into `balances` wait until this is closed."""
    dw.sql("""
        create table balances (entity text, period text, amount numeric(18,2), primary key (entity, period));
        create function wait() returns trigger language plpgsql set lock_timeout = 0
            as 'begin perform pg_advisory_xact_lock_shared(1); return new; end';
        create trigger wait before insert on balances for each row execute function wait()
    """)
    with psycopg.connect(dw.url, autocommit=True) as connection:
        connection.execute("select pg_advisory_lock(1)")
        yield connection


def test_cards_turn_colour_without_disturbing_the_administrator(board, gate, screenshot):
    address = board.url
    card(board, "second").locator("summary").click()
    run(board)
    assert board.url == address
    expect_status(board, "A", "Running", "blue")
    expect_status(board, "B", "Waiting", "secondary")
    expect(card(board, "B")).to_contain_text("Waiting for the steps before it.")
    expect(card(board, "A").get_by_role("img", name="3 ")).to_be_visible()
    screenshot(board, "board-running")

    board.set_viewport_size({"width": 1000, "height": 600})
    grip(board, "B").focus()
    board.evaluate("document.getElementById('board-scroller').scrollLeft = 150; scrollTo(0, 120)")
    two_polls(board)
    expect(grip(board, "B")).to_be_focused()
    expect(card(board, "D")).to_be_hidden()
    assert board.evaluate("[document.getElementById('board-scroller').scrollLeft, scrollY]") == [150, 120]

    board.set_viewport_size({"width": 1440, "height": 900})
    drag(board, "B", card(board, "third").locator(".jobs"))
    two_polls(board)
    expect_layout(board, "first:AC second:D third:B")
    with board.expect_response("**/move/*"):
        board.mouse.up()

    board.get_by_role("button", name="C", exact=True).click()
    title = board.locator("#panel").get_by_label("Title")
    expect(board.locator("#panel").get_by_label("Type")).to_be_focused()
    title.fill("Half typed")
    gate.close()
    expect(board.locator("#last-run")).to_contain_text("Succeeded", timeout=PATIENCE)
    expect(title).to_be_focused()
    expect(title).to_have_value("Half typed")
    board.keyboard.press("Escape")
    for each in ("first", "A", "B", "C"):
        expect_status(board, each, "Succeeded", "green")
    expect(board.locator("#board-poll")).to_have_count(0)


def test_a_failed_card_says_why_and_leads_to_its_run(board, dw, screenshot):
    dw.sql("""create table balances (
        entity text, period text, amount numeric(18,2) constraint positive check (amount > 0), unique (entity, period)
    )""")
    run(board)
    expect_status(board, "A", "Failed", "red")
    expect(card(board, "A")).to_contain_text("positive")
    expect_status(board, "D", "Skipped", "secondary")
    screenshot(board, "board-failed")
    card(board, "A").get_by_role("link", name="Open the run").click()
    expect(board).to_have_url(re.compile(r"/runs/\d+/"))
    board.goto("/pipelines/")
    screenshot(board, "pipelines")


def test_the_demo_goes_from_the_empty_dashboard_to_green_and_runs_twice_alike(
    new_console, new_page, administrator, screenshot
):
    console = new_console()
    page = new_page(console)
    page.goto(console.setup_link)
    page.get_by_label("Username").fill(administrator["username"])
    for field in page.get_by_label("Password").all():
        field.fill(administrator["password"])
    page.get_by_role("button", name="Create and log in").click()
    page.get_by_role("button", name="Add the demo").dblclick()
    expect(page.get_by_role("heading", level=1)).to_have_text("Demo month-end close", timeout=PATIENCE)
    screenshot(page, "demo-ready")

    warehouse = Home(console.home).addresses().postgres_url("reporting", "warehouse")

    def digest(rows):
        return query(warehouse, f"select count(*), sum(hashtext(t::text)) from {rows} t")

    targets = []
    for number in (1, 2):
        run(page)
        expect(page.locator("#last-run")).to_contain_text(re.compile(rf"Succeeded\s+Run {number}"), timeout=PATIENCE)
        targets.append([digest(f"demo.{name}") for name in ("general_ledger", "balances", "spending", "budget")])
        targets[-1].append(digest("demo.subsidiaries"))
    expect(card(page, "Journal lines")).to_contain_text("24 succeeded")
    expect(card(page, "Trial balance")).to_contain_text("6 succeeded")
    screenshot(page, "demo-succeeded")
    summed = "(select entity, account, period, sum(debit), sum(credit) from demo.journal_lines group by 1, 2, 3)"
    assert targets[0] == targets[1]
    assert targets[0][:2] == [digest("demo.journal_lines"), digest(summed)]
