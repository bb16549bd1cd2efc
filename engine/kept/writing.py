"""Writes what became of each row into the target's kept rows."""

import io
from collections.abc import Sequence
from uuid import UUID

import polars as pl
from psycopg import sql

from engine.kept.imports import Import
from engine.layout import LINE, MEMBER, PERIOD, PROBLEM, STATUS, UNMAPPED
from engine.plan import LoadPlan
from engine.postgres.copying import copy_in
from engine.postgres.fence import Fence
from engine.rows.convert import Trace
from engine.rows.reader import LACKS, NATURE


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
        source=_array(trace, "source", description.names("source")),
        target=_array(trace, "target", description.names("target")),
        input=_array(trace, "input", description.mapped),
        rule=_array(trace, "rule", description.mapped),
        oddities=pl.struct(odd).struct.json_encode() if odd else None,
    )
    rows.write_csv(csv := io.BytesIO(), include_header=False)
    copy_in(fence.session, sql.Identifier(fence.schema, "kept_rows"), rows.columns, "csv", [csv.getvalue()])


def _array(trace: pl.DataFrame, prefix: str, names: Sequence[str]) -> pl.Expr:
    if not names:
        return pl.lit("{}")
    columns = [pl.lit(trace[f"{prefix}:{name}"]) for name in names]  # pl.col would read a name such as ^x$ as a pattern
    escaped = (_storable(column).str.replace_many(["\\", '"'], ["\\\\", '\\"']) for column in columns)
    return "{" + pl.concat_str([('"' + text + '"').fill_null("NULL") for text in escaped], separator=",") + "}"


def _storable(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("\0", "\N{SYMBOL FOR NULL}", literal=True)
