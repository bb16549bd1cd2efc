from playwright.sync_api import expect

from tests.support.pages import enter, pick, picker

PATIENTLY = {"timeout": 30_000}


def state(page):
    return page.locator(".page-heading .status-badge")


def test_four_ranges_and_a_filter_are_set_up_followed_and_repaired(page, console, headers, erp, dw, screenshot):
    page.goto("/replications/")
    page.get_by_role("link", name="Add replication").click()
    page.get_by_label("Name", exact=True).fill("Document headers")
    pick(picker(page.locator("#source"), "Connection"), "erp")
    pick(picker(page.locator("#source"), "Table"), "headers")
    expect(page.locator("#preview")).to_contain_text("8 rows in all")

    page.get_by_role("button", name="Add filter").click()
    expect(picker(page, "Filter column")).to_have_attribute("aria-expanded", "true")
    pick(picker(page, "Filter column"), "year")
    page.get_by_label("Operator").select_option(label="is at least")
    pick(picker(page, "Value"), "2013")
    page.get_by_role("button", name="Or another condition").click()
    page.get_by_label("Conditions that a row must meet").select_option(label="All of these (AND)")
    page.get_by_label("Operator").nth(1).select_option(label="is not missing")
    expect(page.locator("#preview")).to_contain_text("7 rows in all")

    pick(picker(page, "Column"), "company")
    page.get_by_role("button", name="Propose even bounds").click()
    expect(page.locator("#preview td.number")).to_have_text(["3", "1", "2", "1"])
    for _ in range(3):
        page.locator("#bounds .item .remove").first.click()
    for bound in ("5000", "2000", "8000"):
        enter(picker(page, "Bounds"), bound)
    expect(page.locator("#preview td.number")).to_have_text(["3", "2", "1", "1"])
    expect(page.locator("#preview code").nth(1)).to_contain_text(""""company" > '2000' and "company" <= '5000'""")
    pick(picker(page.locator("#target"), "Connection"), "dw")
    enter(picker(page.locator("#target"), "Table"), "headers")
    expect(page.locator("#target-state")).to_contain_text("a new table")
    screenshot(page, "replication-editor")
    page.get_by_role("button", name="Save").click()

    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("dialog")).to_contain_text("create trigger")
    screenshot(page, "replication-start")
    page.get_by_role("button", name="Install and start").click()
    expect(state(page)).to_have_text("Replicating", **PATIENTLY)
    expect(page.locator("#ranges td:nth-child(3)")).to_have_text(["3", "2", "1", "1"])

    erp.sql("insert into headers select n, (n * 7)::text, 2020, 'new' from generate_series(1000, 1299) n")
    expect(page.locator("#ranges td:nth-child(4)")).to_have_text(["0", "0", "143", "157"], **PATIENTLY)
    expect(page.locator("#charts polyline")).to_have_count(12)
    screenshot(page, "replication-monitor")

    erp.sql("alter table headers disable trigger user")
    expect(state(page)).to_have_text("Failed", **PATIENTLY)
    screenshot(page, "replication-failed")
    page.get_by_role("button", name="Reinstall triggers").click()
    page.get_by_role("button", name="Reinstall", exact=True).click()
    expect(state(page)).to_have_text("Replicating", **PATIENTLY)

    dw.sql("update headers set memo = 'typo' where id = 3; update headers set id = 60 where id = 6")
    page.get_by_role("link", name="Compare").click()
    page.get_by_role("button", name="Compare now").click()
    expect(page.locator("#differences mark")).to_have_text(["c", "typo"], **PATIENTLY)
    screenshot(page, "replication-compare")
    page.get_by_role("button", name="Repair").click()
    page.get_by_role("dialog").get_by_role("button", name="Repair").click()
    expect(page.get_by_text("Repaired 3 rows. Compared 307 rows, and found no difference.")).to_be_visible(**PATIENTLY)
    assert dw.sql("table headers order by id") == erp.sql("select * from headers where year >= 2013 order by id")

    page.get_by_role("link", name="Document headers", exact=True).click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted the replication")).to_be_visible()
    expect(page.get_by_text("are being removed")).to_be_hidden(**PATIENTLY)
    assert erp.sql("select from pg_trigger where not tgisinternal") == []


def test_a_group_is_ticked_from_the_tables_of_a_source(page, console, headers, erp, dw, screenshot):
    erp.sql("create table items (id int primary key); create table notes (line text)")
    page.goto("/replications/groups/add/")
    page.get_by_label("Name", exact=True).fill("Documents")
    pick(picker(page, "Source connection"), "erp")
    pick(picker(page, "Target connection"), "dw")
    page.get_by_label("Target schema").fill("copies")
    expect(page.get_by_role("checkbox", name="notes")).to_be_disabled()
    page.get_by_role("checkbox", name="headers").check()
    screenshot(page, "replication-group-tables")
    page.get_by_role("searchbox").fill("ite")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_role("checkbox", name="items").check()
    page.get_by_role("button", name="Save").click()

    page.get_by_role("button", name="Start all").click()
    for table in "headers", "items":
        page.locator("summary", has_text=table).click()
    expect(page.get_by_role("dialog").locator("pre")).to_contain_text(
        ['on "public"."headers"', 'on "public"."items"'], **PATIENTLY
    )
    screenshot(page, "replication-group-start")
    page.get_by_role("button", name="Install and start").click()
    expect(page.locator("#live .status-badge")).to_have_text(["Replicating"] * 2, **PATIENTLY)
    screenshot(page, "replication-group")
    assert dw.sql("select count(*) from copies.headers") == [(8,)]
    page.get_by_role("button", name="Pause all").click()
    expect(page.locator("#live .status-badge")).to_have_text(["Paused"] * 2)

    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted the replication group")).to_be_visible()
