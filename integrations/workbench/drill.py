"""A target cell beside the kept rows that make it up, or the reasons why they do not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from django.http import QueryDict

from console.errors import RefusedError
from console.models import Definition
from engine.kept.drilling import behind, may_feed
from engine.kept.exporting import ADDING_MODES
from engine.kept.versions import Part
from engine.postgres.browse import Selection
from engine.postgres.catalog import find_table
from engine.standard import mode_title
from engine.tally import exact_sum
from integrations.row_query import RowQuery
from integrations.workbench.scopes import Bench, Scope, loads_of


@dataclass(frozen=True)
class Comparison:
    name: str
    target: Decimal
    kept: Decimal

    @property
    def difference(self) -> Decimal:
        return exact_sum([self.target, self.kept.copy_negate()])


@dataclass
class Drill:
    cell: RowQuery
    scope: Scope
    target_rows: int
    comparisons: list[Comparison]
    is_explained: bool = False
    reasons: tuple[str, ...] = ()


def drill(bench: Bench, query: QueryDict) -> Drill:
    target = bench.integration.target
    if not (table := find_table(bench.session, target.table)):
        raise RefusedError(f"The table {target.table} does not exist.")
    held = bench.holding(bench.parts, ()) if bench.parts else None
    pairs = [pair for pair in zip(query.getlist("cell"), query.getlist("is"), strict=False) if all(pair)]
    if held:  # a column that the database fills in, such as an id, is in no kept row
        loaded = {column.name for column in held.columns if column.side == "target"}
        pairs = [pair for pair in pairs if pair[0] in loaded]
    cell = RowQuery(pairs, None)
    count, totals = Selection(bench.session, table, cell.filter).count_and_totals(target.amounts)
    scope = Scope({"cell": query.getlist("cell"), "is": query.getlist("is")})
    parts: list[Part] = []
    if held:
        parts = [
            it for it in bench.parts if may_feed(bench.session, bench.schema, it, held.imports[it.load], cell.members)
        ]
        matching = behind(bench.holding(parts, [*totals]), cell.members)
        scope.kept = matching.where(matching.is_sent)
    rows, sums = scope.kept.total() if scope.kept else (0, [Decimal(0)] * len(totals))
    result = Drill(cell, scope, count, [Comparison(*it, kept) for it, kept in zip(totals.items(), sums, strict=True)])
    is_counted = bool(totals or target.key) or rows == count
    result.is_explained = bool(rows and count) and is_counted and not any(it.difference for it in result.comparisons)
    if not result.is_explained:
        result.reasons = tuple(_reasons(bench, parts, count))
    return result


def _reasons(bench: Bench, parts: Sequence[Part], target_rows: int) -> Iterator[str]:
    integration, target = bench.integration, bench.integration.target
    if not target_rows:
        yield "The target no longer has this cell."
    if not integration.is_standard:
        yield "This integration runs in Quick mode, which keeps no valid rows. Standard mode keeps them."
    elif loads_of(bench.definition).filter(published_at__isnull=False, sealed_plan__standard=None).exists():
        yield "This integration has also loaded in Quick mode, which keeps no valid rows."
    if bench.expired([part.load for part in parts]):
        yield "Some of its kept rows have passed their retention, and have been deleted."
    published = loads_of(bench.definition).filter(published_at__isnull=False, undone_at=None).order_by()
    modes = set(published.values_list("sealed_plan__mode", flat=True).distinct())
    if integration.is_standard and (adding := [mode_title(mode) for mode in ADDING_MODES if mode in modes]):
        yield (
            f"It has exported with {' and '.join(adding)}, so the target also reflects earlier imports, "
            "whose rows have been replaced since."
            + " Subtract sends amounts with the opposite sign."
            * ("subtract" in modes)
        )
    if integration.is_standard and "merge" in modes:
        yield (
            "It has exported with Merge, which leaves a cell that a later import no longer has, "
            "and overwrites one that another period or category shares."
        )
    if not all(part.is_sent for part in parts):
        yield "Rows were imported with No Export, so the target may still hold those that they replaced."
    others = Definition.objects.filter(
        kind="integration", body__target__connection=target.connection, body__target__table=target.table
    ).exclude(pk=bench.definition.pk)
    if names := [*others.values_list("name", flat=True)[:10]]:
        yield f"Other integrations load this table too: {', '.join(names)}."
    yield "The table may have been changed outside Splitdeck."
