import threading

import psycopg
import pytest

from console.errors import RefusedError
from engine import preview
from engine.errors import LoadError, TransientError
from engine.partitioned import archiving, building
from engine.partitioned.building import ensure
from engine.partitioned.criteria import Criteria
from engine.partitioned.storage import locked
from engine.postgres.session import compose, connect
from engine.slices import Range
from engine.sources import FileSource, TableSource
from tests.support.partitions import EU, ROWS, US, part

TOTAL = "select sum(amount) from sales"


@pytest.fixture
def loaded(sales):
    sales.build(partitions=[EU, US])
    sales.insert(ROWS)
    return sales


def test_reports_see_one_relation_in_which_a_cube_adds_up(loaded, dw):
    loaded.insert("values (2024, 'DE', 100)")
    assert loaded.placed() == {"EU": [1, 2, 100], "US": [4], "Rest": [8, 16]}
    assert dw.sql("select * from sales where region = 'DE'") == [(2024, "DE", 101)]


def test_a_row_cannot_be_written_to_the_wrong_partition(loaded, dw):
    for region, number in (("'US'", 1), ("null", 1), ("'DE'", 3)):
        wrong = f"insert into {{}} (region, _partition, _request) values ({region}, {number}, 1)"
        with pytest.raises(psycopg.errors.CheckViolation):
            dw.sql(compose(wrong, loaded.storage.data))


@pytest.mark.parametrize("kind", [{}, {"kind": "datastore", "key": ["year", "region"]}])
def test_a_filter_on_the_criteria_reads_only_the_partitions_that_it_needs(sales, kind):
    many = part("Many", ("region", "in", [f"R{n}" for n in range(250)]))
    columns = [{"name": "year", "type": "integer"}, {"name": "region", "type": "text(9)"}, {"name": "amount"}]
    sales.build(partitions=[EU, many, part("S", ("region", "between", ["S", "T"]))], columns=columns, **kind)
    assert sales.scanned("true") == ["EU", "Many", "S", "Rest"]
    assert sales.scanned("region = 'DE'") == ["EU"]
    assert sales.scanned("region in ('R249', 'SE')") == ["Many", "S"]
    assert sales.scanned("region = 'JP'") == ["Rest"]

    sales.build(partitions=[part(str(year), ("year", "=", str(year))) for year in (2024, 2025, 2026)])
    assert sales.scanned("year between 2024 and 2025") == ["2024", "2025"]
    assert sales.scanned("year > 2025") == ["2026", "Rest"]

    sales.build(partitions=[part(f"{r}{y}", ("region", "=", r), ("year", "=", y)) for r in "AB" for y in "12"])
    assert sales.scanned("region = 'B' and year = 1") == ["B1"]
    assert sales.scanned("region = 'B'") == ["B1", "B2", "Rest"]


def test_missing_values_are_looked_for_only_in_rest(loaded):
    assert loaded.scanned("region is null") == ["Rest"]


def test_text_has_one_order_in_storage_in_a_source_with_its_own_collation_and_in_a_file(sales, erp, deck):
    texts = ["10", "9", "150", "É", "a", "B", "b", "Z"]
    sales.build(
        partitions=[
            part("Digits", ("region", "between", ["1", "2"])),
            part("Upper", ("region", "between", ["A", "Z"])),
        ],
        columns=[{"name": "region", "type": "text"}, {"name": "amount"}],
    )
    sales.insert("values " + ", ".join(f"('{text}', 1)" for text in texts))
    erp.sql('create table regions (region text collate "und-x-icu")')
    erp.sql("insert into regions select unnest(%s::text[])", [texts])
    deck.write("regions.csv", "\n".join(["region", *texts]))
    expected = {"Digits": ["10", "150"], "Upper": ["B", "Z"], "Rest": ["9", "a", "b", "É"]}
    assert sales.placed("region") == expected
    for source in TableSource(erp.database, "regions"), FileSource("regions.csv"):
        read = {p.name: preview.source_sample(source, deck.inbox, p.slice).rows for p in sales.plan.partitions}
        assert {name: sorted(text for (text,) in rows) for name, rows in read.items()} == expected


def test_partitions_are_added_split_merged_and_removed_under_users_views_and_grants(loaded, dw):
    dw.sql("create view report as select sum(amount) from sales; grant select on sales to erp")
    for partitions, placed in [
        ([EU, US, part("JP", ("region", "=", "JP"))], {"EU": [1, 2], "US": [4], "JP": [8], "Rest": [16]}),
        ([part("EU", ("region", "=", "DE")), part("FR", ("region", "=", "FR"))], {"EU": [1], "FR": [2]}),
        ([part("FR", ("region", "=", "DE")), part("EU", ("region", "=", "FR"))], {"EU": [2], "FR": [1]}),
        ([part("Old", ("year", "<=", "2025")), part("None", ("year", "is null"))], {"Old": [1, 2, 4], "None": [16]}),
        ([], {"Rest": [1, 2, 4, 8, 16]}),
    ]:
        loaded.apply(partitions=partitions)
        assert loaded.placed().items() >= placed.items()
        assert dw.sql("select * from report") == [(31,)]
    assert dw.sql("select has_table_privilege('erp', 'sales', 'select')") == [(True,)]
    assert dw.sql("select count(*) from pg_tables where tablename ~ '_p[0-9]+$'") == [(1,)]


