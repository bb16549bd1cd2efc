from playwright.sync_api import expect

from tests.support.dtps import BOOKINGS, TABLE, cube
from tests.support.pages import enter, pick, picker


def open_screen(page, name):
    page.goto("/objects/")
    page.get_by_role("link", name=name, exact=True).click()
    return page.locator("#lines"), page.locator("#detail"), page.locator("#modal")


def save(modal, button="Save"):
    modal.get_by_role("button", name=button, exact=True).click()
    expect(modal).to_be_hidden()


def test_a_template_is_dragged_generated_and_drifts_from_both_sides(page, console, screenshot):
    console.apply({"partitioned_objects": [cube({"source": TABLE, "partitions": []}, name="Freight")]})
    lines, detail, modal = open_screen(page, "Freight")
    equal, different = lines.get_by_label("Equal to"), lines.get_by_label("Differs from")

    page.get_by_role("button", name="Add template").click()
    modal.get_by_label("Name", exact=True).fill("Overnight")
    enter(picker(modal, "Folder"), "Logistics")
    modal.get_by_label("Package size").fill("2000")
    screenshot(page, "dtp-template")
    save(modal)

    template = page.locator(".dtp-folder", has_text="Logistics").locator(".dtp-template", has_text="Overnight")
    lines.get_by_label("North", exact=True).check()
    lines.get_by_label("South", exact=True).check()
    template.drag_to(lines.get_by_role("row", name="South"))
    expect(lines.get_by_text("Not generated")).to_have_count(2)
    lines.get_by_label("Rest", exact=True).press("Space")
    page.get_by_role("button", name="Assign Standard to the ticked partitions").press("Enter")
    expect(lines.get_by_text("Not generated")).to_have_count(3)
    page.get_by_role("button", name="Generate", exact=True).click()
    expect(lines.locator("[data-generation=green]")).to_have_count(3)
    expect(equal).to_have_count(3)

    lines.get_by_role("link", name="the DTP North").click()
    detail.get_by_role("button", name="Edit DTP").click()
    modal.get_by_label("Error handling").select_option("valid_reporting")
    save(modal)
    expect(detail.locator("[data-setting=error_handling]")).to_contain_text("The DTP was changed by admin")
    expect(lines.locator("[data-generation=changed]")).to_have_count(1)
    expect(different).to_have_count(1)

    template.get_by_role("link").click()
    detail.get_by_role("button", name="Edit template").click()
    modal.get_by_label("Package size").fill("500")
    save(modal)
    expect(different).to_have_count(2)
    lines.get_by_role("link", name="the DTP North").click()
    expect(detail.locator("[data-setting=package_size]")).to_contain_text("The template was changed by admin")
    expect(detail.get_by_text("Different")).to_have_count(2)
    screenshot(page, "dtp-drift")

    template.get_by_role("link").click()
    detail.get_by_role("button", name="Push to DTPs").click()
    expect(modal.get_by_role("row", name="Package size 2,000 500")).to_have_count(2)
    screenshot(page, "dtp-push")
    save(modal, "Push")
    expect(different).to_have_count(1)
    page.get_by_label("Show", exact=True).select_option("drifted")
    expect(lines.locator("[name=rows]")).to_have_count(1)
    lines.get_by_role("link", name="the DTP North").click()
    detail.get_by_role("button", name="Reset to template").click()
    expect(lines).to_contain_text("Nothing matches")
    expect(detail.get_by_text("Different")).to_have_count(0)


def test_a_source_and_a_filter_are_made_by_clicking_and_chosen_dtps_are_run(page, console, erp, dw, screenshot):
    erp.sql(f"{BOOKINGS}; alter table bookings rename site to plant")
    console.apply({"partitioned_objects": [cube(name="Haulage")]})
    lines, _, modal = open_screen(page, "Haulage")
    page.get_by_role("button", name="Add source").click()
    modal.get_by_role("link", name="A table, a query or files").click()
    pick(picker(page, "Connection"), "erp")
    pick(picker(page, "Table or view"), "bookings")
    plant = page.get_by_role("group", name="Column plant")
    plant.get_by_role("checkbox").check()
    pick(picker(plant, "Target name of plant"), "site")
    plant.get_by_role("button", name="Add an expression").click()
    expect(page.locator("#sample th").first).to_contain_text("site")
    expect(plant.get_by_label("Expression", exact=True)).to_be_visible()
    screenshot(page, "dtp-source")
    page.get_by_role("button", name="Save").click()

    page.locator("#shelved-0").drag_to(lines.get_by_role("row", name="From erp bookings"))
    lines.get_by_role("button", name="User-defined filter of North").click()
    expect(modal).to_contain_text('"site" is computed')
    modal.get_by_role("button", name="Add filter").click()
    pick(picker(modal, "Filter column"), "month")
    pick(picker(modal, "Value"), "2")
    screenshot(page, "dtp-filter")
    save(modal)
    page.get_by_role("button", name="Generate", exact=True).click()
    expect(lines.locator("[data-generation=green]")).to_have_count(3)

    lines.get_by_label("North", exact=True).check()
    lines.get_by_label("South", exact=True).click(modifiers=["Shift"])
    page.get_by_role("button", name="Run DTPs").click()
    expect(modal).to_contain_text("only the 2 chosen DTPs")
    modal.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".page-heading [data-status=succeeded]")).to_be_visible(timeout=60_000)
    assert dw.sql("select site, amount from haulage order by 2") == [("BGO", 2), ("ROM", 4)]


def test_a_built_pipeline_gets_a_job_that_sets_the_request_status(page, console, screenshot):
    console.apply({"partitioned_objects": [cube({"source": TABLE}, name="Tolls")]})
    open_screen(page, "Tolls")
    page.get_by_role("button", name="Build pipeline").click()
    page.get_by_role("button", name="Add job to DTPs").click()
    panel = page.locator("#panel")
    panel.get_by_label("Type", exact=True).select_option(label="Set request status")
    pick(picker(panel, "Partitioned object"), "Tolls")
    panel.get_by_label("Also release").check()
    expect(page.locator("#job-preview")).to_contain_text("Tolls")
    screenshot(page, "job-request-status")
    save(panel)
    expect(page.get_by_text("Set to green, also red ones")).to_be_visible()
