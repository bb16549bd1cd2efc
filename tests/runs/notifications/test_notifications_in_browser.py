from playwright.sync_api import expect

from tests.support.consoles import wait_for
from tests.support.pages import pick, picker


def test_mail_and_a_webhook_are_set_up_tested_and_used_by_clicking(page, console, erp, dw, mailbox, hook, screenshot):
    erp.sql("create table notes as select 1 id")
    source, target = ({"connection": name, "table": "notes"} for name in ("erp", "dw"))
    console.apply({"integrations": [{"name": "Notes", "source": source, "target": target, "export_mode": "append"}]})
    page.goto("/notifications/")
    screenshot(page, "notifications-empty")
    page.get_by_role("link", name="Set up the mail server").click()
    entered = {"Host": "127.0.0.1", "Port": mailbox.port, "Sender": "deck@example.com", "test to": "me@example.com"}
    for label, value in (entered | {"Address of this console": console.url}).items():
        page.get_by_label(label).fill(str(value))
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_role("alert")).to_contain_text("STARTTLS extension not supported")
    page.get_by_label("Encryption").select_option("none")
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("accepted a test for me@example.com")).to_be_visible()
    assert mailbox.mails.pop()["Subject"] == "[Splitdeck] Test"
    screenshot(page, "mail-server")
    page.get_by_role("button", name="Save").click()

    page.get_by_role("link", name="Add webhook").click()
    page.get_by_label("Address").fill(hook.url)
    page.get_by_label("Signing secret").fill("sh4red")
    pick(picker(page, "For runs of"), "Notes (integration)", typed="Notes")
    page.get_by_label("Cancelled").uncheck()
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("The server accepted a test.")).to_be_visible()
    assert hook.events.pop()["event"] == "test"
    page.get_by_label("Name").fill("Team chat")
    screenshot(page, "webhook")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("succeeded, warning, held, failed · signed")).to_be_visible()

    hook.answers = [502]
    page.goto("/integrations/?q=Notes")
    page.get_by_role("button", name="Preview and run Notes").click()
    page.get_by_label("Send mail").select_option("Always")
    expect(page.get_by_text("SEND_TO has no address")).to_be_visible()
    page.get_by_label("Send to").fill("ops@example.com")
    page.get_by_label("Send to").blur()
    expect(page.get_by_text("SEND_TO has no address")).to_be_hidden()
    screenshot(page, "run-dialog-mail")
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url("**/runs/*/")
    assert page.url in wait_for(lambda: mailbox.mails)[0].get_content()
    assert wait_for(lambda: hook.events)[0]["run"]["url"] == page.url
    wait_for(lambda: page.goto("/notifications/") and page.get_by_text("answered 502").count())
    screenshot(page, "notifications")
    for name in ("Delete Team chat", "Delete the mail server"):
        page.get_by_role("button", name=name).click()
        page.get_by_role("button", name="Delete", exact=True).click()
        expect(page.get_by_role("button", name=name)).to_have_count(0)
