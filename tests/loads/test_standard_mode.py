from decimal import Decimal

import psycopg
import pytest

from console.errors import RefusedError
from engine.kept import images
from runs.models import Load
from runs.settling import expire_load
from runs.undoing import undo_run

CELLS = "select period || ' ' || account, amount from cells order by 1"
COLUMNS = [{"name": "period", "value": "$PERIOD"}, {"name": "account"}, {"name": "amount", "type": "decimal"}]
TARGET = {"table": "cells", "key": ["period", "account"], "amounts": ["amount"], "clear_region": ["period"]}
KEPT = "select count(*) from splitdeck_dw.kept_rows"
IMAGED = """select replace(load::text, '-', '') from splitdeck_dw.undo_rows
            union select substr(tablename, 6, 32) from pg_tables where tablename ~ '^undo_.*_(before|after)$'"""
ONE_SOURCE = pytest.mark.parametrize("close", ["table"], indirect=True)


@pytest.fixture(params=["file", "table"])
def close(request, deck, erp, dw, monkeypatch):
    """Loads lines such as "Bank 1" for a period, and returns the run. Those of a table count as large loads."""
    if request.param == "table":
        monkeypatch.setattr(images, "ROWS_WORTH_A_TABLE", 0)
    erp.sql("create table lines(account text, amount numeric)")
    source = {"files": "lines.csv"} if request.param == "file" else {"table": "lines"}
    months = [("Apr", "2026-04-01", "2026-04-30"), ("May", "2026-05-01", "2026-05-31")]
    deck.apply(
        periods=[{"name": name, "start": start, "end": end, "year": "FY26"} for name, start, end in months],
        categories=[{"name": "Actual"}],
        locations=[{"name": "Lyon"}],
    )

    def define(target=TARGET, **more):
        pov = {"location": "Lyon", "category": "Actual", "columns": COLUMNS} | more
        deck.define(source, target, "append", **pov | {"mode": "standard"})

    def run(lines="", imports="Replace", exports="Merge", period="Apr"):
        rows = [line.split() for line in lines.split(", ") if line]
        deck.write("lines.csv", "account;amount\n" + "".join(f"{a};{b.replace('.', ',')}\n" for a, b in rows))
        erp.sql("truncate lines")
        for row in rows:
            erp.sql("insert into lines values (%s, %s)", row)
        return deck.run(STARTPERIOD=period, IMPORTMODE=imports, EXPORTMODE=exports)

    define()
    run.define = define
    return run


def cells(dw):
    return dict(dw.sql(CELLS))


def map_accounts(deck, **targets):
    rules = [{"type": "explicit", "source": source, "target": target} for source, target in targets.items()]
    deck.apply(locations=[{"name": "Lyon", "mappings": {"account": rules}}])


def undo(deck, run):
    return deck.finish(undo_run(run, "a test"))


def test_append_adds_to_the_kept_rows_of_its_period_and_replace_starts_afresh(close, dw):
    assert close("Bank 1, Bank 2.5", exports="No Export").status == "succeeded"
    assert dw.sql("select to_regclass('cells')") == [(None,)]
    close("Bank 100", period="May")
    assert close("Bank 40, Rent 7", "Append").loaded == 2
    assert cells(dw) == {"Apr Bank": Decimal("43.5"), "Apr Rent": 7, "May Bank": 100}
    close("Bank 9", exports="Replace")
    assert cells(dw) == {"Apr Bank": 9, "May Bank": 100}


@pytest.mark.parametrize("exports, sign", [("Accumulate", 1), ("Subtract", -1)])
def test_adding_modes_send_each_kept_row_once(close, dw, exports, sign):
    close("Bank 1", exports="No Export")
    close("Bank 10", "Append", exports)
    close("Bank 100", "Append", exports)
    assert close("", "No Import", exports).loaded == 0
    assert close("", "Map and Validate", exports).status == "succeeded"
    assert cells(dw) == {"Apr Bank": 111 * sign}


def test_no_import_exports_what_was_kept_without_reading_the_source(close, dw):
    close("Bank 1, Rent 2", exports="No Export")
    assert close("Other 9", "No Import").loaded == 2
    assert cells(dw) == {"Apr Bank": 1, "Apr Rent": 2}
    assert "no kept rows for May" in close("", "No Import", period="May").message