def test_rows_that_stay_in_their_partition_are_not_written_again(loaded, dw):
    versions = compose("select xmin::text from {} where amount <> 8 order by amount", loaded.storage.data)
    before = dw.sql(versions)
    loaded.build(partitions=[EU | {"name": "Europe"}, US, part("JP", ("region", "=", "JP"))])
    assert dw.sql(versions) == before


def test_an_older_plan_leaves_newer_partitions_alone(loaded, dw):
    older = loaded.plan
    loaded.build(partitions=[EU])
    with connect(dw.database) as session:
        assert [each.name for each in ensure(session, older).partitions] == ["EU", "Rest"]


def test_repartitioning_waits_for_a_load_and_then_moves_its_rows_too(loaded, dw):
    older = loaded.plan
    loaded.apply(partitions=[part("JP", ("region", "=", "JP"))])
    newer = loaded.plan

    def follow():
        with connect(dw.database) as other:
            ensure(other, newer)

    with connect(dw.database) as session, session.transaction():
        storage = locked(session, older)
        (thread := threading.Thread(target=follow)).start()
        while not dw.sql("select from pg_locks where locktype = 'advisory' and not granted"):
            assert thread.is_alive()
        late = "insert into {} (region, amount, _request, _partition) values ('JP', 32, 2, {})"
        session.execute(compose(late, storage.data, psycopg.sql.Literal(storage.partitions[-1].number)))
    thread.join()
    assert loaded.placed() == {"JP": [8, 32], "Rest": [1, 2, 4, 16]}


def test_a_change_gives_way_to_a_long_report(loaded, dw, monkeypatch):
    monkeypatch.setattr(building, "WAIT_FOR_READERS", "50ms")
    with psycopg.connect(dw.url) as report:
        report.execute(TOTAL)
        with pytest.raises(TransientError, match="is in use by a report"):
            loaded.build(partitions=[EU])
    assert loaded.placed() == {"EU": [1, 2], "Rest": [4, 8, 16]}


@pytest.mark.parametrize("foreign", ["table sales as", "view sales as"])
def test_a_foreign_relation_of_that_name_is_never_touched(sales, dw, foreign):
    dw.sql(f"create {foreign} select 7 as amount")
    with pytest.raises(LoadError, match="does not belong to this object"):
        sales.build()
    sales.build(table="ours")
    with pytest.raises(LoadError, match="does not belong to this object"):
        sales.build(table="sales")
    with connect(dw.database) as session:
        building.drop(session, sales.plan)
    assert dw.sql(TOTAL) == [(7,)]
    assert dw.sql("select to_regclass('ours')") == [(None,)]


def test_the_view_follows_a_new_name_and_comes_back_if_it_is_dropped(loaded, dw):
    dw.sql("create schema fin; create view report as select sum(amount) from sales")
    loaded.build(table="fin.Sales %")
    assert dw.sql("select * from report") == dw.sql('select sum(amount) from fin."Sales %"') == [(31,)]
    dw.sql('drop view fin."Sales %" cascade')
    loaded.build()
    assert dw.sql('select sum(amount) from fin."Sales %"') == [(31,)]


def columns(**changes):
    types = {"year": "integer", "region": "text", "amount": "decimal"} | changes
    return [{"name": name, "type": type_} for name, type_ in types.items() if type_]


def test_a_column_is_added_under_a_users_view_but_changed_only_without_one(loaded, dw):
    dw.sql("create view report as select sum(amount) from sales; grant select (year, amount) on sales to erp")
    loaded.build(columns=[{"name": "note"}, *columns()])
    loaded.insert("values (null, 2024, 'DE', 32)")
    assert dw.sql("select * from report") == [(63,)]
    with pytest.raises(RefusedError, match='built on "sales": report'):
        loaded.apply(columns=columns(year="decimal"))
    dw.sql("drop view report")
    loaded.build(columns=columns(year="decimal"))
    assert dw.sql("select * from sales where region = 'DE'") == [(2024, "DE", 33)]
    allowed = "select has_column_privilege('erp', 'sales', c, 'select') from unnest(array['year', 'region']) c"
    assert dw.sql(allowed) == [(True,), (False,)]


