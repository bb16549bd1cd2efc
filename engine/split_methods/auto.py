"""Auto: balanced children under the source's limit. A member that is too large is cut by a second column."""

from math import ceil

from msgspec import structs

from engine.cuts import Choice, Cuts, range_cuts
from engine.plan import LoadPlan, Split
from engine.slices import EVERYTHING, And, Members, Slice
from engine.sources import TableSource
from engine.split_methods.method import Labelled, Member, Method, Probe, member_label, packed
from engine.split_methods.ranges import MAX_RANGES

CHILDREN = 8  # where the source has no limit
_COLUMNS_TRIED = 3


def _prepare(plan: LoadPlan, split: Split, probe: Probe) -> Split:
    limit = plan.source.max_rows_per_query if isinstance(plan.source, TableSource) else None
    split = structs.replace(split, most_rows=limit)
    rows = probe.rows(split)
    if rows is None:  # nearly every row has a value of its own, so ranges of the dimension will do
        [total] = (probe.rows(structs.replace(split, cuts=range_cuts(split.dimension, ()))) or {}).values()
        count = _count(total, limit or ceil(total / CHILDREN), margin=1.25)
        bounds = probe.quantiles(split.dimension, count, EVERYTHING)
        return structs.replace(split, cuts=range_cuts(split.dimension, bounds))
    most = limit or ceil(sum(rows.values()) / CHILDREN)
    if not (oversized := {member: count for member, count in rows.items() if count > most}):
        return split
    columns = [split.cut_by] if split.cut_by else [it for it in probe.fine_columns() if it != split.dimension]
    for column in columns[:_COLUMNS_TRIED]:
        # Equal values cannot be parted, so even quantiles may leave a range too large.
        for margin in (1, 2):
            counts = {member: _count(count, most, margin) for member, count in oversized.items()}
            cut = structs.replace(split, cuts=_cut(split.dimension, counts, column, probe))
            if not limit or max((probe.rows(cut) or {}).values(), default=0) <= limit:
                return cut
    return split


def _count(rows: int, most: int, margin: float) -> int:
    return min(ceil(rows * margin / most), MAX_RANGES)


def _cut(dimension: str, counts: dict[Member, int], column: str, probe: Probe) -> Cuts:
    cases = []
    pieces: dict[str, Slice] = {}
    for member, count in counts.items():
        own = Members(dimension, (member,), as_text=member is not None)
        ranges = range_cuts(column, probe.quantiles(column, count, own), f"{member_label(member)}, ")
        cases.append((own, ranges.choice))
        pieces |= {piece: And((own, rows)) for piece, rows in ranges.pieces.items()}
    return Cuts(Choice(tuple(cases), None), pieces)


def _deal(split: Split, rows: dict[Member, int]) -> Labelled:
    groups = packed(list(rows), rows.__getitem__, 1 if split.most_rows else CHILDREN, split.most_rows)
    return [(f"Part{number}", members) for number, members in enumerate(groups, 1)]


AUTO = Method("Auto", _deal, ("cut_by",), prepare=_prepare)