def test_map_and_validate_applies_new_rules_to_the_kept_rows(close, deck, dw):
    map_accounts(deck, b="Bank", r="Rent")
    close("b 1.5, r 2")
    close("r 4", "Append")
    map_accounts(deck, b="Bank", r="Lease")
    assert close("", "Map and Validate", "Replace").loaded == 3
    assert cells(dw) == {"Apr Bank": Decimal("1.5"), "Apr Lease": 6}


def test_a_rejected_row_is_sent_once_it_is_mapped_and_the_others_are_not_sent_again(close, deck, dw):
    close.define(on_error="reject_rows")
    map_accounts(deck, b="Bank")
    partial = close("b 1, r 2", exports="Accumulate")
    assert partial.status == "warning" and 'column "account": "r"' in partial.message
    map_accounts(deck, b="Bank", r="Rent")
    for _ in range(2):
        assert close("", "Map and Validate", "Accumulate").status == "succeeded"
    assert cells(dw) == {"Apr Bank": 1, "Apr Rent": 2}


def test_a_failed_import_keeps_nothing_so_its_retry_adds_its_rows_once(close, deck, dw):
    map_accounts(deck, b="Bank")
    close("b 1")
    failed = close("b 10, r 2", "Append")
    assert dw.sql("select input[1], unmapped from splitdeck_dw.kept_rows where status = 'invalid'") == [
        ("r", "account")
    ]
    map_accounts(deck, b="Bank", r="Rent")
    assert deck.retry(failed).status == "succeeded"
    assert cells(dw) == {"Apr Bank": 11, "Apr Rent": 2}


def test_old_imports_do_not_pile_up(close, dw):
    for _ in range(6):
        close("Bank 1, Rent 2")
    assert dw.sql(KEPT) == [(6,)]
    assert len(dw.sql(IMAGED)) == 2


@ONE_SOURCE
def test_a_backup_that_reads_old_images_holds_no_load_up(close, dw):
    close("Bank 1")
    [(oldest,)] = dw.sql(IMAGED)
    close("Bank 2")
    with psycopg.connect(dw.url) as backup:
        backup.execute(f"table splitdeck_dw.undo_{oldest}_after")
        assert close("Bank 3").status == "succeeded"
    close("Bank 4")
    assert len(dw.sql(IMAGED)) == 2


@ONE_SOURCE
def test_kept_rows_that_hold_every_target_value_are_still_sent_and_mapped_again(close, deck, dw):
    close("Bank 1", exports="No Export")
    dw.sql("update splitdeck_dw.kept_rows set target = '{Apr,Till,2}'")
    close("", "No Import")
    close("", "Map and Validate")
    assert cells(dw) == {"Apr Till": 2, "Apr Bank": 1}


@ONE_SOURCE
def test_kept_values_come_back_as_they_were_spelled(close, deck, erp, dw):
    close("")
    for odd in ['a"b', "a\\b", "`a`", "a\tb", "a\r\nb", "NULL", "", " ", "{a,b}", "=", None]:
        erp.sql("insert into lines values (%s, 1)", [odd])
    close.define(target={"table": "odd"})
    for imports, exports in ("Replace", "No Export"), ("No Import", "Append"):
        deck.run(STARTPERIOD="Apr", IMPORTMODE=imports, EXPORTMODE=exports)
    assert set(dw.sql("select account from odd")) == set(erp.sql("select account from lines"))


def test_rows_past_their_retention_are_deleted_and_never_make_a_partial_total(close, dw):
    close.define(retention_days=7)
    close("Bank 1")
    load = Load.objects.get()
    assert (load.expires_at - load.published_at).days == 7
    expire_load(load)
    assert (dw.sql(KEPT), dw.sql(IMAGED)) == ([(0,)], [])
    assert "passed their retention" in close("Bank 10", "Append").message
    assert cells(dw) == {"Apr Bank": 1}


