import io
import stat
import subprocess
import tarfile

import psycopg
import pytest
from django.db import connection

from config.backups.aftermath import see_to_restore
from config.backups.archive import NOTE_TABLE
from config.backups.inbox_copy import add_inbox, layout
from config.home import Home
from replication.models import Follower
from tests.config.earlier_home import v0_1
from tests.config.earlier_home.make import backup_of
from tests.support.consoles import SPLITDECK, wait_for
from tests.support.databases import query
from tests.support.replicating import Replicating


def url_of(console, name):
    return Home(console.home).addresses().postgres_url(name, name)


def refusal(console, *words):
    done = console.cli(*words)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


@pytest.mark.long
def test_a_backup_taken_in_mid_run_is_restored_beside_the_original_and_finishes_there_once(new_console, tmp_path):
    original, copy, file = new_console(workers=1), new_console(start=False, workers=1), tmp_path / "backup.tar.gz"
    warehouse = url_of(original, "warehouse")
    query(warehouse, "create table lines as select 'A' as entity, 10.0 as amount, '1' as units")
    query(warehouse, "create table totals (entity text primary key, amount numeric)")
    original.apply(v0_1.DEFINITIONS)
    (original.inbox / "deep" / "empty").mkdir(parents=True)
    (original.inbox / "deep" / "März.csv").write_text("kept")
    with psycopg.connect(warehouse) as blocker:
        blocker.execute("lock table totals in exclusive mode")
        running = subprocess.Popen([SPLITDECK, "run", "pipeline", "CLOSE"], env=original.environment)
        wait_for(lambda: query(warehouse, "select from pg_locks where not granted"))
        assert original.cli("backup", file).returncode == 0
    assert running.wait(60) == 0
    query(warehouse, "update totals set amount = 99")
    assert "never overwrites" in refusal(original, "backup", file)
    assert "cannot go in the inbox" in refusal(original, "backup", original.inbox / "backup")
    assert "is not empty" in refusal(original, "restore", file)

    assert copy.cli("restore", file).returncode == 0
    for private in (file, *copy.home.iterdir(), *copy.inbox.rglob("*")):
        assert not stat.S_IMODE(private.stat().st_mode) & 0o077, private
    copy.start()
    wait_for(lambda: query(url_of(copy, "splitdeck"), "select status from runs_run") == [("succeeded",)])
    assert query(url_of(copy, "warehouse"), "select amount from totals union all select amount from copied") == [
        (10,),
        (10,),
    ]
    assert query(warehouse, "select amount from totals union all select amount from copied") == [(99,), (10,)]
    assert query(copy.cli("status", "--reporting-url").stdout.strip(), "select count(*) from lines") == [(1,)]
    assert (copy.inbox / "deep" / "März.csv").read_text() == "kept"
    assert (copy.inbox / "deep" / "empty").is_dir()
    assert (copy.home / "secret-key").read_text() == (original.home / "secret-key").read_text()
    assert copy.cli("export").stdout == original.cli("export").stdout

    # It has a connection to another database, so a schedule that is due waits for the administrator.
    own = url_of(copy, "splitdeck")
    copy.apply({"schedules": [v0_1.DEFINITIONS["schedules"][0] | {"paused": False}]})
    query(own, "update runs_alarm set next_at = now() - interval '2 days'")
    for _ in range(3):  # each takes a round of the coordinator
        query(own, "insert into runs_process (role, host, pid, seen_at) values ('worker', 'gone', 1, '2000-01-01')")
        wait_for(lambda: not query(own, "select from runs_process where host = 'gone'"))
    assert not query(own, "select from runs_turn")
    query(own, "update runs_deployment set held_since = null")
    assert wait_for(lambda: query(own, "select run_id from runs_turn"))[0][0] > 1_000_000


@pytest.mark.parametrize("damage", [lambda it: it[:-2000], lambda it: it[:-6] + b"\0" * 6, lambda it: b"a,b\n1,2\n"])
def test_a_damaged_backup_leaves_the_home_empty(new_console, tmp_path, damage):
    console = new_console(start=False)
    (tmp_path / "file").write_bytes(damage(backup_of(v0_1).read_bytes()))
    assert "is damaged" in refusal(console, "restore", tmp_path / "file")
    assert not list(console.home.glob("*"))


def test_a_restore_that_was_killed_keeps_the_home_from_starting(new_console):
    console = new_console(start=False)
    Home(console.home).restoring.mkdir(parents=True)
    assert "has not finished" in refusal(console, "serve", "--port", "0")


def test_the_inbox_is_copied_as_it_was_though_files_move_meanwhile(tmp_path):
    for name in ("moves", "goes", "stays"):
        (tmp_path / name).write_text(name)
    (tmp_path / "link").symlink_to(tmp_path / "stays")
    (tmp_path / "out").symlink_to(tmp_path.parent)
    listed = layout(tmp_path)
    (tmp_path / "archive").mkdir()
    (tmp_path / "moves").rename(tmp_path / "archive" / "moved")
    (tmp_path / "moves").write_text("a later file")
    (tmp_path / "goes").unlink()
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        missed = add_inbox(archive, tmp_path, listed)
    assert missed == ["goes: it was deleted meanwhile", "out: it is no file of the inbox"]
    with tarfile.open(fileobj=io.BytesIO(packed.getvalue())) as archive:
        found = {name: archive.extractfile(name).read() for name in archive.getnames()}
    assert found == {"inbox/link": b"stays", "inbox/moves": b"moves", "inbox/stays": b"stays"}


def test_after_a_restore_a_replication_brings_its_target_in_line(deck, erp, dw):
    erp.sql("create table t (id integer primary key); insert into t values (1)")
    replicating = Replicating(deck, erp, dw)
    replicating.define()
    replicating.run()
    turn = Follower.objects.get().turn
    erp.sql("insert into t values (2)")
    replicating.run()
    # The console and the target go back in time, but the source's log has been emptied.
    dw.sql("delete from t where id = 2")
    Follower.objects.update(turn=turn - 1)
    with connection.cursor() as cursor:
        cursor.execute(f"create table {NOTE_TABLE} as select now() made_at, 0 warehouse_port, true resumes")
    see_to_restore()
    replicating.run()
    assert replicating.ids() == [1, 2]
