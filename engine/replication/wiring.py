"""The catalog's account of the triggers and of the table's storage. A change in it shows what no trigger logs."""

from hashlib import sha256

import msgspec
from msgspec import Struct
from psycopg import sql

from engine.postgres.catalog import Table
from engine.postgres.fence import own_schema
from engine.postgres.session import Session
from engine.replication.capture import function_name, trigger_names
from engine.replication.faults import CaptureError
from engine.replication.plan import ReplicationPlan

# A catalog row's xmin changes whenever the row does, so it tells of a trigger that was off for a while.
_PARTS = """
    with recursive tree(oid) as (
        select %(table)s::oid union all select inhrelid from pg_inherits join tree on inhparent = tree.oid
    )
    select c.oid, nspname, relname, relfilenode, count(t.oid), count(*) filter (where tgenabled not in ('O', 'A')),
           coalesce(string_agg(concat_ws(' ', t.oid, t.xmin, p.xmin), ' ' order by t.oid), '')
    from tree join pg_class c using (oid) join pg_namespace n on n.oid = relnamespace
    left join (pg_trigger t join pg_proc p on p.oid = tgfoid and proname = %(function)s
               and pronamespace = (select oid from pg_namespace where nspname = %(schema)s)) on tgrelid = c.oid
    group by 1, 2, 3, 4 order by 1
"""
_LABELS = """
    select e.oid, enumlabel from pg_attribute join pg_type t on t.oid = atttypid
    join pg_enum e on enumtypid in (t.oid, typelem, typbasetype) where attrelid = %s order by 1
"""


class Part(Struct, frozen=True):
    """The table, or one of its partitions."""

    schema: str
    name: str
    storage: int  # TRUNCATE and every rewrite give it another; 0 where partitions hold the rows
    triggers: int
    disabled: int
    version: str

    @property
    def identifier(self) -> sql.Identifier:
        return sql.Identifier(self.schema, self.name)


class Wiring(Struct, frozen=True):
    table: int
    parts: dict[int, Part]
    labels: dict[int, str]  # of the enums among its columns' types

    def check(self, plan: ReplicationPlan, earlier: "Wiring | None" = None) -> None:
        for oid, part in self.parts.items():
            known = earlier and earlier.parts.get(oid)
            if part.triggers < (len(trigger_names(plan)) if oid == self.table else 1):
                fault = "has been dropped"
            elif part.disabled:
                fault = "is disabled"
            elif known and known.version != part.version:
                fault = "was disabled for a while, or altered"
            else:
                continue
            raise CaptureError(
                f'A trigger that logs the changes of {part.name} in "{plan.source.name}" {fault}.', "reinstall"
            )

    def has_other_storage(self, earlier: "Wiring") -> bool:
        """It was truncated or rewritten, or a partition is gone."""
        return any(oid not in self.parts or self.parts[oid].storage != it.storage for oid, it in earlier.parts.items())

    def hides_changes_since(self, earlier: "Wiring") -> bool:
        """Any row may have changed without a trigger firing."""
        is_relabelled = any(self.labels.get(oid, label) != label for oid, label in earlier.labels.items())
        return is_relabelled or self.has_other_storage(earlier)

    def partitions_since(self, earlier: "Wiring") -> list[Part]:
        return [part for oid, part in self.parts.items() if part.storage and oid not in earlier.parts]


def wiring_of(session: Session, plan: ReplicationPlan, table: Table) -> Wiring:
    names = {"table": table.oid, "function": function_name(plan), "schema": own_schema(session)}
    parts = {oid: Part(*facts) for oid, *facts in session.execute(_PARTS, names, prepare=True)}
    has_own_types = not all(column.is_built_in for column in table.columns.values())
    return Wiring(table.oid, parts, dict(session.execute(_LABELS, [table.oid]).fetchall()) if has_own_types else {})


def outline(*facts: Struct) -> str:
    """A digest, by which a watcher can tell that a turn is needed though nothing is logged."""
    return sha256(msgspec.json.encode(facts)).hexdigest()