@pytest.mark.parametrize("exports", ["Merge", "Replace", "Accumulate"])
def test_undo_restores_the_target_and_the_kept_rows_load_by_load(close, deck, dw, exports):
    first = close("Bank 1, Old 2")
    close("Bank 5", period="May")
    before = cells(dw)
    second = close("Bank 10, New 20", exports=exports)
    assert "Undo that load first" in undo(deck, first).message
    assert undo(deck, second).status == "succeeded"
    assert cells(dw) == before
    with pytest.raises(RefusedError, match="no load to undo"):
        undo_run(second, "a test")
    third = close("Bank 100", "Append")
    assert cells(dw)["Apr Bank"] == 101
    assert [undo(deck, run).status for run in (third, first)] == ["succeeded"] * 2
    assert cells(dw) == {"May Bank": 5}


def test_undo_of_an_append_without_a_key_removes_only_its_own_copies(close, deck, dw):
    dw.sql("create table cells(period text, account text, amount numeric, place text, copy int)")
    close.define(target={"table": "cells"})
    close("Bank 1", exports="Append")
    undo(deck, close("Bank 1, Bank 1, Rent 2", exports="Append"))
    assert dw.sql(CELLS) == [("Apr Bank", 1)]


def test_undo_of_an_append_with_a_key_takes_its_rows_away(close, deck, dw):
    close("Bank 1", exports="Append")
    undo(deck, close("Rent 2", exports="Append"))
    assert cells(dw) == {"Apr Bank": 1}


@pytest.mark.parametrize("close", ["file"], indirect=True)
def test_undo_of_an_append_that_saved_no_rows_is_refused(close, deck, dw):
    close("Bank 1", exports="Append")
    run = close("Rent 2", exports="Append")
    dw.sql("delete from splitdeck_dw.undo_rows")  # as version 0.2.0 left an Append by key into an existing table
    assert "The rows that this load added to cells were not recorded" in undo(deck, run).message
    assert cells(dw) == {"Apr Bank": 1, "Apr Rent": 2}


@ONE_SOURCE
def test_undo_is_refused_if_a_trigger_has_made_other_rows_of_those_that_were_appended(close, deck, dw):
    dw.sql(
        """create table cells(period text, account text, amount numeric);
           create function shout() returns trigger language plpgsql
               as 'begin new.account = upper(new.account); return new; end';
           create trigger shout before insert on cells for each row execute function shout()"""
    )
    close.define(target={"table": "cells"})
    assert "were not recorded" in undo(deck, close("Bank 1", exports="Append")).message


@pytest.mark.parametrize("key", [[], ["account"]])
def test_undo_restores_values_of_any_type_as_they_were_spelled(close, deck, dw, key):
    dw.sql("""create table cells(period text, account text, amount numeric, note json, tags text[], code char(3));
              insert into cells values ('Apr', 'Old', 1.0, '{"a":  1}', '{}', 'x'), ('May', 'Bank', 1, null, null, ''),
                  ('Apr', 'Old', 1.00, null, null, null), ('Apr', 'Old', 1.00, null, null, null)""")
    close.define(target=TARGET | {"key": key})
    before = dw.sql(rows := "select cells::text from cells order by 1")
    run = close("Bank 2, Rent 3, Rent 3", exports="Replace")
    assert (run.status, undo(deck, run).status, dw.sql(rows)) == ("succeeded", "succeeded", before)


@pytest.mark.parametrize(
    "change",
    ["update cells set amount = 3", "insert into cells values ('Apr', 'Manual', 1)", "alter table cells add memo text"],
)
def test_undo_is_refused_once_its_region_has_changed(close, deck, dw, change):
    close("Old 1")
    run = close("Bank 1", exports="Replace")
    dw.sql(change)
    before = cells(dw)
    assert (undo(deck, run).status, cells(dw)) == ("failed", before)


def test_undo_spares_the_rows_that_refer_to_the_target(close, deck, dw):
    close("Bank 1")
    dw.sql(
        """create table notes(period text, account text,
                              foreign key (period, account) references cells on delete cascade);
           insert into notes values ('Apr', 'Bank')"""
    )
    undo(deck, close("Bank 2"))
    assert (cells(dw), dw.sql("select count(*) from notes")) == ({"Apr Bank": 1}, [(1,)])
    run = close("Rent 2")
    dw.sql("insert into notes values ('Apr', 'Rent')")
    assert "would also delete or unlink 1 of the rows of notes" in undo(deck, run).message