def test_criteria_are_read_anew_when_their_column_changes(loaded):
    loaded.build(partitions=[part(year, ("year", "=", year)) for year in ("2024", "2025")])
    loaded.build(columns=columns(year="decimal", note="text"), partitions=loaded.body["partitions"])
    loaded.insert("values (2024.5, 'DE', 32, null)")
    assert loaded.placed() == {"2024": [1], "2025": [2, 4], "Rest": [8, 16, 32]}
    loaded.build(partitions=[part("Noted", ("note", "=", "1"))])
    loaded.build(columns=columns(year="decimal", note="integer"))
    loaded.build(columns=columns(year="decimal"), partitions=[US])
    assert loaded.placed() == {"US": [4], "Rest": [1, 2, 8, 16, 32]}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"columns": columns(year=None)}, '"year" of "Sales" holds values, so it cannot be removed'),
        ({"columns": columns(amount="decimal(18,2)")}, r"cannot change from numeric to numeric\(18,2\)"),
        ({"amounts": ["amount", "year"]}, "cannot become an amount"),
        ({"kind": "datastore", "key": ["region"]}, "its kind must stay"),
    ],
)
def test_a_change_that_would_lose_values_is_refused_unless_the_object_is_empty(loaded, dw, changes, words):
    with pytest.raises(RefusedError, match=words):
        loaded.apply(**changes)
    dw.sql(compose("delete from {}", loaded.storage.data))
    assert loaded.build(**changes).record.structure == loaded.plan.structure
    assert loaded.placed() == {"EU": [], "US": [], "Rest": []}


def test_while_the_warehouse_is_down_a_change_is_saved_and_storage_refuses_it_later(loaded, deck, dw):
    deck.apply(connections=[{"name": "dw", "url": dw.url.replace("/dw", "/closed").replace("//closed", "//dw")}])
    loaded.apply(columns=columns(year=None))
    deck.apply(connections=[{"name": "dw", "url": dw.url}])
    with pytest.raises(LoadError, match="cannot be removed"):
        loaded.build()
    assert dw.sql("select max(year) from sales") == [(2026,)]


def test_slices_move_to_the_archive_and_back_into_the_partitions_of_that_day(loaded, dw):
    plan = loaded.plan
    until = {year: Criteria.of(Range("year", high=year), plan.structure.columns) for year in ("2024", "2025")}
    with connect(dw.database) as session:
        assert [archiving.archive(session, plan, each, "ann") for each in until.values()] == [1, 2]
        assert dw.sql(TOTAL) == [(24,)]
        with pytest.raises(LoadError, match="archived already"):
            archiving.archive(session, plan, until["2024"], "ann")
        first, second = loaded.build(partitions=[part("FR", ("region", "=", "FR"))]).archived
        assert archiving.restore(session, plan, second.id) == 2
        assert loaded.placed() == {"FR": [2], "Rest": [4, 8, 16]}
        assert archiving.restore(session, plan, first.id) == 1
    assert dw.sql(TOTAL) == [(31,)]


def test_a_rerun_never_doubles_while_files_repartition_the_object_even_under_a_started_run(sales, deck, erp, dw):
    erp.sql(f"create table sales as select * from ({ROWS}) t (year, region, amount)")
    sales.apply(partitions=[EU, US], dtps=[{"source": {"connection": "erp", "table": "sales"}}])
    assert deck.run("object", "Sales").status == "succeeded"
    started = deck.start("object", "Sales")
    sales.build(partitions=[part("Old", ("year", "<", "2025")), part("New", ("year", ">=", "2025"))])
    assert "partition has changed" in deck.finish(started).message
    assert dw.sql(TOTAL) == [(31,)]
    assert deck.retry(started).status == "succeeded"
    assert sales.placed() == {"Old": [1], "New": [2, 4, 8], "Rest": [16]}
    sales.apply(partitions=[part("West", ("region", "in", ["DE", "FR", "US"]))])
    assert deck.run("object", "Sales").status == "succeeded"
    assert sales.placed() == {"West": [1, 2, 4], "Rest": [8, 16]}


def test_a_slice_is_not_archived_under_a_held_request_and_takes_no_rows_afterwards(sales, deck, erp, dw):
    erp.sql(f"create table sales as select * from ({ROWS}) t (year, region, amount)")
    entry = {"source": {"connection": "erp", "table": "sales"}}
    sales.apply(dtps=[entry])
    deck.run("object", "Sales")
    old, new = (Criteria.of(Range("year", year, year), sales.plan.structure.columns) for year in ("2024", "2026"))
    with connect(dw.database) as session:
        archiving.archive(session, sales.plan, old, "ann")
        run = deck.run("object", "Sales")
        assert (run.status, "archive" in run.message) == ("failed", True)
        assert dw.sql(TOTAL) == [(30,)]
        sales.apply(dtps=[entry | {"settings": {"error_handling": "valid_no_reporting"}}])
        assert deck.run("object", "Sales").status == "held"
        with pytest.raises(LoadError, match="wait for release"):
            archiving.archive(session, sales.plan, new, "ann")
