import re
from decimal import Decimal
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

import yaml

from config.home import Home
from tests.config.earlier_home.make import DUMP, PASSWORD
from tests.support.databases import query

_SECRETS = """
from connections.secrets import unseal
from connections.spec import database
from runs.notifications.mail_server import mail_server
print(database("erp").password.text, unseal(mail_server().sealed_password))
"""


def logged_in(url, username, password):
    browser = build_opener(HTTPCookieProcessor(CookieJar()))
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.open(f"{url}/login/").read().decode())[1]
    browser.open(
        f"{url}/login/", urlencode({"csrfmiddlewaretoken": token, "username": username, "password": password}).encode()
    )
    return lambda path: browser.open(url + path).read().decode()


def test_a_home_of_the_first_release_opens_whole(new_console):
    console = new_console(start=False, workers=1)
    assert console.cli("restore", DUMP, "--resume").returncode == 0
    (console.home / "version").unlink()  # that release wrote none
    console.start()
    warehouse = Home(console.home).addresses().postgres_url("warehouse", "warehouse")

    assert not console.setup_link
    page = logged_in(console.url, "earlier", PASSWORD)
    assert "three" in page("/runs/3/")
    for tab in ("plan", "log", "totals", "attempts"):
        assert "Balances" in page(f"/runs/2/?tab={tab}")
    assert "Hours to keep" in page("/retention/")  # only an administrator is shown this
    assert console.manage("shell", "--no-imports", "-c", _SECRETS).split() == ["erp-secret", "mail-secret"]
    assert yaml.safe_load(console.cli("export").stdout) == yaml.safe_load(DUMP.with_name("export.yaml").read_text())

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


def test_a_home_from_a_newer_version_is_refused_before_anything_changes(new_console):
    console = new_console(start=False)
    console.home.mkdir()
    (console.home / "version").write_text("10.2.0\n")
    done = console.cli("serve", "--port", "0")
    assert (done.returncode, "is from Splitdeck 10.2.0" in done.stderr) == (2, True)
    assert [each.name for each in console.home.iterdir()] == ["version"]
