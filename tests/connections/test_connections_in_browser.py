from playwright.sync_api import expect

from tests.support.pages import enter, picker


def csv_file(name, text="entity,amount\nE1,10\n"):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def test_a_connection_is_tested_saved_and_deleted(page, erp, screenshot):
    page.goto("/connections/")
    page.get_by_role("link", name="Add connection").click()
    for label, key in {"Host": "host", "Port": "port", "Database": "dbname", "User": "user"}.items():
        page.get_by_label(label).fill(erp.database.address[key])
    page.get_by_label("Password").fill("mistyped")
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_role("alert")).to_contain_text("password authentication failed")
    screenshot(page, "connection-add")

    page.get_by_label("Name").fill("erp")
    page.get_by_label("Password").fill(erp.database.password.text)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("already named")).to_be_visible()
    page.get_by_label("Name").fill("General ledger")
    page.get_by_role("button", name="Save").click()

    # The password that was typed before the refusal is the one that was saved.
    expect(page.get_by_role("heading", level=1)).to_have_text("General ledger")
    screenshot(page, "connection")
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_role("dialog")).to_contain_text("Connected to PostgreSQL")
    page.goto("/connections/")
    screenshot(page, "connections")
    page.get_by_role("button", name="Delete General ledger").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    screenshot(page, "connection-delete")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text('Deleted the connection "General ledger".')).to_be_visible()


def test_files_are_chosen_dropped_replaced_and_deleted(page, console, screenshot, tmp_path):
    page.goto("/inbox/")
    enter(picker(page, "Into folder"), "close")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files([csv_file("jan.csv"), csv_file("feb.csv"), csv_file(".hidden")])
    expect(page.get_by_role("link", name="close/feb.csv", exact=True)).to_be_visible()
    expect(page.get_by_text("starts with a dot")).to_be_visible()

    dropped = page.evaluate_handle(
        "text => { const files = new DataTransfer(); files.items.add(new File([text], 'jan.csv')); return files }",
        "entity,amount\nE9,99\n",
    )
    page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_text('already has "close/jan.csv"')).to_be_visible()
    assert "E1" in (console.inbox / "close/jan.csv").read_text()
    screenshot(page, "inbox")
    page.get_by_role("button", name="Replace").click()
    expect(page.locator(".upload-state").last).to_have_text("Uploaded")

    page.get_by_role("link", name="close/jan.csv", exact=True).click()
    expect(page.get_by_role("cell", name="E9")).to_be_visible()
    screenshot(page, "inbox-file")
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text('Deleted "close/jan.csv".')).to_be_visible()
    assert [path.name for path in (console.inbox / "close").iterdir()] == ["feb.csv"]

    (tmp_path / "night").mkdir()
    for number in range(120):  # more than one request takes, with a large one between them
        (tmp_path / "night" / f"{number}.csv").write_text("a\n" * (60_000 if number == 110 else 1))
    page.get_by_label("Folder to upload").set_input_files(tmp_path / "night")
    expect(page.locator("#patterns")).to_contain_text("120 files")
    (tmp_path / "night" / "110.csv").write_text("a\n")  # the browser logs the refusal of a large one
    page.get_by_label("Folder to upload").set_input_files(tmp_path / "night")
    expect(page.get_by_text("already has 120 of the names")).to_be_visible()
    page.get_by_role("button", name="Replace them all").click()
    expect(page.get_by_text("Uploaded 240 of 240 files.")).to_be_visible()
