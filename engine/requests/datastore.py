"""Activates rows in a DataStore: writes them over those with the same key, and logs the images."""

from psycopg import sql

from engine.postgres.session import compose, each
from engine.requests.store import Store

_ACTIVATE = """
    with changes ({new_names}, {old_names}, request, file, part, loaded_by, old_file) as materialized (
        select {new}, {old}, i._request, i._file, i._partition, d._request, d._file
        from ({rows}) i left join {data} d on d._partition = i._partition and {same_key}
        where d._request is null or row({new}) is distinct from row({old})
    ), images as (
        insert into {log} ({columns}, _request, _image, _loaded_by, _file)
        select {before}, request, 'before', loaded_by, old_file from changes where loaded_by is not null
        union all
        select {new_names}, request, 'after', null, file from changes
    ), added as (
        insert into {data} ({columns}, _request, _file, _partition)
        select {new_names}, request, file, part from changes where loaded_by is null
    )
    update {data} d set ({columns}, _request, _file) = ({changed}, c.request, c.file)
    from changes c where c.loaded_by is not null and d._partition = c.part and {found}
"""
# With nothing to compare them with, the rows need not be set aside first.
_FILL = """
    insert into {data} ({columns}, _request, _file, _partition)
    select {columns}, _request, _file, _partition from ({rows}) i;
    insert into {log} ({columns}, _request, _image, _file) select {columns}, _request, 'after', _file from {data}
"""
# Even a row that changes nothing is newer than one that still waits for its release.
_OVERTAKE = """
    update {inbound} d set _image = i._request::text
    from ({rows}) i, {schema}.requests newer, {schema}.requests older
    where d._image is null and {same_key} and newer.id = i._request and older.id = d._request
      and older.place < newer.place
"""
_NEWER_ADDING = "select id from {standing} and place > {place} and released is not null and record->>'adds' = 'true'"
# A request's images of a key add up to what it has added.
_WITH_ADDED = """
    select {values}, i._request, i._file, i._partition from ({rows}) i left join (
        select {key}, true as _is_newer {sums} from {log} where _request = any({ids}) group by {key}
    ) added using ({key})
    left join {data} d on added._is_newer and d._partition = i._partition and {same_key}
"""


def with_added_since(store: Store, rows: sql.Composable, place: int) -> sql.Composable:
    """Overwriting rows that come late, as the newer requests that add would have left them."""
    if not (ids := [id_ for (id_,) in store.session.execute(store.sql(_NEWER_ADDING, place=place))]):
        return rows
    structure = store.structure
    summed = "coalesce(i.{0} + added.{0}, i.{0}, added.{0}) as {0}"
    newest = "case when added._is_newer then d.{0} else i.{0} end as {0}"
    values = [each(summed if name in structure.amounts else newest, [name]) for name in structure.columns]
    return store.sql(
        _WITH_ADDED,
        values=sql.SQL(", ").join(values),
        rows=rows,
        sums=each(", sum({0}) as {0}", structure.amounts, ""),
        ids=ids,
        same_key=each("d.{0} = i.{0}", structure.key, " and "),
    )


def activate(store: Store, rows: sql.Composable, adds: bool) -> None:
    """`rows` has one row for each key, with `_request`, `_file` and `_partition`."""
    structure = store.structure
    names = list(structure.columns)
    new = [sql.Identifier(f"new_{at}") for at in range(len(names))]
    old = [sql.Identifier(f"old_{at}") for at in range(len(names))]
    is_amount = [name in structure.amounts for name in names]
    same_key = each("d.{0} = i.{0}", structure.key, " and ")
    comma = sql.SQL(", ")
    store.session.allow_large_joins()
    if not adds and store.session.value(store.sql("select exists (select from {inbound})")):
        store.session.execute(store.sql(_OVERTAKE, rows=rows, same_key=same_key))
    if not store.session.value(store.sql("select true from {data} limit 1")):
        store.session.execute(store.sql(_FILL, rows=rows))
        return
    statement = store.sql(
        _ACTIVATE,
        rows=rows,
        same_key=same_key,
        new=comma.join(
            each("coalesce(d.{0} + i.{0}, i.{0}, d.{0})" if adds and summed else "i.{0}", [name])
            for name, summed in zip(names, is_amount, strict=True)
        ),
        old=each("d.{0}", names),
        new_names=comma.join(new),
        old_names=comma.join(old),
        before=comma.join(compose("-{}" if summed else "{}", it) for it, summed in zip(old, is_amount, strict=True)),
        changed=comma.join(compose("c.{}", it) for it in new),
        found=sql.SQL(" and ").join(
            compose("d.{} = c.{}", sql.Identifier(name), new[names.index(name)]) for name in structure.key
        ),
    )
    store.session.execute(statement)
