"""What a connection, a job or a batch can get at."""

import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from api.models import Token
from connections.spec import CONNECTION, database
from console import definitions
from console.errors import RefusedError
from console.shell import from_the_shell
from engine.errors import LoadError
from engine.postgres.session import connect
from tests.support.drops import Drop
from tests.support.forms import fields_of
from tests.support.replicating import Replicating

OWN = "a console's own database"


def run_job(deck, **job):
    deck.apply(pipelines=[{"code": "P", "stages": [{"name": "only", "jobs": [job]}]}])
    return deck.run()


def test_the_consoles_database_is_refused_however_it_is_spelled(deck, servers, admin_client):
    port, password = servers.postgres_port, servers.passwords["splitdeck"]
    for url in (
        servers.postgres_url("splitdeck", "splitdeck"),
        servers.postgres_url("postgres", "splitdeck"),
        f"postgres://splitdeck:{password}@LocalHost:0{port}/%73plitdeck",
        f"postgresql://splitdeck:{password}@127.1:{port}/erp?dbname=splitdeck",
        f"postgresql:///splitdeck?host=127.0.0.1,localhost&port={port}&user=splitdeck&password={password}",
    ):
        deck.apply(connections=[{"name": "own", "url": url}])
        tested = admin_client.post(f"/connections/{definitions.find(CONNECTION, 'own').pk}/test/")
        assert "own database" in tested.text, url


def test_no_load_job_or_replication_gets_into_the_consoles_database(deck, servers, erp, dw, admin_user):
    erp.sql("create table t (id int primary key)")
    own = servers.postgres_url("splitdeck", "splitdeck")
    replicating = Replicating(deck, erp, dw)
    replicating.define()
    deck.apply(connections=[{"name": "dw", "url": own}])
    deck.define("t", "planted", "append")
    assert OWN in deck.run().message
    assert OWN in run_job(deck, type="sql", connection="dw", statement="delete from auth_user").message
    assert OWN in run_job(deck, type="export", connection="dw", table="auth_user", file="users.csv").message
    assert OWN in replicating.failure()
    admin_user.refresh_from_db()
    assert not list(deck.inbox.iterdir())


@pytest.mark.parametrize(
    "statement",
    [
        "copy (select 1) to ''{file}''",
        "create temp table t (line text); copy t from ''{file}''",
        "copy (select 1) to program ''true''",
        "select pg_read_file(''PG_VERSION'')",
        "select lo_import(''{file}'')",
        "create extension dblink",
        "create extension file_fdw",
        "set role splitdeck",
    ],
)
def test_the_warehouses_role_reaches_neither_files_nor_other_databases(deck, tmp_path, statement):
    deck.apply(connections=[{"name": "warehouse"}])
    # Inside a block, so that it is the server that refuses.
    block = "do $a$ begin execute '" + statement.format(file=tmp_path / "rows") + "'; end $a$"
    assert "permission denied" in run_job(deck, type="sql", connection="warehouse", statement=block).message


def test_the_warehouses_role_cannot_log_in_to_the_consoles_database(deck, servers):
    deck.apply(connections=[{"name": "own", "url": servers.postgres_url("warehouse", "splitdeck")}])
    with pytest.raises(LoadError, match="permission denied"), connect(database("own")):
        pass


def test_a_connection_borrows_no_password_from_the_server(deck, erp, tmp_path, monkeypatch):
    password = erp.database.password.text
    (passfile := tmp_path / "pgpass").write_text(f"*:*:*:*:{password}\n")
    passfile.chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(passfile))
    monkeypatch.setenv("PGPASSWORD", password)
    deck.apply(connections=[{"name": "bare", "url": erp.url.replace(f":{password}", "")}])
    with pytest.raises(LoadError, match="no password supplied"), connect(database("bare")):
        pass


