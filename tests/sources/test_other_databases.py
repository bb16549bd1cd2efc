import os
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from connections.spec import database
from console.errors import RefusedError
from engine import preview
from engine.errors import LoadError
from engine.forecast import forecast
from engine.sources import StreamedTable
from engine.streams import streaming
from integrations.plans import load_plan

LEDGER = """
    create table ledger (id integer primary key, entity varchar(10), day date, amount decimal(18,2));
    insert into ledger values (1, 'US', '2026-01-31', 10.10), (2, 'us', '2026-02-01', 0.20), (3, 'US ', null, 5),
        (4, null, '2026-03-01', -1), (5, 'FR', '2026-01-01', 100), (6, 'Köln', '2026-01-15', null),
        (7, '5%_', '2026-01-16', 7), (8, '', '2026-01-17', 8);
"""
SOURCE = {"connection": "other", "table": "ledger"}
TARGET = {"table": "facts", "key": ["id"], "amounts": ["amount"]}


def test_a_split_table_arrives_as_it_is_and_each_spelling_is_a_child(deck, other, dw):
    other.sql(LEDGER)
    deck.define(SOURCE, TARGET, "merge", split={"dimension": "entity"})
    run = deck.run()
    assert run.status == "succeeded", run.message
    members = ["US", "us", "US ", "(null)", "FR", "Köln", "5%_", "(blank)"]
    assert set(deck.children(run)) == {f"Load-{each}" for each in members}
    assert dw.sql("select * from facts where id in (1, 3, 6, 8) order by id") == [
        (1, "US", date(2026, 1, 31), Decimal("10.10")),
        (3, "US ", None, 5),
        (6, "Köln", date(2026, 1, 15), None),
        (8, "", date(2026, 1, 17), 8),
    ]


FILTERS = [
    *({"column": "entity", "op": op, "value": "US"} for op in ("=", "<>")),
    *({"column": "entity", "op": op, "value": ["Köln", "us", ""]} for op in ("in", "not in")),
    *(
        {"column": "entity", "op": op, "value": value}
        for op in ("like", "not like")
        for value in ("U?", "K?ln", r"5\%_")
    ),
    *({"column": name, "op": op} for op in ("is null", "is not null") for name in ("entity", "day")),
    *({"column": "amount", "op": op, "value": "10.1"} for op in ("=", "<>", "<", ">=")),
    {"column": "id", "op": "not in", "value": ["2", "5"]},
    {"column": "id", "op": "between", "value": ["2", "5"]},
    {"column": "day", "op": "between", "value": ["2026-01-15", "2026-01-31"]},
    {"column": "id", "any": [{"op": "<", "value": "2"}, {"op": "=", "value": "7"}]},
]


def test_filters_mean_what_they_do_in_postgresql(deck, other, erp):
    other.sql(LEDGER)
    erp.sql(LEDGER)
    for each in FILTERS:
        found = []
        for connection in ("erp", "other"):
            deck.define(
                SOURCE | {"connection": connection, "filters": [each]}, "facts", "append", columns=[{"name": "id"}]
            )
            found.append(sorted(preview.loaded_sample(load_plan("Load", {}), deck.inbox).rows))
        assert found[0] == found[1] != [], each


def test_filters_are_sent_to_the_database_and_need_no_loaded_column(deck, mariadb, dw):
    mariadb.sql(LEDGER)
    filters = [{"column": "entity", "value": "US"}, {"column": "amount", "op": ">", "value": "0.1"}]
    deck.define(SOURCE | {"filters": filters}, "facts", "append", columns=[{"name": "id"}])
    with mariadb.logged_queries() as queries:
        assert deck.run().status == "succeeded"
    assert dw.sql("select * from facts") == [(1,)]
    assert any("entity IN ('US')" in query and "amount > 0.1" in query for query in queries)


