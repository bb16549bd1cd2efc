import yaml
from playwright.sync_api import expect

from tests.support.pages import pick, picker


def exported(console, name):
    return next(each for each in yaml.safe_load(console.cli("export").stdout)["batches"] if each["name"] == name)


def define_jobs(console, erp, prefix):
    erp.sql("create table tabbed as select 1 id, 5 amount")
    target = {"connection": "dw", "table": "tabbed", "key": ["id"], "amounts": ["amount"]}
    job = {"source": {"connection": "erp", "table": "tabbed"}, "target": target, "export_mode": "merge"}
    console.apply({"integrations": [job | {"name": f"{prefix}{letter}"} for letter in "ABC"]})


def test_a_batch_is_defined_on_its_three_tabs_and_run(page, console, erp, dw, screenshot):
    define_jobs(console, erp, "Tabbed")
    page.goto("/batches/groups/add/")
    page.get_by_label("Name").fill("Tabbed finance")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/batches/groups/")
    page.goto("/batches/add/")
    page.get_by_label("Name", exact=True).fill("Month End")
    pick(picker(page, "Batch group"), "Tabbed finance")
    expect(page.get_by_label("Timeout")).to_be_hidden()
    page.get_by_text("Parallel", exact=True).click()
    page.get_by_label("Number of parallel jobs").fill("2")
    page.get_by_label("Timeout").fill("10m")
    screenshot(page, "batch-definition")

    page.get_by_role("tab", name="Parameters").click()
    page.get_by_label("POV Period").check()
    expect(page.get_by_label("Or start date")).to_be_disabled()
    page.get_by_label("POV Period").uncheck()
    page.get_by_label("Or start date").fill("2026-01-15")
    expect(page.get_by_label("POV Period")).to_be_disabled()
    page.get_by_label("Export mode").select_option("accumulate")
    screenshot(page, "batch-parameters")
    page.get_by_label("Or start date").fill("")

    page.get_by_role("tab", name="Jobs").click()
    jobs = page.locator("#batch-jobs li")
    for count, letter in enumerate("ABC", 1):
        pick(picker(page, "Add a job"), f"Tabbed{letter}")
        expect(jobs).to_have_count(count)
    jobs.nth(2).locator(".batch-job-handle").hover()
    page.mouse.down()
    box = jobs.nth(0).bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 5, steps=10)
    expect(jobs.nth(0)).to_contain_text("TabbedC")
    page.mouse.up()
    expect(jobs).to_have_count(3)
    jobs.filter(has_text="TabbedB").get_by_role("button", name="Move up").press("Enter")
    expect(jobs).to_contain_text(["TabbedC", "TabbedB", "TabbedA"])

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("can hold only letters")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("Tabbed_End")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text('Saved the batch "Tabbed_End"')).to_be_visible()
    assert exported(console, "Tabbed_End") == {
        "name": "Tabbed_End",
        "group": "Tabbed finance",
        "type": "data",
        "execution": "parallel",
        "parallel_jobs": 2,
        "timeout": "10M",
        "export_mode": "accumulate",
        "jobs": ["TabbedC", "TabbedB", "TabbedA"],
    }
    page.get_by_role("tab", name="Jobs").click()
    screenshot(page, "batch-jobs")

    page.get_by_role("button", name="Preview and run").click()
    page.locator("#start-button").click()
    page.wait_for_url("**/runs/*/")
    expect(page.locator("[data-status=succeeded]").first).to_be_visible()
    expect(page.locator("[data-poll]")).to_have_count(0)
    assert dw.sql("select amount from tabbed") == [(15,)]
    page.goto("/batches/?q=tabbed")
    expect(page.locator("#results tbody tr")).to_contain_text(["Succeeded"])
    screenshot(page, "batch-list")


def test_a_batch_of_batches_has_no_parameters_and_becomes_a_job_card(page, console, erp):
    define_jobs(console, erp, "Nested")
    inner = {"name": "NestedInner", "type": "data", "jobs": ["NestedA"]}
    console.apply({"batches": [inner], "pipelines": [{"code": "NESTED_BATCH", "stages": [{"name": "one"}]}]})
    page.goto("/batches/add/")
    page.get_by_label("Name", exact=True).fill("NestedOuter")
    page.get_by_label("Type", exact=True).select_option("batch")
    expect(page.get_by_role("tab", name="Parameters")).to_be_hidden()
    page.get_by_role("tab", name="Jobs").click()
    pick(picker(page, "Add a job"), "NestedInner")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text('Saved the batch "NestedOuter"')).to_be_visible()
    assert exported(console, "NestedOuter") == {"name": "NestedOuter", "type": "batch", "jobs": ["NestedInner"]}

    page.goto("/pipelines/?q=NESTED_BATCH")
    page.get_by_role("link", name="NESTED_BATCH", exact=True).click()
    page.get_by_role("button", name="Add job").click()
    panel = page.locator("#panel")
    panel.get_by_label("Type", exact=True).select_option("batch")
    pick(picker(panel, "Batch"), "NestedOuter")
    expect(page.locator("#job-preview")).to_contain_text("Runs 1 job")
    panel.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#board").get_by_role("link", name="NestedOuter").last).to_be_visible()
