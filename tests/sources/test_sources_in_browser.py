import yaml
from playwright.sync_api import expect

from tests.sources.conftest import Sqlite
from tests.support.pages import enter, pick, picker
from tests.support.workbooks import workbook

REPORT = """\
Trial balance, March

Account Cost centre      Amount
0010-US Cologne        1,234.50
0020-FR Bonn              34.50
Page 1
0030-US Essen              9.00
"""


def previewed(page):
    return page.locator("#sample tbody tr")


def create_from(page, console, name, content):
    (console.inbox / name).write_bytes(content)
    page.goto(f"/inbox/file/?path={name}")
    page.get_by_role("link", name="Create integration from this file").click()


def saved_source(page, console, name):
    page.get_by_label("Name", exact=True).fill(name)
    pick(picker(page.locator("#target"), "Connection"), "dw")
    enter(picker(page.locator("#target"), "Table"), "facts")
    page.locator("[name=export_mode][value=append]").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    integrations = yaml.safe_load(console.cli("export").stdout)["integrations"]
    return next(each["source"] for each in integrations if each["name"] == name)


def test_fixed_widths_are_proposed_and_cut_by_clicking(page, console, screenshot):
    create_from(page, console, "balance.txt", REPORT.encode())
    expect(previewed(page).first.locator("td")).to_have_text(["0010-US", "Cologne", "1234.50"])
    page.get_by_title("Position 6", exact=True).click()
    expect(previewed(page).first.locator("td")).to_have_text(["0010-", "US", "Cologne", "1234.50"])
    for field, position, value in [("Field name", 0, "Account"), ("Width", 0, "4"), ("Field name", 1, "Country")]:
        page.get_by_label(field, exact=True).nth(position).fill(value)
        page.keyboard.press("Tab")
    expect(previewed(page).first.locator("td").first).to_have_text("0010")
    expect(previewed(page)).to_have_count(4)

    page.get_by_role("button", name="Add rule").click()
    expect(picker(page, "Filter column")).to_have_attribute("aria-expanded", "true")
    pick(picker(page.locator("#skip-rules"), "Filter column"), "Account")
    pick(picker(page.locator("#skip-rules"), "Value"), "Page")
    expect(previewed(page)).to_have_count(3)
    screenshot(page, "source-fixed-width")
    source = saved_source(page, console, "Fixed")
    screenshot(page, "source-fixed-width-saved")
    assert source["fixed_width"][:2] == [
        {"name": "Account", "start": 1, "width": 4},
        {"name": "Country", "start": 6, "width": 3},
    ]
    assert source["skip"] == [{"column": "Account", "op": "=", "value": "Page"}]


def test_a_sheet_is_picked_and_its_months_are_unpivoted(page, console, screenshot):
    rows = [["Budget 2026"], [], ["Account", "Jan", "Feb"], ["0010", 1.5, 2], ["0020", 3], ["Total", 4.5, 2]]
    create_from(page, console, "plan.xlsx", workbook(rows, hidden=["Lookup"]))
    expect(previewed(page)).to_have_count(2)
    expect(page.get_by_text("Separator", exact=True)).to_be_hidden()
    pick(picker(page, "Sheet"), "Data")
    page.get_by_label("Unpivot: turn columns").check()
    for month in ("Jan", "Feb"):
        pick(picker(page, "Columns to unpivot"), month)
    expect(previewed(page)).to_have_count(3)
    expect(previewed(page).last.locator("td")).to_have_text(["0020", "Jan", "3"])
    screenshot(page, "source-workbook")
    unpivot = {"columns": ["Jan", "Feb"], "name": "period", "value": "amount"}
    assert saved_source(page, console, "Plan") == {"files": "plan.xlsx", "sheet": "Data", "unpivot": unpivot}


def test_a_query_is_previewed_as_it_is_typed(page, console, erp, screenshot):
    page.goto("/integrations/add/")
    page.locator("#source .segments").get_by_text("Query").click()
    pick(picker(page.locator("#source"), "Connection"), "erp")
    query = page.get_by_role("textbox", name="Query")
    query.fill("select n\nfrom nowhere")
    expect(page.locator("#sample")).to_contain_text('line 2 of the query: relation "nowhere" does not exist')
    screenshot(page, "source-query")
    query.fill("select n\nfrom generate_series(1, 3) n")
    expect(previewed(page)).to_have_count(3)
    assert saved_source(page, console, "Queried") == {
        "connection": "erp",
        "query": "select n\nfrom generate_series(1, 3) n",
    }


def test_an_sqlite_file_becomes_a_connection_and_a_source(page, console, screenshot):
    Sqlite(console.inbox / "shop.db").sql("create table sales (id integer); insert into sales values (1), (2)")
    page.goto("/inbox/file/?path=shop.db")
    page.get_by_role("link", name="Add a connection to this file").click()
    expect(page.get_by_label("Host")).to_be_hidden()
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#test-result")).to_contain_text("Connected to SQLite 3")
    screenshot(page, "connection-sqlite")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("shop")
    page.goto("/integrations/add/")
    pick(picker(page.locator("#source"), "Connection"), "shop")
    pick(picker(page, "Table or view"), "sales")
    expect(previewed(page)).to_have_count(2)