def test_mariadbs_types_keep_every_digit(deck, mariadb, dw):
    mariadb.sql(
        """create table ledger (a decimal(40,12), b bigint unsigned, c double, d datetime(6), e timestamp, f time,
                                g varbinary(4), h bit(9), i enum('x','y'), j json, k year,
                                `l %s: ``q` text, m tinyint(1));
           set time_zone = '+02:00';
           insert into ledger values ('1234567890123456789012345678.000000000001', 18446744073709551615, 1.5e-7,
               '2026-03-31 10:00:00.000001', '2026-03-31 12:00:00', '100:30:00', x'00ff', 257, 'y', '{"a": 1}', 2026,
               '0010 😀', 1)"""
    )
    deck.define(SOURCE, "facts", "append")
    run = deck.run()
    assert run.status == "succeeded", run.message
    assert dw.sql("select * from facts") == [
        (
            *(Decimal("1234567890123456789012345678.000000000001"), 2**64 - 1, 1.5e-7),
            *(datetime(2026, 3, 31, 10, 0, 0, 1), datetime(2026, 3, 31, 10, tzinfo=UTC), "100:30:00"),
            *(b"\x00\xff", 257, "y", '{"a": 1}', 2026, "0010 😀", 1),
        )
    ]


def test_a_date_of_zeros_is_named_by_its_key_whether_it_is_loaded_or_filtered(deck, mariadb):
    mariadb.sql(f"{LEDGER} set sql_mode = ''; update ledger set day = '0000-00-00' where id = 5")
    deck.define(SOURCE, TARGET, "merge")
    assert 'ledger, row with id = "5", column "day": "0000-00-00" is not a date' in deck.run().message
    filters = [{"column": "day", "op": "<", "value": "2026-02-01"}]
    deck.define(SOURCE | {"filters": filters}, "facts", "append", columns=[{"name": "id"}])
    assert "is not a date, so the filter cannot decide" in deck.run().message


def test_sqlites_floats_lose_their_noise_and_a_value_of_the_wrong_type_is_named(deck, sqlite, dw):
    sqlite.sql(f"{LEDGER} update ledger set amount = 0.1 + 0.2 where id = 2")
    before = sqlite.path.read_bytes()
    deck.define(SOURCE, TARGET, "merge")
    assert deck.run().status == "succeeded"
    assert dw.sql("select sum(amount) from facts") == [(Decimal("129.4"),)]
    assert sqlite.path.read_bytes() == before
    sqlite.sql("update ledger set amount = 'n/a' where id = 7")
    assert 'row with id = "7", column "amount": "n/a" is not a number' in deck.run().message


def test_equal_keys_that_disagree_are_an_error_since_a_table_has_no_order(deck, other):
    other.sql(
        "create table ledger (id integer, memo text, amount integer);insert into ledger values (1, 'a', 1), (1, 'b', 2)"
    )
    deck.define(SOURCE, TARGET, "merge")
    assert 'Rows with the key id = "1" disagree' in deck.run().message


def test_a_limit_on_rows_needs_a_split_and_then_takes_several_queries(deck, other, dw):
    other.sql(LEDGER)
    source = SOURCE | {"max_rows_per_query": 3}
    deck.define(source, TARGET, "merge")
    assert "8 rows in one query, and the source's limit is 3. Run it from a pipeline" in deck.run().message
    deck.define(source, TARGET, "merge", split={"dimension": "entity"})
    run = deck.run()
    assert run.status == "succeeded", run.message
    assert "queries of one transaction" in deck.log(run)
    assert dw.sql("select count(*), sum(amount) from facts") == [(8, Decimal("129.3"))]
    other.sql("update ledger set entity = 'US'")
    assert 'where entity is "US", would give 8 rows' in deck.run().message


def test_large_numbers_as_members_stay_apart_in_several_queries(deck, mariadb, dw):
    mariadb.sql(f"create table ledger (id bigint); insert into ledger select {2**60} + seq from seq_1_to_6")
    deck.define(SOURCE | {"max_rows_per_query": 2}, "facts", "append", split={"dimension": "id"})
    assert deck.run().status == "succeeded"
    assert dw.sql("select count(*), count(distinct id) from facts") == [(6, 6)]


def test_every_query_sees_the_table_as_it_was_at_first_in_bounded_packages(deck, mariadb):
    mariadb.sql(
        "create table ledger (id int, part int, memo text);"
        "insert into ledger select seq, seq % 2, repeat('x', 2000) from seq_1_to_6000"
    )
    source = StreamedTable(database("other"), "ledger", max_rows_per_query=3000)
    with streaming(source, deck.inbox, dimension="part") as stream:
        packages = stream.reader.packages(["id", "memo"])
        first = next(packages)
        mariadb.sql("update ledger set part = 0, id = 0")
        packages = [first, *packages]
    assert sorted(int(id_) for package in packages for id_ in package["id"]) == list(range(1, 6001))
    assert max(package.estimated_size() for package in packages) < 4 << 20


