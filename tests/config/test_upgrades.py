import re
from decimal import Decimal
from html import unescape

import pytest
import requests
import yaml

from config.home import Home
from tests.config.earlier_home import v0_1, v0_2
from tests.config.earlier_home.make import PASSWORD, backup_of, export_of
from tests.support.consoles import wait_for
from tests.support.databases import query

_ANY_ACCOUNT = {"type": "like", "source": "*", "target": "Sales"}
_SECRETS = """
from connections.secrets import unseal
from connections.spec import database
from runs.notifications.mail_server import mail_server
print(database("erp").password.text, unseal(mail_server().sealed_password))
"""


class Visitor:
    def __init__(self, console, username):
        self.url, self.session = console.url, requests.Session()
        self.page("/login/")
        self.post("/login/", {"username": username, "password": PASSWORD})

    def page(self, path, status=200):
        answer = self.session.get(self.url + path)
        assert answer.status_code == status, path
        return unescape(answer.text)

    def post(self, path, fields=None):
        token = next(cookie.value for cookie in self.session.cookies if "csrf" in cookie.name)
        self.session.post(self.url + path, fields, headers={"X-CSRFToken": token}).raise_for_status()


@pytest.mark.long
def test_a_home_of_the_first_release_opens_whole(new_console):
    console = new_console(start=False, workers=1)
    assert console.cli("restore", backup_of(v0_1), "--resume").returncode == 0
    (console.home / "version").unlink()  # that release wrote none
    console.start()
    warehouse = Home(console.home).addresses().postgres_url("warehouse", "warehouse")

    assert not console.setup_link
    page = Visitor(console, "earlier").page
    assert "three" in page("/runs/3/")
    for tab in ("plan", "log", "totals", "attempts"):
        assert "Balances" in page(f"/runs/2/?tab={tab}")
    assert "Hours to keep" in page("/retention/")  # only an administrator is shown this
    assert console.manage("shell", "--no-imports", "-c", _SECRETS).split() == ["erp-secret", "mail-secret"]
    assert yaml.safe_load(console.cli("export").stdout) == yaml.safe_load(export_of(v0_1).read_text())

    query(warehouse, "update lines set units = '3' where entity = 'C'")
    query(warehouse, "update lines set units = '7' where entity = 'A'")  # it was staged before this
    assert console.report("retry", 3)["status"] == "succeeded"
    assert query(warehouse, "select (select sum(amount) from totals), sum(amount), sum(units) from copied") == [
        (60, 60, 12)
    ]

    assert query(warehouse, "select amount from balances") == [(Decimal(251),)]
    assert console.report("undo", 2)["status"] == "succeeded"
    assert query(warehouse, "select amount from balances") == [(Decimal(101),)]
    query(warehouse, "delete from balances")
    (console.inbox / "balances.csv").unlink()
    again = console.report(
        "run", "integration", "Balances", "--var", "STARTPERIOD=Jan-26", "--var", "IMPORTMODE=No Import"
    )
    assert (again["status"], query(warehouse, "select account, amount from balances")) == (
        "succeeded",
        [("Sales", 101)],
    )


class Upgraded:
    """The home of release 0.2.0, under the present code."""

    def __init__(self, console):
        assert console.cli("restore", backup_of(v0_2), "--resume").returncode == 0
        self.console, addresses = console.start(), Home(console.home).addresses()
        self.own, self.warehouse = (addresses.postgres_url(name, name) for name in ("splitdeck", "warehouse"))
        self.ids = dict(query(self.own, "select name, id from console_definition"))
        self.admin = Visitor(console, "earlier")

    def does(self, *words, status="succeeded"):
        report = self.console.report(*words)
        assert report["status"] == status, report
        return report

    def total(self, table):
        return query(self.warehouse, f"select sum(amount::numeric) from {table}")[0][0]

    def runs_by_posting(self, path, fields=None):
        latest = "select id, status, message from runs_run order by id desc limit 1"
        [(before, *_)] = query(self.own, latest)
        self.admin.post(path, fields)
        wait_for(lambda: query(self.own, latest)[0][1] not in ("waiting", "running"))
        assert query(self.own, latest)[0][:2] == (before + 1, "succeeded"), query(self.own, latest)

    def file_dialog(self, integration, name):
        files = self.admin.page(f"/integrations/{self.ids[integration]}/files/?q={name}")
        return re.search(r'"(/integrations/\d+/files/file/[^"]+)"', files)[1]


@pytest.mark.long
def test_a_home_of_the_second_release_opens_whole(new_console):
    home = Upgraded(new_console(start=False, workers=1))
    assert yaml.safe_load(home.console.cli("export").stdout) == yaml.safe_load(export_of(v0_2).read_text())
    check_pages(home)
    check_grants(home)
    check_quick_pools(home)
    check_standard_pool(home)
    check_open_batch(home)
    check_objects(home)


