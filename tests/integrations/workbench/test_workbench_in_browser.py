from decimal import Decimal

import fastexcel
from playwright.sync_api import expect

from tests.support.pages import enter, pick, picker

PATIENCE = 60_000
MESSY = """Saldenliste März;;
Beträge in €;;
;;
Konto;Bezeichnung;Saldo
1000;Kasse;1.234,50
1200;Bank;10.000,00
0815;Büromöbel;765,50
0815;Stühle;100,25
7777;Köpfe;12,00
8400;Erlöse;12.100,25-
Total;;12,00
""".replace("\n", "\r\n").encode("cp1252")
POV = {
    "periods": [{"name": "Mar-31", "start": "2031-03-01", "end": "2031-03-31", "year": "FY31"}],
    "categories": [{"name": "Ist"}],
}


def run(page):
    page.get_by_role("button", name="Preview and run").click()
    expect(page.locator("#start-loads")).to_be_visible()
    expect(page.locator(".htmx-settling, .htmx-added")).to_have_count(0)
    page.locator("#variable_STARTPERIOD").select_option("Mar-31", force=True)  # a picker only among many periods
    expect(page.locator(".forecast")).to_contain_text("Mar-31")
    page.get_by_role("button", name="Run", exact=True).click()


def expect_run(page, status):
    expect(page.locator(".page-heading .status-badge")).to_have_text(status, timeout=PATIENCE)


def test_a_messy_upload_goes_through_an_unmapped_member_to_a_green_run(page, console, dw, screenshot):
    rules = [
        {"type": "like", "source": "1*", "target": "Cash"},
        {"type": "between", "source": ["8000", "8999"], "target": "Revenue", "flip_sign": True},
        {"type": "explicit", "source": "0420", "target": "Equipment"},
    ]
    console.apply(POV | {"locations": [{"name": "Köln", "mappings": {"Konto": rules}}]})
    page.goto("/inbox/")
    page.get_by_label("Files to upload").set_input_files(
        {"name": "salden.csv", "mimeType": "text/csv", "buffer": MESSY}
    )
    page.get_by_role("link", name="salden.csv", exact=True).first.click()
    page.get_by_role("link", name="Create integration from this file").click()
    expect(page.locator("#sample")).to_contain_text("Büromöbel")
    page.get_by_role("checkbox", name="Bezeichnung").uncheck()
    page.get_by_role("radio", name="Standard").check()
    pick(picker(page, "Location"), "Köln")
    pick(picker(page, "Category"), "Ist")
    pick(picker(page.locator("#target"), "Connection"), "dw")
    enter(picker(page, "Table"), "salden")
    expect(page.locator("#id_target-amounts")).to_have_values(["Saldo"])
    expect(picker(page, "Target name of period")).to_be_attached()
    expect(page.locator("[name=export_mode]:checked")).to_have_value("replace")
    pick(picker(page, "Key"), "Konto")
    page.get_by_role("radio", name="Merge").first.check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("salden")
    run(page)
    expect_run(page, "Failed")
    screenshot(page, "workbench-failed-run")

    page.get_by_role("link", name="Open the workbench").click()
    members = page.locator(".unmapped tbody tr")
    expect(members).to_have_count(2)
    expect(members.first.locator(".number")).to_have_text(["2", "865.75"])
    page.get_by_role("link", name="Rows", exact=True).click()
    expect(page.locator(".kept-rows")).to_contain_text("salden.csv, line 7")
    screenshot(page, "workbench-rows")
    page.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Rejects as Excel").click()
    rejects = fastexcel.read_excel(download.value.path().read_bytes()).load_sheet(0).to_polars()
    assert rejects["Konto"].to_list() == ["0815", "0815", "7777"]

    page.get_by_role("link", name="Unmapped members").click()
    pick(picker(page, "Target of 0815"), "Equipment")
    page.get_by_label("Tick all on this page").check()
    pick(picker(page, "Target of the ticked members"), "IGNORE (leave the rows out)")
    screenshot(page, "workbench-unmapped")
    page.get_by_role("button", name="Save, then Retry").click()
    expect_run(page, "Succeeded")
    assert dict(dw.sql('select "Konto", "Saldo" from salden')) == {
        "Cash": Decimal("11234.50"),
        "Equipment": Decimal("865.75"),
        "Revenue": Decimal("12100.25"),
    }

    page.get_by_role("link", name="Target rows").click()
    screenshot(page, "workbench-target")
    page.get_by_role("link", name="Source rows of row 1").click()
    expect(page.locator("#drill")).to_contain_text("The source rows add up to the cell")
    screenshot(page, "workbench-drill")
    page.get_by_role("link", name="All kept rows").click()
    screenshot(page, "workbench-kept")
    pick(picker(page, "Column"), "Target Konto")
    pick(picker(page, "Value"), "Revenue")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".kept-rows tbody")).to_have_count(1)
    page.get_by_role("link", name="Between 8000>8999").click()
    expect(page.locator("#modal").get_by_label("Source")).to_have_value("8000>8999")


def test_a_run_is_undone_from_its_page(page, console, dw, screenshot):
    integration = {
        "name": "Accruals",
        "mode": "standard",
        "location": "Bonn",
        "category": "Ist",
        "source": {"files": "undone.csv"},
        "target": {"connection": "dw", "table": "undone", "key": ["account"], "amounts": ["amount"]},
        "export_mode": "accumulate",
    }
    console.apply(POV | {"locations": [{"name": "Bonn"}], "integrations": [integration]})
    for amount in (1, 20):
        (console.inbox / "undone.csv").write_text(f"account,amount\nBank,{amount}\n")
        page.goto("/integrations/?q=Accruals")
        page.get_by_role("link", name="Accruals", exact=True).click()
        run(page)
        expect_run(page, "Succeeded")
    loaded = page.url
    page.get_by_role("link", name="Target rows").click()
    page.get_by_role("link", name="Source rows of row 1").click()
    expect(page.locator("#drill dd")).to_have_text(["21", "20", "1"])
    screenshot(page, "workbench-unexplained")

    page.goto(loaded)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#modal")).to_contain_text("Ist, Mar-31")
    screenshot(page, "undo-dialog")
    page.locator("#modal").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Undo of run")
    expect_run(page, "Succeeded")
    screenshot(page, "undo-run")
    assert dw.sql("select * from undone") == [("Bank", 1)]
    page.goto(f"{loaded}?tab=totals")
    expect(page.locator("#summary")).to_contain_text("was undone")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    screenshot(page, "undone-run")
