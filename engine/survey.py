"""What a load from a table will do, found out under its snapshot. Runs and previews share it."""

from dataclasses import dataclass
from hashlib import sha256

import msgspec
from msgspec import structs

from engine.layout import Field, lay_out
from engine.parts import prove
from engine.plan import LoadPlan, Split
from engine.postgres.catalog import Table
from engine.postgres.probing import TableProbe
from engine.postgres.source import Snapshot
from engine.postgres.staging import Provenance
from engine.postgres.unknown_members import check_members
from engine.split_methods import METHODS
from engine.split_methods.periods import missing_periods_explained
from engine.splitting import Child, LeftOut, children_of, left_out, with_dimension_type, with_prepared_split
from engine.transform import passes_through


@dataclass(frozen=True)
class Survey:
    plan: LoadPlan  # with its split prepared
    fields: tuple[Field, ...]
    target: Table | None
    children: list[Child]
    unchanged: list[Child]  # those with no row newer than the earlier plan's snapshot
    provenance: Provenance | None  # None where a later plan could prove nothing
    notices: list[str]  # what the run must tell, though it is no fault
    left_out: LeftOut


def survey(plan: LoadPlan, source: Snapshot, target: Table | None, earlier: Provenance | None = None) -> Survey:
    with missing_periods_explained(plan.split):
        types = source.types(plan.source_columns)
    fields = lay_out(plan, types, target.target_columns() if target else None)
    prove(plan, fields, target)
    # A row that is visible now and was written before the earlier snapshot was visible then. So a child with only
    # such rows, and as many as before, is unchanged. Views and partitions can change without writing any row.
    provenance = (
        Provenance(_fingerprint(plan, source, target, fields), source.horizon()) if source.table.is_plain else None
    )
    is_comparable = earlier and provenance and earlier.fingerprint == provenance.fingerprint
    # Amounts that need converting are added up as they are read.
    is_plain_copy = passes_through(plan, fields)
    sums = {field.name: field.source for field in fields if field.name in plan.target.amounts and field.passes_through}
    plan = with_prepared_split(with_dimension_type(plan, types), TableProbe(plan, source))
    census = source.census(plan.filter, plan.split, sums, earlier.horizon if earlier and is_comparable else None)
    is_left_out = plan.split and METHODS[plan.split.method].leaves_out(plan.split)
    untaken = {member: it.read for member, it in census.tallies.items() if is_left_out and is_left_out(member)}
    children = children_of(plan, {member: it for member, it in census.tallies.items() if member not in untaken})
    unchanged = [child for child in children if child.tally.read and census.changed.isdisjoint(child.members)]
    outside = left_out(plan, untaken)
    notices = [*check_members(plan, source, is_plain_copy), *outside.notices]
    return Survey(plan, fields, target, children, unchanged, provenance, notices, outside)


def _fingerprint(plan: LoadPlan, source: Snapshot, target: Table | None, fields: tuple[Field, ...]) -> str:
    # Of the split, only what makes a member matters: a child is known by its members.
    split = plan.split and Split(plan.split.dimension, publish_each=plan.publishes_each)
    relevant = structs.replace(plan, split=split, parallel_limit=None, variables={})
    return sha256(msgspec.json.encode([relevant, source.table, target, fields], enc_hook=lambda _: "")).hexdigest()
