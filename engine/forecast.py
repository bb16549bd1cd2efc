"""What a load would do if it ran now: its children, their rows, and what it would clear."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from psycopg import sql

from engine.bundles import check_row_limit
from engine.errors import LoadError
from engine.layout import Field
from engine.plan import LoadPlan
from engine.postgres.catalog import Table
from engine.postgres.modes import empty_source, is_empty
from engine.postgres.publishing import find_target
from engine.postgres.regions import among_combinations
from engine.postgres.session import Session, compose, connect, each
from engine.postgres.source import snapshot
from engine.preview import reading, within_limit
from engine.regions import derived_columns
from engine.rows.convert import Package, converted
from engine.scan import scanning
from engine.sources import StreamedSource
from engine.splitting import Child, natural_order
from engine.survey import survey
from engine.tally import Tally, total

MAX_COMBINATIONS = 50_000

Combination = tuple[str | None, ...]


@dataclass
class Forecast:
    children: list[Child]
    creates_target: bool
    problems: list[str] = field(default_factory=list)  # what would make the load fail
    region: list[Combination] = field(default_factory=list)  # the values of the clear region's columns
    cleared: int | None = 0  # target rows that Replace would remove; None if the region is too large to count
    notices: list[str] = field(default_factory=list)  # rows that a member filter leaves out unasked

    @property
    def tally(self) -> Tally:
        return total(child.tally for child in self.children)


def forecast(plan: LoadPlan, inbox: Path) -> Forecast:
    with connect(plan.target.database) as session:
        target = find_target(session, plan)
        region = derived_columns(plan.target.region) if plan.mode == "replace" else []
        limit = MAX_COMBINATIONS
        if isinstance(plan.source, StreamedSource):
            with scanning(plan, plan.source, inbox, target) as scan:
                combinations = _combinations(scan.packages(), region)
                fields, children, notices = scan.fields, scan.children(), scan.notices
        else:
            with snapshot(plan.source) as source:
                found = survey(plan, source, target)
                fields, children, combinations = found.fields, found.children, set()
                notices = found.notices
                if region:
                    limit = within_limit(plan.source, limit)
                    chosen = [one for one in fields if one.name in region]
                    with reading(source, chosen, plan.filter, limit, distinct=True) as reader:
                        combinations = _combinations(converted(reader, chosen, amounts=()), region)
        result = Forecast(children, creates_target=not target, notices=notices)
        result.problems = [child.tally.problem for child in children if child.tally.problem]
        result.region = sorted(combinations, key=lambda values: [*map(natural_order, values)])
        try:
            check_row_limit(plan, children)
        except LoadError as error:
            result.problems.append(str(error))
        if target and plan.mode == "replace":
            if not result.tally.read and not plan.target.allow_empty and not is_empty(session, target):
                result.problems.append(str(empty_source(plan)))
            elif len(combinations) >= limit:
                result.cleared = None
            else:
                result.cleared = _count_cleared(session, target, fields, region, result.region)
        return result


def _combinations(packages: Iterable[Package], region: Sequence[str]) -> set[Combination]:
    found: set[Combination] = set()
    for package in packages:
        if region and len(found) < MAX_COMBINATIONS:
            found.update(package.rows.select(package.rows[name] for name in region).unique().rows())
    return found


def _count_cleared(
    session: Session, target: Table, fields: Sequence[Field], region: Sequence[str], combinations: list[Combination]
) -> int:
    query = compose("select count(*) from {} t", target.identifier)
    if region:
        types = {one.name: sql.SQL(one.type.sql) for one in fields}
        columns = sql.SQL(", ").join(
            compose("unnest({}::text[])::{} as ", sql.Literal([values[at] for values in combinations]), types[name])
            + each("{0}", [name])
            for at, name in enumerate(region)
        )
        query += compose(" where {}", among_combinations(session, region, compose("(select {})", columns)))
    return int(session.value(query))
