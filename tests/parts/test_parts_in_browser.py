import json

from playwright.sync_api import expect

from tests.support.pages import pick, picker


def test_children_are_published_as_they_finish_run_alone_and_removed(page, console, erp, dw, screenshot):
    erp.sql(
        """create table t as select n id, 'E' || n % 24 entity, chr(65 + n % 5) ledger, 1.50 amount
           from generate_series(1, 240) n;
           update t set amount = -1 where id = 3"""
    )
    dw.sql("create table t(id int, entity text, ledger text, amount numeric check (amount > 0))")
    target = {"connection": "dw", "table": "t", "amounts": ["amount"], "marks": {"entity": "entity"}}
    job = {"type": "smart_split", "integration": "Parted", "dimension": "ledger", "method": "single"}
    source = {"connection": "erp", "table": "t"}
    console.apply(
        {
            "integrations": [{"name": "Parted", "source": source, "target": target, "export_mode": "replace"}],
            "pipelines": [{"code": "PARTED", "stages": [{"name": "load", "jobs": [job]}]}],
        }
    )
    assert console.cli("run", "pipeline", "PARTED").returncode == 1
    refused = console.cli("run", "integration", "Parted-A")
    assert (refused.returncode, "would clear rows of the others" in refused.stderr) == (2, True)

    panel, modal = page.locator("#panel"), page.locator("#modal")
    page.goto("/pipelines/")
    page.get_by_role("link", name="PARTED", exact=True).click()
    page.get_by_role("button", name="Parted", exact=True).click()
    each = panel.get_by_label("Publish each child as it finishes")
    expect(each).to_be_disabled()
    expect(panel).to_contain_text('The clear region does not take "ledger"')
    each.scroll_into_view_if_needed()
    screenshot(page, "publish-each-refused")
    pick(picker(panel, "Split dimension"), "entity")
    each.check()
    panel.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("each published as it finishes")).to_be_visible()

    run = json.loads(console.cli("run", "pipeline", "PARTED", "--json").stdout)
    assert (run["status"], run["rows"]["loaded"]) == ("failed", 230)
    page.goto(f"/runs/{run['id']}/?tab=totals")
    expect(page.locator("#run-message")).to_contain_text("23 of 24 children")
    screenshot(page, "run-partly-published")

    erp.sql("update t set amount = 1.50")
    page.goto("/integrations/")
    page.get_by_role("link", name="Parted", exact=True).click()
    card = page.locator("#child-integrations")
    screenshot(page, "child-integrations")
    card.get_by_role("link", name="Next").click()
    expect(card.locator("tbody tr")).to_have_count(4)
    card.get_by_role("searchbox").fill("E3")
    expect(card.locator("tbody tr")).to_have_count(1)
    card.get_by_role("button", name="Run alone").click()
    expect(modal).to_contain_text("Total of amount")
    screenshot(page, "child-run-alone")
    modal.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Parted-E3 #")
    page.get_by_role("button", name="Run again").click()
    expect(modal).to_contain_text("Run Parted-E3 alone")
    assert console.cli("run", "integration", "Parted-E4").returncode == 0
    assert dw.sql("select count(*), sum(amount) from t") == [(240, 360)]

    page.goto("/integrations/")
    page.get_by_role("link", name="Parted", exact=True).click()
    expect(card.get_by_role("row", name="Parted-E3")).to_contain_text("Succeeded")
    card.get_by_role("button", name="Remove them").click()
    expect(modal).to_contain_text("24 child integrations")
    modal.get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_text("Removed 24 child integrations")).to_be_visible()
    expect(card).to_have_count(0)
