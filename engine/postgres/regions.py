"""Regions as conditions on the row `t` of a target."""

from collections.abc import Mapping, Sequence

from psycopg import sql

from engine.postgres.catalog import Table, TableColumn
from engine.postgres.predicates import one_of
from engine.postgres.session import Session, compose, each
from engine.regions import Region, RegionColumn

EVERY_ROW, NO_ROW = sql.SQL("true"), sql.SQL("false")


def among_members(region: Region) -> sql.Composable:
    """What the fixed members and member functions say. For a region that is cleared alone, that is all."""
    fixed = [] if region == "all" else [column for column in region if not column.is_derived]
    return sql.SQL(" and ").join(map(_is_member, fixed)) if fixed else EVERY_ROW


def same_key(key: Sequence[str]) -> sql.Composed:
    """Whether `t` and the row `s` have it."""
    return each("t.{0} = s.{0}", key, " and ")


def among_keys(key: Sequence[str], rows: sql.Composable) -> sql.Composed:
    return compose("exists (select from {} s where {})", rows, same_key(key))


def among_combinations(session: Session, columns: Sequence[str], combinations: sql.Composable) -> sql.Composed:
    """Whether the row has one of the table's combinations of the columns. NULL is a value."""
    pairs = {name: (sql.Identifier("t", name), sql.Identifier("s", name)) for name in columns}
    return compose("exists (select from {} s where {})", combinations, _same(session, pairs, combinations))


def same_values(session: Session, columns: Mapping[str, TableColumn], rows: sql.Composable) -> sql.Composed:
    """Whether `t` and the row `s` of `rows` spell each of these columns alike, whatever its type."""
    pairs = {name: (spelled_alike("t", name, it), spelled_alike("s", name, it)) for name, it in columns.items()}
    return _same(session, pairs, rows)


def spelled_alike(alias: str, name: str, column: TableColumn) -> sql.Composable:
    """The column in a form that has an equality, under which 1.0 is not 1.00."""
    value = sql.Identifier(alias, name)
    return value if column.equal_means_same_text else compose('({}::text collate "C")', value)


def any_of(target: Table, regions: Sequence[sql.Composable]) -> sql.Composable:
    """A union rather than an OR, under which PostgreSQL would try the conditions row by row."""
    if EVERY_ROW in regions:
        return EVERY_ROW
    if len(regions) == 1:
        return regions[0]
    found = [compose("select t.tableoid, t.ctid from {} t where {}", target.identifier, it) for it in regions]
    return compose("(t.tableoid, t.ctid) in ({})", sql.SQL(" union all ").join(found))


def _same(
    session: Session, pairs: Mapping[str, tuple[sql.Composable, sql.Composable]], rows: sql.Composable
) -> sql.Composed:
    has_nulls = session.row(compose("select {} from {} s", each("bool_or({0} is null)", pairs), rows))
    # Arrays compare NULL as equal, and unlike IS NOT DISTINCT FROM they can be hashed.
    return sql.SQL(" and ").join(
        compose("array[{}] = array[{}]" if nulls else "{} = {}", *pair)
        for pair, nulls in zip(pairs.values(), has_nulls, strict=True)
    )


def _is_member(column: RegionColumn) -> sql.Composable:
    assert column.members is not None, "a member function is resolved at the job's turn"
    # A hierarchy's members are names, and a parent such as Total has no meaning in a column of numbers.
    return one_of(each("t.{0}::text" if column.function else "t.{0}", [column.name]), column.members)
