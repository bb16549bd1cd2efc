"""Fills the target's disk, the inbox's and the console's own. Run it with mounts of its own: `unshare --mount`."""

import json
import os
import subprocess
import zlib
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psycopg

from config.home import Home
from tests.faults.site import Asker, ask_api, call, new_token, own_servers_only, until
from tests.support.consoles import Console
from tests.support.databases import ScratchDatabase, query

ROWS = 20_000
TOTAL = "select sum(amount) from ledger"


@contextmanager
def small_disk(folder, options):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder, with_files=False):
    """No block is left and, `with_files`, no inode either."""
    (filler := folder / "filler").mkdir()
    with suppress(OSError), (filler / "0").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    with suppress(OSError):
        for number in range(1, 10_000 * with_files):
            (filler / str(number)).touch()
    yield
    for each in filler.iterdir():
        each.unlink()
    filler.rmdir()


def set_up(console, target_disk):
    addresses = Home(console.home).addresses()
    database = ScratchDatabase("dw", addresses)
    server = addresses.postgres_url("postgres", "postgres")
    owner = (console.home / "postgres").stat()
    os.chown(target_disk, owner.st_uid, owner.st_gid)
    query(server, f"create tablespace small location '{target_disk}'")
    query(server, "alter database dw set tablespace small")
    database.sql(
        f"""create table lines as select n id, 1 amount from generate_series(1, {ROWS}) n;
            create table ledger (id int primary key, amount numeric)"""
    )
    target = {"connection": "dw", "table": "ledger", "key": ["id"], "amounts": ["amount"]}
    accumulating = {"target": target, "export_mode": "accumulate"}
    export = {"type": "export", "connection": "dw", "table": "lines", "file": "lines.csv"}
    console.apply(
        {
            "connections": [{"name": "dw", "url": database.url}],
            "periods": [{"name": "Jan-27", "start": "2027-01-01", "end": "2027-01-31", "year": "FY27"}],
            "categories": [{"name": "Actual"}],
            "locations": [{"name": "Oslo"}],
            "integrations": [
                {"name": "Lines", "source": {"connection": "dw", "table": "lines"}} | accumulating,
                {"name": "File", "source": {"files": "a.csv"}, "location": "Oslo", "category": "Actual"} | accumulating,
            ],
            "batches": [{"name": "Drop", "type": "open"}],
            "pipelines": [{"code": "EXPORT", "stages": [{"name": "out", "jobs": [export]}]}],
        }
    )
    state = Asker(addresses.postgres_url("splitdeck", "splitdeck"))
    return SimpleNamespace(
        console=console, token=new_token(console), dw=Asker(database.url), state=state, server=server
    )


def start(site, kind, name):
    return call(site.console, site.token, "POST", "/runs", {"kind": kind, "name": name})[1]["id"]


def report(site, run):
    return call(site.console, site.token, "GET", f"/runs/{run}")[1]


def ended(site, run):
    return until(lambda: (it := report(site, run))["status"] not in ("waiting", "running") and it, "the run to end")


def succeeds(site, run):
    """By itself or, if it had given up before there was room again, when it is retried."""
    if ended(site, run)["status"] == "failed":
        call(site.console, site.token, "POST", f"/runs/{run}/retry", {})
    assert (last := ended(site, run))["status"] == "succeeded", last


def fill_the_target(site, disk):
    with filled(disk):
        run = start(site, "integration", "Lines")
        message = until(lambda: "No space left" in (it := report(site, run)["message"]) and it, "the cause to show")
        assert 'The database "dw" has a full disk.' in message, message
    succeeds(site, run)
    assert site.dw(TOTAL) == [(ROWS,)]
    print("A full target:", message)


def fill_the_inbox(site):
    console, inbox = site.console, site.console.inbox
    dropped = inbox / "batches/openbatch/1~File~Jan-27~RA.csv"
    dropped.parent.mkdir(parents=True, exist_ok=True)
    dropped.write_text("id,amount\n1,5\n")
    with filled(inbox):
        status, answer = call(console, site.token, "PUT", "/files/new.csv", b"id,amount\n")
        assert (status, "too little free space" in answer["problem"]) == (400, True), answer
        export = ended(site, start(site, "pipeline", "EXPORT"))
        assert (export["status"], "No space left" in export["message"]) == ("failed", True), export
        status = console.cli("status")
        assert (status.returncode, "the inbox is full" in status.stdout) == (1, True), status
    with filled(inbox, with_files=True):
        batch = ended(site, start(site, "batch", "Drop"))
        assert (batch["status"], "No space left" in batch["message"]) == ("failed", True), batch
        # Once there is room, the coordinator may finish the move at any moment.
        assert [*inbox.rglob("*.csv"), *inbox.rglob(".upload-*")] == [dropped]
    for run in export, batch:
        succeeds(site, run["id"])
    assert site.dw(TOTAL) == [(ROWS + 5,)]
    assert len((inbox / "lines.csv").read_text().splitlines()) == ROWS + 1
    assert [each.relative_to(inbox).parts[1] for each in inbox.rglob(dropped.name)] == ["archive"]
    print("A full inbox:", export["message"], batch["message"], sep="\n  ")


def fill_the_home(site):
    """PostgreSQL stops when it needs another segment of its log, here while a load is under way."""
    console = site.console
    site.dw("begin; lock table ledger")
    run = start(site, "integration", "Lines")
    until(lambda: "lock on ledger" in report(site, run)["message"], "the load to reach the target")
    with filled(console.home):
        first = console.cli("status")  # an error, if PostgreSQL has stopped already
        assert "home is full" in first.stdout + first.stderr, first
        status = while_stopped(site, lambda: (it := console.cli("status")).returncode == 2 and it.stderr)
        answer = while_stopped(site, lambda: ask_api(console, site.token, "GET", f"/runs/{run}")[1].get("problem"))
        for text in status, answer, while_stopped(site, lambda: dashboard_error(console)):
            assert "home is full" in text, text
    succeeds(site, run)
    assert site.dw(TOTAL) == [(2 * ROWS + 5,)]
    assert json.loads(console.cli("status", "--json").stdout)["full_disks"] == []
    print("A full home:", answer)


def while_stopped(site, ask):
    """Between two stops, PostgreSQL may find enough room to run for a while."""

    def stop_and_ask():
        with suppress(psycopg.OperationalError):
            while True:
                query(site.server, "select pg_logical_emit_message(true, '', repeat('.', 8 << 20))")
        return ask()

    return until(stop_and_ask, "an answer while PostgreSQL is stopped")


def dashboard_error(console):
    cookie = f"splitdeck_session_{zlib.crc32(bytes(console.home)):08x}={'0' * 32}"  # to be looked up
    try:
        build_opener(ProxyHandler({})).open(Request(console.url, headers={"Accept": "text/html", "Cookie": cookie}))
    except HTTPError as answer:
        return answer.read().decode()
    return ""


def main():
    own_servers_only()
    console = Console()
    target_disk = console.folder / "target"
    console.folder.chmod(0o755)  # for the server's account
    with ExitStack() as ending:
        ending.callback(console.remove)
        ending.enter_context(small_disk(console.home, "size=200m,mode=700"))
        ending.enter_context(small_disk(console.inbox, "size=40m,nr_inodes=100"))
        ending.enter_context(small_disk(target_disk, "size=30m"))
        ending.callback(console.stop)
        site = set_up(console.start(), target_disk)
        fill_the_target(site, target_disk)
        fill_the_inbox(site)
        fill_the_home(site)


if __name__ == "__main__":
    main()
