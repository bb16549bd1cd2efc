"""Takes the steps of docs/tour.md in an empty console, and saves its pictures."""

import io
import secrets
import time
from pathlib import Path

import yaml
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from config.home import Home
from tests.screenshots.visitor import wait_until_idle
from tests.support.browser import launch, open_context
from tests.support.databases import query

IMAGES = Path(__file__).parents[2] / "docs" / "images"
WIDTH = 1440
_OPEN_BATCH = "batches: [{name: Subsidiaries, type: open}]"
_DROPPED = ("1~Demo subsidiaries~Oct-05~RR.csv", "2~Demo subsidiaries~Nov-05~RR.csv", "3~Lyon~Nov-05~RR.csv")


def picture_the_tour(console):
    """Returns the errors that the browser reported."""
    errors = []
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        context = open_context(launch(playwright), console.url, errors, color_scheme="light")
        context.set_default_timeout(60_000)
        reader = Reader(console, context.new_page())
        for step in ("log_in", "split", "workbench", "files", "batch", "dtps", "replication", "search"):
            getattr(reader, step)()
    return errors


class Reader:
    def __init__(self, console, page):
        self.console, self.page = console, page

    def log_in(self):
        self.page.goto(self.console.setup_link)
        self.page.get_by_label("Username").fill("admin")
        password = secrets.token_urlsafe()
        for field in self.page.get_by_label("Password").all():
            field.fill(password)
        self._click("Create and log in")
        self._save("dashboard", 490, showing="Add the demo", right=1074)  # the workers beside it have the host's name
        self._click("Add the demo")

    def split(self):
        page = self.page
        self._click("Journal lines")
        self._save("split", 690, showing="300,545")
        page.reload()
        self._run()
        expect(page.locator("#last-run")).to_contain_text("Succeeded")
        self._save("board", 775, showing="24 succeeded", right=1600)
        page.get_by_role("link", name="Run 1", exact=True).first.click()
        self._save("run", 630, showing="33 succeeded")

    def workbench(self):
        file = self.console.inbox / "demo/trial_balance.csv"
        file.write_bytes(file.read_bytes().replace(b";4660;", b";6660;"))
        self.console.cli("run", "integration", "Demo subsidiaries")
        self._open("Integrations", "Demo subsidiaries", "Workbench")
        self._save("workbench", 660, showing="6660")

    def files(self):
        (self.console.inbox / "demo/invoice-4.xml").write_text("<Invoice>\n  <ID>INV-1004</ID>\n  <Line>")
        self.console.cli("run", "integration", "Demo invoices")
        self._open("Integrations", "Demo invoices", "Files")
        self._save("files", 600, showing="1 rejected")

    def batch(self):
        self.console.apply(yaml.safe_load(_OPEN_BATCH))
        self._open("Batches", "Subsidiaries")
        self.page.get_by_role("tab", name="Files").or_(self.page.get_by_role("link", name="Files")).click()
        content = (self.console.inbox / "demo/trial_balance.csv").read_bytes()
        files = [{"name": name, "mimeType": "text/csv", "buffer": content} for name in _DROPPED]
        self.page.locator("input[type=file]").first.set_input_files(files)
        expect(self.page.get_by_role("link", name=_DROPPED[-1])).to_be_visible()
        self._save("batch", 640, showing="Nov-05")

    def dtps(self):
        self.console.cli("run", "object", "Demo balances")
        template = {"name": "Demo tolerant", "folder": "Demo", "error_handling": "valid_reporting"}
        self.console.apply({"dtp_templates": [template | {"package_size": 20_000}]})
        self._open("Partitioned objects", "Demo balances", "DTPs")
        self.page.locator("[id^=dtp-][data-detail]").first.click()
        self._save("dtps", 580, showing="Edit DTP")

    def replication(self):
        self._open("Replications", "Demo documents")
        self._click("Start")
        self._click("Install and start")
        expect(self.page.locator("main")).to_contain_text("Replicating")
        warehouse = Home(self.console.home).addresses().postgres_url("warehouse", "warehouse")
        for turn in range(10):
            query(warehouse, "update demo.documents set reference = reference || '.' where number %% 40 = %s", [turn])
            time.sleep(0.5)
        self._save("replication", 458, showing="Replicating")

    def search(self):
        self._open("Integrations")
        self.page.keyboard.press("Control+k")
        self.page.get_by_role("searchbox", name="Find").fill("subsidiaries")
        expect(self.page.locator("#dialog-hits a").first).to_be_visible()
        self._save("search", 580, showing="Definitions")

    def _click(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def _run(self):
        self._click("Preview and run")
        with self.page.expect_event("load"):
            self._click("Run")

    def _open(self, section, *links):
        self.page.goto("/")
        self.page.get_by_role("link", name=section, exact=True).first.click()
        for link in links:
            self.page.locator("main").get_by_role("link", name=link, exact=True).first.click()
        self.page.wait_for_load_state()

    def _save(self, name, height, showing, right=WIDTH):
        """The page up to `height` and `right`. A wider one is scaled down."""
        page = self.page
        expect(page.locator("body")).to_contain_text(showing)
        page.set_viewport_size({"width": max(right, WIDTH), "height": 900})
        page.mouse.move(0, 0)
        wait_until_idle(page)
        picture = Image.open(io.BytesIO(page.screenshot(clip={"x": 0, "y": 0, "width": right, "height": height})))
        picture.thumbnail((WIDTH, height), Image.Resampling.LANCZOS)
        picture.convert("RGB").quantize(192, dither=Image.Dither.NONE).save(IMAGES / f"{name}.png", optimize=True)
        print(f"docs/images/{name}.png", flush=True)
