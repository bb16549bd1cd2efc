"""A replication: a target table that keeps following its source. And the groups that are run together."""

from typing import Annotated, Literal

from msgspec import Meta

from connections.spec import ConnectionName, check_postgresql, database
from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, refers_to, register
from console.models import Definition
from engine.errors import LoadError
from engine.layout import check_name
from engine.matching import number
from engine.postgres.catalog import split_name
from engine.replication.plan import MAX_RANGES
from engine.slices import Slice
from engine.split_methods.ranges import rise
from integrations import filters
from runs.notifications.addresses import recipients

AppliesTo = Literal["both", "initial_load", "replication"]
Jobs = Annotated[int, Meta(ge=1, le=MAX_RANGES)]


class Filter(filters.Filter, frozen=True, kw_only=True):
    applies_to: AppliesTo = "both"


class Source(Spec, frozen=True, kw_only=True):
    connection: ConnectionName
    table: Name
    filters: tuple[Filter, ...] = ()

    def rows(self, phase: AppliesTo) -> Slice:
        return filters.predicate([each for each in self.filters if each.applies_to in ("both", phase)])


class Target(Spec, frozen=True, kw_only=True):
    connection: ConnectionName
    table: Name
    # What the initial load does about rows that an existing table holds, and the source does not.
    other_rows: Literal["refuse", "delete"] = "refuse"


class Ranges(Spec, frozen=True, kw_only=True):
    column: Name
    bounds: tuple[str, ...]


class Replication(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    group: Annotated[str, refers_to("replication group")] | None = None
    source: Source
    target: Target
    ranges: Ranges | None = None
    max_parallel_jobs: Jobs = 4
    send_to: str = ""  # the addresses that get a mail when it stops in the background


class Group(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    max_parallel_jobs: Jobs = 8
    send_to: str = ""  # for the members that name no addresses of their own


def _prepared_group(group: Group, _: Group | None) -> Group:
    recipients(group.send_to, "send_to")
    return group


def _prepared(replication: Replication, _: Replication | None) -> Replication:
    for place, each in enumerate(replication.source.filters):
        if each.member_expressions:
            reason = f'The filter on "{each.column}" picks members, which a trigger cannot do. List them with "in".'
            raise RefusedError(reason, f"source.filters[{place}]")
    filters.predicate(replication.source.filters)
    recipients(replication.send_to, "send_to")
    for field, table in ("source.table", replication.source.table), ("target.table", replication.target.table):
        try:
            for part in filter(None, split_name(table)):
                check_name(part, "table")
        except LoadError as error:
            raise RefusedError(str(error), field) from None
    if replication.ranges:
        _check_bounds(replication.ranges.bounds)
    return replication


def _check_bounds(bounds: tuple[str, ...]) -> None:
    """As far as can be told without the column's type and collation."""
    if not 1 <= len(bounds) < MAX_RANGES:
        raise RefusedError(f"Ranges take 1 to {MAX_RANGES - 1} bounds.", "ranges.bounds")
    are_numbers = all(number(bound) is not None for bound in bounds)
    if len(set(bounds)) < len(bounds) or (are_numbers and not rise(bounds) and list(bounds) != sorted(bounds)):
        reason = f"The bounds {', '.join(bounds)} do not rise. List each once, from the lowest to the highest."
        raise RefusedError(reason, "ranges.bounds")


def _check_references(replication: Replication) -> None:
    source, target = replication.source, replication.target
    check_postgresql(source.connection, "A replication's source", "source.connection")
    check_postgresql(target.connection, "A target", "target.connection")
    if place_of(source) == place_of(target):
        raise RefusedError("The target is the source itself. Choose another table or connection.", "target.table")
    if other := writer_of(place_of(target), besides=[replication.name]):
        reason = (
            f'The replication "{other.name}" already writes to {target.table}, and each would delete the other\'s rows.'
        )
        raise RefusedError(reason, "target.table")
    chain = [replication.name]
    while feeder := writer_of(place_of(source), besides=chain):
        chain.append(feeder.name)
        if place_of(source := feeder.source) == place_of(target):
            raise RefusedError(
                f'The rows would come back to {target.table}, which the replication "{feeder.name}" reads, and '
                "overwrite newer ones there. Choose another table.",
                "target.table",
            )


def place_of(side: Source | Target) -> tuple[str, str]:
    """Tells tables apart, whichever connection reaches them."""
    return database(side.connection).place, side.table.removeprefix("public.")


def writer_of(place: tuple[str, str], besides: list[str]) -> Replication | None:
    _, table = place
    alike = Definition.objects.filter(kind=REPLICATION.name, body__target__table__in=(table, f"public.{table}"))
    others = (definitions.read(REPLICATION, other) for other in alike.exclude(name__in=besides))
    return next((other for other in others if place_of(other.target) == place), None)


GROUP = register(Kind("replication group", "replication_groups", Group, prepare=_prepared_group))
REPLICATION: Kind[Replication] = register(
    Kind("replication", "replications", Replication, prepare=_prepared, check=_check_references, is_grantable=True)
)
