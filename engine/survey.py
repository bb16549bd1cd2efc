"""What a load from a table will do, found out under its snapshot. Runs and previews share it."""

from dataclasses import dataclass
from hashlib import sha256

import msgspec
from msgspec import structs

from engine.layout import Field, lay_out
from engine.plan import LoadPlan, Split
from engine.postgres.catalog import Table
from engine.postgres.source import Snapshot
from engine.postgres.staging import Provenance
from engine.postgres.unknown_members import check_members
from engine.splitting import Child, children_of
from engine.transform import passes_through


@dataclass(frozen=True)
class Survey:
    fields: tuple[Field, ...]
    target: Table | None
    children: list[Child]
    unchanged: list[Child]  # those with no row newer than the earlier plan's snapshot
    provenance: Provenance | None  # None where a later plan could prove nothing
    notices: list[str]  # what the run must tell, though it is no fault


def survey(plan: LoadPlan, source: Snapshot, target: Table | None, earlier: Provenance | None = None) -> Survey:
    fields = lay_out(plan, source.types(plan.source_columns), target.target_columns() if target else None)
    # A row that is visible now and was written before the earlier snapshot was visible then. So a child with only
    # such rows, and as many as before, is unchanged. Views and partitions can change without writing any row.
    provenance = (
        Provenance(_fingerprint(plan, source, target, fields), source.horizon()) if source.table.is_plain else None
    )
    is_comparable = earlier and provenance and earlier.fingerprint == provenance.fingerprint
    # Amounts that need converting are added up as they are read.
    is_plain_copy = passes_through(plan, fields)
    sums = {field.name: field.source for field in fields if field.name in plan.target.amounts and field.passes_through}
    census = source.census(plan.filter, plan.split, sums, earlier.horizon if earlier and is_comparable else None)
    children = children_of(plan, census.tallies)
    unchanged = [child for child in children if census.changed.isdisjoint(child.members)]
    return Survey(fields, target, children, unchanged, provenance, check_members(plan, source, is_plain_copy))


def _fingerprint(plan: LoadPlan, source: Snapshot, target: Table | None, fields: tuple[Field, ...]) -> str:
    # Of the split, only what makes a member matters: a child is known by its members.
    relevant = structs.replace(plan, split=plan.split and Split(plan.split.dimension), parallel_limit=None)
    return sha256(msgspec.json.encode([relevant, source.table, target, fields], enc_hook=lambda _: "")).hexdigest()
