"""Writes what became of each row into the target's kept rows."""

import io
from collections.abc import Sequence
from uuid import UUID

import polars as pl
from psycopg import sql

from engine.kept.imports import Import, Side
from engine.layout import LINE, MEMBER, PERIOD, PROBLEM, STATUS, UNMAPPED
from engine.plan import LoadPlan
from engine.postgres.copying import copy_in
from engine.postgres.fence import Fence
from engine.rows.convert import Trace
from engine.rows.reader import LACKS, NATURE

_QUOTE = "`"  # not that of an array's elements, which would all have to be doubled


def trace_for(plan: LoadPlan) -> Trace:
    return "all" if plan.standard else "invalid"


def keep(
    fence: Fence,
    description: Import,
    trace: pl.DataFrame | None,
    batch: int = 0,
    origin: UUID | None = None,
    was_sent: bool = False,
) -> None:
    if trace is None or trace.is_empty():
        return
    odd = [cells for name, cells in trace.to_dict().items() if name.startswith((NATURE, LACKS))]
    rows = trace.select(
        load=pl.lit(fence.claim.load.hex),
        origin=pl.lit((origin or fence.claim.load).hex),
        line=LINE,
        batch=batch,
        was_sent=was_sent,
        period=PERIOD,
        status=STATUS,
        member=_storable(pl.col(MEMBER)),
        problem=PROBLEM,
        unmapped=UNMAPPED,
        source=_array(_cells(trace, "source", description.names("source"))),
        target=_targets(trace, description),
        input=_array(_cells(trace, "input", description.mapped)),
        rule=_array(_cells(trace, "rule", description.mapped)),
        oddities=pl.struct(odd).struct.json_encode() if odd else None,
    )
    rows.write_csv(csv := io.BytesIO(), include_header=False, separator="\t", quote_char=_QUOTE)
    format_ = f"csv, delimiter E'\\t', quote '{_QUOTE}'"
    copy_in(fence.session, sql.Identifier(fence.schema, "kept_rows"), rows.columns, format_, [csv.getvalue()])


def _cells(trace: pl.DataFrame, side: Side, names: Sequence[str]) -> list[pl.Series]:
    return [trace[f"{side}:{name}"] for name in names]


def _targets(trace: pl.DataFrame, description: Import) -> pl.Expr:
    """A column that is just as it was read is left out, as `Import.text` expects."""
    sources = description.names("source")
    own = [
        None if field.source in sources and cells.equals(trace[f"source:{field.source}"]) else cells
        for field, cells in zip(description.fields, _cells(trace, "target", description.names("target")), strict=True)
    ]
    marks = "".join("=" if cells is None else "-" for cells in own)
    while own and own[-1] is None:
        own.pop()
    return _array([marks, *("NULL" if cells is None else cells for cells in own)], bounds=f"[0:{len(own)}]=")


def _array(elements: Sequence[pl.Series | str], bounds: str = "") -> pl.Expr:
    """A text stands in it as it is."""
    pieces = [pl.lit(bounds + "{")]
    for at, element in enumerate(elements):
        comma = "," * (at > 0)
        if isinstance(element, str):
            pieces.append(pl.lit(comma + element))
        elif element.null_count():
            pieces += [pl.lit(comma), ('"' + _escaped(element) + '"').fill_null("NULL")]
        else:
            pieces += [pl.lit(comma + '"'), _escaped(element), pl.lit('"')]
    return pl.concat_str([*pieces, pl.lit("}")])


def _escaped(cells: pl.Series) -> pl.Expr:
    if not cells.str.join().str.contains(r'[\\"\x00]').item():  # one long search is quicker than many short ones
        return pl.lit(cells)
    return _storable(pl.lit(cells)).str.replace_many(["\\", '"'], ["\\\\", '\\"'])


def _storable(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("\0", "\N{SYMBOL FOR NULL}", literal=True)
