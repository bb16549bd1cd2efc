"""The first rows of a load as its transform leaves them, for an editor to show."""

from collections.abc import Sequence

import polars as pl

from engine.layout import STATUS, Field
from engine.plan import LoadPlan
from engine.rows.convert import loaded
from engine.rows.reader import Reader
from engine.sample import Sample
from engine.slices import Slice
from engine.tally import Tally, total

MAX_CELLS = 1000  # a wide source shows fewer rows, so that its editor stays quick


def transformed_sample(plan: LoadPlan, reader: Reader, fields: Sequence[Field], filter: Slice, rows: int) -> Sample:
    """A mapped column comes after the value that its rules saw. If any row is left out, a first column says which."""
    rows = min(rows, max(3, MAX_CELLS // len(fields)))
    traces: list[pl.DataFrame] = []
    tally = Tally()
    for package in loaded(plan, reader, fields, filter=filter, trace="all"):
        assert package.trace is not None
        traces.append(package.trace.head(rows - sum(map(len, traces))))
        tally += total(package.tallies.values())
        if sum(map(len, traces)) == rows:
            break
    shown: dict[str, tuple[str, str]] = {}
    if any((trace[STATUS] != "valid").any() for trace in traces):
        shown[STATUS] = "Row", ""
    for field in fields:
        if field.is_mapped:
            shown[f"input:{field.name}"] = field.name, "before mapping"
        shown[f"target:{field.name}"] = field.name, field.type.sql
    return Sample(
        [name for name, _ in shown.values()],
        [type_ for _, type_ in shown.values()],
        [row for trace in traces for row in trace.select(trace[name].cast(pl.String) for name in shown).rows()],
        [tally.problem] if tally.problem else [],
        reader.notes,
    )
