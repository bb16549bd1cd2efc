import ipaddress
import shutil
import signal
import socket
from contextlib import suppress
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import psutil
import psycopg
import pytest
import redis

from config.home import Home
from tests.support.consoles import Console, wait_for
from tests.support.databases import query

pytestmark = pytest.mark.long

SOURCE = {"name": "ledger", "url": "postgresql://reader:pw@127.0.0.1:5432/ledger"}


@pytest.fixture(scope="module")
def served():
    """A console of this module's own, since these tests kill its processes."""
    console = Console(workers=1)
    try:
        yield console.start()
    finally:
        console.remove()


def family(console):
    serve = psutil.Process(console.process.pid)
    return [serve, *serve.children(recursive=True)]


def survivors(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


def child(console, word):
    children = psutil.Process(console.process.pid).children()
    (found,) = [process for process in children if word in [*process.cmdline()[-2:], process.exe().rpartition("/")[2]]]
    return found


def warehouse_url(console, role="warehouse", database="warehouse"):
    return Home(console.home).addresses().postgres_url(role, database)


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


def test_status_names_the_address_the_inbox_and_workers_that_descend_from_serve(served):
    status = served.report("status")
    assert (status["url"], status["inbox"]) == (served.url, str(served.inbox))
    assert [worker["pid"] for worker in status["workers"]] == [child(served, "worker").pid]


def test_the_first_start_prints_a_link_that_asks_for_a_password(served):
    assert 'type="password"' in fetch(served.setup_link)


def test_a_second_serve_says_where_the_first_one_is(served):
    second = served.cli("serve", "--port", "0")
    assert second.returncode == 2
    assert f"already running at {served.url}" in second.stderr
    assert served.cli("status").returncode == 0


def test_a_port_in_use_is_named(served, new_console):
    port = urlsplit(served.url).port
    refused = new_console(start=False).cli("serve", "--port", port)
    assert (refused.returncode, refused.stderr) == (2, f"Port {port} is in use. Choose another with --port.\n")


def test_everything_listens_on_loopback_only(served):
    listening = {
        each.laddr
        for process in psutil.Process(served.process.pid).children()
        for each in process.net_connections()
        if each.status == psutil.CONN_LISTEN
    }
    assert len(listening) == 3
    assert all(ipaddress.ip_address(address.ip).is_loopback for address in listening)


def test_the_embedded_servers_need_a_password_and_never_run_as_root(served):
    addresses = Home(served.home).addresses()
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(warehouse_url(served, "postgres"), password="guess")
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", addresses.valkey_port, retry=None).ping()
    assert child(served, "postgres").uids().real != 0
    assert child(served, "valkey-server").uids().real != 0


def test_secrets_stay_in_private_files(served):
    home = Home(served.home)
    shown = [served.output, *(log.read_text() for log in home.logs.iterdir())]
    shown += [" ".join(process.cmdline()) for process in psutil.Process(served.process.pid).children()]
    for secret in (home.secret_key(), *home.addresses().passwords.values()):
        assert secret not in "".join(shown)
    assert [path.name for path in (served.home, *served.home.iterdir()) if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("role", ["warehouse", "reporting"])
@pytest.mark.parametrize("database", ["splitdeck", "postgres", "template1"])
def test_the_warehouse_roles_cannot_open_other_databases(served, role, database):
    with pytest.raises(psycopg.OperationalError, match="permission denied for database"):
        psycopg.connect(warehouse_url(served, role, database))


def test_the_warehouse_is_durable_and_its_owner_is_no_superuser(served):
    shown = "SELECT current_setting(name) FROM unnest(%s::text[]) name"
    names = ["fsync", "synchronous_commit", "full_page_writes", "is_superuser"]
    assert query(warehouse_url(served), shown, [names]) == [("on",), ("on",), ("on",), ("off",)]


def test_a_reporting_tool_reads_the_warehouse_and_cannot_change_it(served):
    query(warehouse_url(served), "CREATE SCHEMA finance; CREATE TABLE finance.totals AS SELECT 7 AS amount")
    url = served.cli("status", "--reporting-url").stdout.strip()
    assert query(url, "SELECT amount FROM finance.totals") == [(7,)]
    for change in ("DELETE FROM finance.totals", "CREATE TABLE mine ()"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            query(url, change)


@pytest.mark.parametrize("name", ["worker", "coordinator", "web", "valkey-server", "postgres"])
def test_a_killed_process_is_replaced_and_loads_run_again(served, name):
    (served.inbox / "amounts.csv").write_text("amount\n5\n")
    target = {"connection": "warehouse", "table": "amounts"}
    served.apply(
        {"integrations": [{"name": "A", "source": {"files": "*.csv"}, "target": target, "export_mode": "append"}]}
    )
    victim = child(served, name)
    victim.kill()
    wait_for(lambda: not victim.is_running())
    served.wait_until_ready()
    assert child(served, name).pid != victim.pid
    assert served.report("run", "integration", "A")["status"] == "succeeded"


def test_the_traceback_of_a_server_error_is_in_the_log_and_not_on_the_page(served):
    database = warehouse_url(served, "splitdeck", "splitdeck")
    query(database, "ALTER TABLE auth_user RENAME TO misplaced")
    try:
        with pytest.raises(HTTPError, match="500") as failure:
            fetch(served.setup_link)
    finally:
        query(database, "ALTER TABLE misplaced RENAME TO auth_user")
    assert "auth_user" not in failure.value.read().decode()
    assert 'relation "auth_user" does not exist' in (served.home / "logs" / "web.log").read_text()


@pytest.mark.parametrize(
    ("stop", "code"),
    [(signal.SIGTERM, 0), (signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)],
    ids=["term", "int", "kill"],
)
def test_however_serve_ends_no_process_is_left_and_the_next_start_has_the_data(served, stop, code):
    url, table = warehouse_url(served), f"before_{stop.name}"
    served.apply({"connections": [SOURCE | {"description": table}]})
    query(url, f"CREATE TABLE {table} AS SELECT 42")
    processes = family(served)
    served.process.send_signal(stop)
    assert served.process.wait(60) == code
    assert "Traceback" not in served.output
    if stop != signal.SIGKILL:
        assert survivors(processes) == []
    served.start()
    assert survivors(processes) == []
    assert query(url, f"TABLE {table}") == [(42,)]
    assert table in served.cli("export").stdout


def test_committed_rows_survive_the_death_of_every_process_at_once(served):
    query(warehouse_url(served), "CREATE TABLE committed AS SELECT generate_series(1, 1000) AS n")
    for process in family(served):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    served.process.wait()
    served.start()
    assert query(warehouse_url(served), "SELECT sum(n) FROM committed") == [(500500,)]


def test_the_warehouse_moves_when_its_port_is_taken_and_says_so(served):
    served.stop()
    port = Home(served.home).addresses().postgres_port
    with socket.create_server(("127.0.0.1", port)):
        served.start()
    assert f"Port {port} is in use, so the warehouse moves" in served.output
    assert query(warehouse_url(served), "SELECT 1") == [(1,)]


def test_a_deleted_home_stops_its_console_and_starts_again_empty(served):
    query(warehouse_url(served), "CREATE TABLE forgotten ()")
    processes = family(served)
    shutil.rmtree(served.home.rename(served.folder / "deleted"), ignore_errors=True)
    assert served.process.wait(90) == 2
    assert survivors(processes) == []
    served.start()
    assert query(warehouse_url(served), "SELECT to_regclass('forgotten')") == [(None,)]


def test_external_servers_replace_the_embedded_ones(new_console, servers, dw):
    console = new_console(workers=1, environment={"DATABASE_URL": dw.url, "REDIS_URL": servers.valkey_url[:-1] + "1"})
    assert not {"postgres", "valkey-server"} & {process.name() for process in family(console)}
    assert not (console.home / "postgres").exists()
    assert dw.sql("SELECT count(*) FROM auth_user") == [(0,)]
    assert "only on the embedded" in console.cli("status", "--reporting-url").stderr