@pytest.mark.filterwarnings("error")
def test_previews_and_forecasts_read_tables_and_views(deck, other):
    other.sql(f"{LEDGER} create view big as select a.* from ledger a, ledger b, ledger c, ledger d")
    assert preview.source_tables(database("other"), deck.inbox) == ["big", "ledger"]
    assert preview.server_version(database("other"), deck.inbox).startswith(("MariaDB 1", "SQLite 3"))
    source = StreamedTable(database("other"), "big")
    assert preview.source_columns(source, deck.inbox)["day"] == "date"
    assert len(preview.source_sample(source, deck.inbox).rows) == preview.SAMPLE_ROWS
    assert preview.members(source, deck.inbox, "entity", "k") == ["Köln"]
    deck.define(SOURCE, TARGET, "merge")
    assert forecast(load_plan("Load", {}), deck.inbox).tally.totals == {"amount": Decimal("129.3")}
    with pytest.raises(LoadError, match='no table or view "absent"'):
        preview.source_columns(StreamedTable(database("other"), "absent"), deck.inbox)
    with pytest.raises(LoadError, match=r'no column "ID"\. It has: id, entity'):
        preview.source_columns(source, deck.inbox, ["ID"])


def test_a_preview_of_a_view_that_never_ends_gives_up(deck, sqlite, monkeypatch):
    monkeypatch.setattr("engine.preview.PREVIEW_SECONDS", 0.05)
    sqlite.sql(
        "create view endless as with recursive r(n) as (select 1 union all select n + 1 from r) select max(n) n from r"
    )
    with pytest.raises(LoadError, match="interrupted"):
        preview.source_sample(StreamedTable(database("other"), "endless"), deck.inbox)


def test_a_wrong_password_fails_at_once_and_appears_nowhere(deck, mariadb):
    deck.apply(connections=[{"name": "other", "url": f"mysql://reader:hunter22@127.0.0.1:{mariadb.port}/books"}])
    deck.define(SOURCE, TARGET, "merge")
    run = deck.run()
    assert 'Cannot connect to "other": Access denied' in run.message
    assert "hunter22" not in run.message + deck.log(run)


def test_a_server_without_encryption_is_refused_where_it_is_required(deck, mariadb):
    deck.apply(connections=[{"name": "other", "url": f"{mariadb.url}?sslmode=require"}])
    with pytest.raises(LoadError, match="SSL"):
        preview.server_version(database("other"), deck.inbox)


def test_a_file_that_is_no_database_says_so(deck, sqlite):
    sqlite.path.write_text("id,amount\n" * 100)
    with pytest.raises(LoadError, match="not a database"):
        preview.server_version(database("other"), deck.inbox)


def test_other_systems_are_refused_as_targets_and_for_queries_when_saving(deck, sqlite, dw):
    with pytest.raises(RefusedError, match=r'A target must be in PostgreSQL\. "other" is SQLite'):
        deck.define("ledger", {"connection": "other", "table": "facts"}, "append")
    with pytest.raises(RefusedError, match="A query must be in PostgreSQL"):
        deck.define({"connection": "other", "query": "select 1"}, "facts", "append")
    deck.define("ledger", "facts", "append")
    with pytest.raises(RefusedError, match="A target must be in PostgreSQL"):
        deck.apply(connections=[{"name": "dw", "url": "sqlite:///a.db"}])


@pytest.mark.parametrize(
    ("scheme", "driver", "extra"), [("oracle", "oracledb", "oracle"), ("mssql", "mssql_python", "sqlserver")]
)
def test_a_missing_driver_names_the_extra_that_installs_it(deck, monkeypatch, scheme, driver, extra):
    monkeypatch.setitem(sys.modules, driver, None)
    deck.apply(connections=[{"name": "other", "url": f"{scheme}://reader:secret@127.0.0.1/books"}])
    with pytest.raises(LoadError, match=rf"is not installed.*\[{extra}\]"):
        preview.server_version(database("other"), deck.inbox)


def test_neither_commands_nor_workers_import_sqlalchemy_until_they_need_it(home):
    script = "import sys, django; django.setup(); import runs.execution; sys.exit('sqlalchemy' in sys.modules)"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings"}
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0