def check_pages(home):
    page, ids = home.admin.page, home.ids
    runs = (
        "Invoices",
        "Prices",
        "Costs",
        "Balances",
        "Balances",
        "Takings",
        "Orders",
        "Sales",
        "Spending",
        "Order copy",
    )
    for number, name in enumerate(runs, 1):
        for tab in ("plan", "totals"):
            assert name in page(f"/runs/{number}/?tab={tab}")
    assert "balances/2.csv" in page(f"/integrations/{ids['Balances']}/workbench/")
    assert "2~Takings~Jan-26~AA.csv" in page(f"/batches/{ids['Tills']}/files/")
    assert "twenty" in page(f"/objects/{ids['Orders']}/errors/")
    for tab in ("dtps", "requests", "partitions", "data"):
        assert "EU" in page(f"/objects/{ids['Sales']}/{tab}/")
    assert "order_copy" in page(f"/replications/{ids['Order copy']}/")
    [(change,)] = query(home.own, "select max(id) from console_version where name = 'Actual'")
    assert "ACT" in page(f"/changes/{change}/")


def check_grants(home):
    page = Visitor(home.console, "shops").page
    assert "Tills" in page("/runs/6/")
    assert "Takings" in page(f"/integrations/{home.ids['Takings']}/")
    page(f"/integrations/{home.ids['Balances']}/", status=404)


def check_quick_pools(home):
    v0_2.put(home.console, "invoices/1.csv", "A,2", "B,20")
    assert home.does("run", "integration", "Invoices")["files"] == {"loaded": 1, "rejected": 0, "skipped": 1}
    assert home.total("invoices") == 4322
    home.runs_by_posting(home.file_dialog("Invoices", "2.csv"))
    assert home.total("invoices") == 22

    home.runs_by_posting(home.file_dialog("Costs", "2.csv"))
    assert home.total("costs") == 21
    home.does("run", "object", "Spending")
    assert home.total("spending") == 21

    v0_2.put(home.console, "prices/3.csv", "D,50000")
    home.does("run", "integration", "Prices")
    assert home.total("prices") == 54321
    assert "cannot be withdrawn" in home.admin.page(home.file_dialog("Prices", "2.csv"))
    home.runs_by_posting(home.file_dialog("Prices", "3.csv"))
    assert home.total("prices") == 4321


def check_standard_pool(home):
    v0_2.put(home.console, "balances/3.csv", "C,50000")
    later = home.does("run", "integration", "Balances", "--var", "STARTPERIOD=Jan-26")
    assert (later["files"], home.total("balances")) == ({"loaded": 1, "rejected": 0, "skipped": 2}, 54321)
    for run, left in ((later["id"], 4321), (5, 21)):
        home.does("undo", run)
        assert home.total("balances") == left


def check_open_batch(home):
    home.console.apply({"locations": [{"name": "Shops", "mappings": {"account": [_ANY_ACCOUNT]}}]})
    home.does("retry", 6)
    assert home.total("takings") == 4321
    v0_2.put(home.console, f"{v0_2.DROP}/5~Takings~Jan-26~AA.csv", "4000,1")  # as the first file was
    home.does("run", "batch", "Tills", status="failed")
    assert home.total("takings") == 4321


def check_objects(home):
    stacked = re.search(r"/objects/\d+/errors/\d+/", home.admin.page(f"/objects/{home.ids['Orders']}/errors/"))[0]
    field = re.search(r'name="(value-\d)"[^>]*>\s*twenty', home.admin.page(stacked))[1]
    home.runs_by_posting(stacked, {field: "20", "run": ""})
    home.does("run", "object", "Sales")
    assert (home.total("order_store"), home.total("sales")) == (321, 321)

    query(home.warehouse, "update orders set amount = '20' where id = 2")
    for kind, name in (("replication", "Order copy"), ("object", "Orders"), ("object", "Sales")):
        home.does("run", kind, name)
    assert [home.total(table) for table in ("order_copy", "order_store", "sales")] == [4321] * 3
    home.does("undo", 7)
    assert (home.total("order_store"), home.total("sales")) == (None, None)


def test_a_home_from_a_newer_version_is_refused_before_anything_changes(new_console):
    console = new_console(start=False)
    console.home.mkdir()
    (console.home / "version").write_text("10.2.0\n")
    done = console.cli("serve", "--port", "0")
    assert (done.returncode, "is from Splitdeck 10.2.0" in done.stderr) == (2, True)
    assert [each.name for each in console.home.iterdir()] == ["version"]
