"""Packs children into bundles. A bundle is one scan and one COPY, which is what makes splitting nearly free."""

from collections.abc import Sequence

from engine.errors import LoadError
from engine.plan import LoadPlan
from engine.sources import TableSource
from engine.split_methods.method import packed
from engine.splitting import Child

ROWS_WORTH_A_WORKER = 100_000  # below this, another scan and another job cost more than they save


def row_limit(plan: LoadPlan) -> int | None:
    return plan.source.max_rows_per_query if isinstance(plan.source, TableSource) else None


def check_row_limit(plan: LoadPlan, children: Sequence[Child]) -> None:
    limit = row_limit(plan)
    largest = max(children, key=_rows, default=None)
    if not (limit and largest and _rows(largest) > limit):
        return
    if not plan.split:
        remedy = "Run it from a pipeline as an Integration with Smart Split"
    elif plan.split.method == "auto":
        remedy = "Choose a second column with more values to cut it by"
    elif len(largest.members) > 1 or plan.split.method == "range":
        remedy = "Split it into more groups, use the Auto method"
    else:
        remedy = f'Split on a finer dimension than "{plan.split.dimension}", use the Auto method'
    raise LoadError(
        f"{largest.name} would read {_rows(largest):,} rows in one query, and the source's limit is {limit:,}. "
        f"{remedy}, or raise max_rows_per_query."
    )


def bundles(plan: LoadPlan, children: Sequence[Child], workers: int) -> list[list[Child]]:
    """As few as keep the workers busy and every query within the source's limit."""
    check_row_limit(plan, children)
    rows = sum(map(_rows, children))
    limit = row_limit(plan) or rows or 1
    if plan.split and plan.split.serial:
        return _in_order(children, limit)
    return packed(children, _rows, min(workers, rows // ROWS_WORTH_A_WORKER), limit)


def _in_order(children: Sequence[Child], limit: int) -> list[list[Child]]:
    filled: list[list[Child]] = []
    room = -1
    for child in children:
        if _rows(child) > room:
            filled.append([])
            room = limit
        filled[-1].append(child)
        room -= _rows(child)
    return filled


def _rows(child: Child) -> int:
    return child.tally.read