@pytest.mark.django_db
def test_neither_a_page_nor_the_api_reads_the_servers_environment_or_files(admin_client, admin_user, monkeypatch):
    monkeypatch.setenv("PLANTED", "planted-value")
    bearer = {"Authorization": f"Bearer {Token.issue(admin_user, 'test')}"}
    server, shell = "://me@127.0.0.1/books", "Only `splitdeck apply`"
    urls = {
        "postgresql://${PLANTED}@127.0.0.1/books": shell,
        "postgresql://me:${NOT_SET}@127.0.0.1/books": shell,
        "postgresql://me@%2Fsome%2Ffolder/books": shell,
        "postgresql://me@/books?host=127.0.0.1,": shell,
        **{
            f"{it}{server}?{key}=/a/file": shell
            for it in ("postgresql", "mysql")
            for key in ("sslrootcert", "sslcert", "sslkey")
        },
        **{
            f"postgresql{server}?{key}=x": "is not supported"
            for key in ("passfile", "service", "sslkeylogfile", "options")
        },
        **{
            f"mysql{server}?{key}=1": "is not supported" for key in ("local_infile", "read_default_file", "unix_socket")
        },
        **{f"sqlite:///{path}": "in the inbox" for path in ("../a.db", "/a/file", "a/%2E%2E/%2E%2E/a.db")},
    }
    files = [({"connections": [{"name": "c", "url": url}]}, cause) for url, cause in urls.items()]
    mail = {"name": "Mail", "host": "127.0.0.1", "sender": "a@example.com", "user": "me", "password": "${PLANTED}"}
    files += [({"mail_servers": [mail]}, shell), ({"webhooks": [{"name": "w", "url": "${PLANTED}"}]}, shell)]
    for content, cause in files:
        text = yaml.safe_dump(content)
        by_api = admin_client.post("/api/v1/definitions", text, "application/yaml", headers=bearer)
        by_page = admin_client.post("/promotion/import/", {"file": SimpleUploadedFile("a.yaml", text.encode())})
        for answer in by_api.text, by_page.text:
            assert cause in answer and "planted-value" not in answer, content
    typed = {"name": "c", "system": "postgresql", "host": "127.0.0.1", "dbname": "books", "user": "${PLANTED}"}
    admin_client.post("/connections/add/", typed)
    assert database("c").address["user"] == "${PLANTED}"


def test_a_page_keeps_a_client_certificate_but_hands_it_to_no_other_server(deck, admin_client):
    connection = {
        "name": "c",
        "url": "postgresql://me@127.0.0.1/books?sslrootcert=/ca.pem&sslcert=/c.pem&sslkey=/k.pem",
    }
    with from_the_shell():
        deck.apply(connections=[connection])
    deck.apply(connections=[connection])
    form = f"/connections/{definitions.find(CONNECTION, 'c').pk}/edit/"
    entered = fields_of(admin_client.get(form))
    assert "another host, port or user" in admin_client.post(form, entered | {"host": "localhost"}).text
    assert admin_client.post(form, entered | {"dbname": "other"}).status_code == 302
    assert database("c").address["sslkey"] == "/k.pem"


def test_a_name_in_an_address_is_not_read_as_options(deck, erp):
    deck.apply(connections=[{"name": "c", "url": erp.url + quote("' dbname='dw")}])
    with pytest.raises(LoadError, match="\"erp' dbname='dw\" does not exist"), connect(database("c")):
        pass


def test_no_link_leads_a_source_or_a_job_out_of_the_inbox(deck, tmp_path):
    with closing(sqlite3.connect(tmp_path / "books.db")) as outside:
        outside.execute("create table t as select 1 id")
    (deck.inbox / "out").symlink_to(tmp_path)
    deck.write("a.csv", "id\n1\n")
    deck.apply(connections=[{"name": "lite", "url": "sqlite:///out/books.db"}])
    deck.define({"connection": "lite", "table": "t"}, "t", "append")
    runs = [
        deck.run(),
        run_job(deck, type="export", connection="dw", query="select 1 id", file="out/a.csv"),
        run_job(deck, type="file_operation", operation="move", files="a.csv", to="out"),
        run_job(deck, type="file_operation", operation="move", files="out/*.db", to="in"),
    ]
    assert all("leads out of the inbox" in run.message for run in runs), [run.message for run in runs]
    with pytest.raises(RefusedError, match="inside the inbox"):
        run_job(deck, type="export", connection="dw", query="select 1 id", file="../a.csv")
    assert [each.name for each in tmp_path.iterdir()] == ["books.db"]


@pytest.mark.parametrize("place", ["waiting", "archive"])
def test_an_open_batch_moves_no_file_through_a_link_and_goes_on_once_it_is_gone(deck, dw, tmp_path, place):
    drop = Drop(deck, dw)
    drop.put("1~Oslo~Actual~Jan-27~AA.csv", 5)
    (link := deck.inbox / "batches" / place).symlink_to(tmp_path)
    drop.define(separator="~")
    assert "leads out of the inbox" in drop.run().message
    assert not list(tmp_path.iterdir())
    link.unlink()
    drop.run()
    assert drop.totals() == {"Oslo Actual Jan-27": 5}
    assert drop.files("archive") == ["1~Oslo~Actual~Jan-27~AA.csv"]
