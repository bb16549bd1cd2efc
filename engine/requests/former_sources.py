"""Sources that no DTP reads any more, and whose rows an object still holds. A new source may bring the same rows."""

from collections.abc import Sequence

from psycopg import sql

from engine.errors import LoadError
from engine.inbox import is_pattern
from engine.requests.plan import Transfer
from engine.requests.store import Store
from engine.sources import FileSource

_HAS_LOADED = "select exists (select from {standing} and source_id = {source})"
_FORMER = """
    select source_id, (array_agg(record->>'source' order by id desc))[1], array_agg(id)
    from {standing} and source_id <> all({present}::text[]) group by 1 order by max(id) desc
"""
_HOLDS_ROWS = """
    select exists (select from {data} where _request = any({ids}))
        or exists (select from {archive} where _request = any({ids}))
        or exists (select from {inbound} where _request = any({ids}))
        or exists (select from {stack} where object = {object} and request = any({ids}) and closed_by is null)
"""
_HAND_OVER = """
    update {schema}.requests set record = record || jsonb_build_object(
        'source_id', {new}::text, 'can_be_continued', {goes_on} and (record->>'can_be_continued')::boolean)
    where object = {object} and source_id = {former}
"""


def former_sources(store: Store, new: str, present: Sequence[str]) -> dict[str, str]:
    """Their ids by name, the last loaded first. There are none once the new source has loaded."""
    session = store.session
    if session.value(store.sql(_HAS_LOADED, source=new)):
        return {}
    found: dict[str, str] = {}
    for id_, name, ids in session.execute(store.sql(_FORMER, present=sql.Literal(list(present)))).fetchall():
        if name not in found and session.value(store.sql(_HOLDS_ROWS, ids=ids)):
            found[name] = id_
    return found


def settle_succession(store: Store, transfer: Transfer) -> str:
    """Refuses a source's first load until it is known whose rows it replaces. Returns what it did, for the log."""
    sources = list(transfer.sources.values())
    replaces = store.structure.kind == "cube" or any(dtp.deletes_missing_rows for dtp in transfer.dtps)
    if transfer.posts_errors or not replaces:
        return ""
    source = next((each for each in sources if each.continues or each.is_new), sources[0])
    if source.is_new or not (former := former_sources(store, source.id, transfer.source_ids)):
        return ""
    if source.continues not in former:
        name = next(iter(former))
        raise LoadError(
            f'Nothing was loaded. {transfer.target.name} holds rows from "{name}", which no DTP reads any more, and '
            f'"{source.name}" may bring the same rows. On the DTPs tab, say whether it continues that source or is a '
            f'new one. In a definitions file, give its entry `continues: "{name}"` or `new_source: true`.'
        )
    read, old = source.plan.source, former[source.continues]
    is_pooled = isinstance(read, FileSource) and is_pattern(read.path)
    was_pooled = old.startswith("files ") and is_pattern(old)
    if is_pooled and not was_pooled and any(dtp.extraction == "delta" for dtp in transfer.dtps):
        raise LoadError(
            f"Nothing was loaded. A delta from files replaces only the rows of its own files, and not those from "
            f'"{source.continues}". Run "{source.name}" once in full first.'
        )
    store.session.execute(store.sql(_HAND_OVER, new=source.id, former=old, goes_on=is_pooled and was_pooled))
    return f'"{source.name}" continues "{source.continues}", and takes over its rows.'
