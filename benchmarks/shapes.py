"""Inputs that are unlike the ledger: very wide, of awkward types, or written as people write them."""

from collections.abc import Mapping

from benchmarks.bench import Bench
from benchmarks.goals import Goal
from benchmarks.ledger import COLUMNS, SOURCE, define, pipe, save_as_csv, totals
from tests.support.databases import query

WIDE_COLUMNS = 200
_CELLS = (  # each with its type in a file
    ("(id * {0} % 100000 / 100.0)::numeric(18,2)", "decimal(18,2)"),
    ("'M' || id * {0} % 977", "text"),
    ("nullif(id * {0} % 50, 0)::integer", "integer"),
    ("posted + {0}", "date"),
)
_ORDERS = """
    select md5(id::text)::uuid as id, timestamptz '2026-01-01' + id * interval '7.31 s' as placed,
           id % 7 = 0 as is_gift, nullif(id % 90, 0)::smallint as units, id / 7.0::float8 as weight,
           (array['Zoë', 'Łukasz', '陳', 'O''Neil'])[1 + id % 4] || ' ' || id % 9001 as customer,
           case when id % 3 > 0 then repeat('Leave it at the "side" door,' || chr(10), (id % 9)::int) end as note,
           amount
    from ledger where id <= {0}"""
_AS_TYPED = """(
    select id, entity, account, cost_centre, year, period, to_char(posted, 'DD.MM.YYYY') as posted, currency,
           translate(to_char(amount, 'FM999G999G990D00MI'), ',.', '.,') as amount, memo || ' für Köln' as memo
    from ledger)"""


def shapes(bench: Bench) -> None:
    rows = bench.rows // 20
    cells = {f"c{at}": _CELLS[at % len(_CELLS)] for at in range(1, WIDE_COLUMNS)}
    values = ", ".join(f"{value.format(at)} as {name}" for at, (name, (value, _)) in enumerate(cells.items(), 1))
    _table(bench, "wide", f"select amount, {values} from ledger where id <= {rows}")
    columns = [{"name": name, "type": type_} for name, (_, type_) in ({"amount": _CELLS[0]} | cells).items()]
    _file(bench, "wide", save_as_csv(bench, "wide", "wide.csv"), columns=columns)

    _table(bench, "orders", _ORDERS.format(bench.rows // 2))
    types = {"placed": "timestamptz", "is_gift": "boolean", "units": "integer", "amount": "decimal(18,2)"}
    names = "id", "placed", "is_gift", "units", "weight", "customer", "note", "amount"
    columns = [{"name": name, "type": types.get(name, "text")} for name in names]
    _file(bench, "orders", save_as_csv(bench, "orders", "orders.csv"), columns=columns)

    save_as_csv(bench, _AS_TYPED, "typed.csv", ", delimiter ';', encoding 'WIN1252'")
    define(bench, "typed", {"files": "typed.csv"}, columns=COLUMNS)
    title = f"CSV in Windows-1252, with 31.12.2026 and 1.234,50-: {bench.rows:,} rows"
    bench.compare(title, [bench.splitdeck("Splitdeck", "integration", "typed")])


def _table(bench: Bench, name: str, rows: str) -> None:
    query(bench.source, f"create table {name} as {rows}")
    query(bench.source, f"vacuum analyze {name}")
    [(columns,)] = query(
        bench.source,
        """select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum)
           from pg_attribute where attrelid = %s::regclass and attnum > 0""",
        [name],
    )
    define(bench, name, SOURCE | {"table": name})
    limit = pipe(bench, name, before=f"create table ledger({columns})", expected=totals(name))
    peer = bench.dlt(bench.source, name, expected=totals(name))
    ours = bench.splitdeck("Splitdeck", "integration", name, expected=totals(name))
    goals = [Goal(ours.name, peer.name, 1 / 3), Goal(ours.name, limit.name, 1.4)]
    bench.compare(f"The table {name}: {_size(bench, name)}", [limit, peer, ours], goals)


def _file(bench: Bench, name: str, path: str, columns: list[Mapping[str, str]]) -> None:
    define(bench, f"{name}.csv", {"files": f"{name}.csv"}, columns=columns)
    peer = bench.dlt(path, expected=totals(name))
    ours = bench.splitdeck("Splitdeck", "integration", f"{name}.csv", expected=totals(name))
    bench.compare(f"The file {name}.csv: {_size(bench, name)}", [peer, ours], [Goal(ours.name, peer.name, 1 / 2)])


def _size(bench: Bench, table: str) -> str:
    counts = f"select count(*), (select relnatts from pg_class where oid = '{table}'::regclass) from {table}"
    return "{:,} rows of {} columns".format(*query(bench.source, counts)[0])
