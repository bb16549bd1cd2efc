"""Period and Year as split dimensions. Their members come from the calendar, not from a column."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.cuts import PIECE, Cuts, named_cuts
from engine.errors import LoadError, MissingColumnError
from engine.plan import LoadPlan, Split
from engine.pov import PointOfView
from engine.slices import Or, Slice

PERIOD, YEAR = "Period", "Year"
METHODS_OF = {PERIOD: ("single", "group"), YEAR: ("single",)}
_NONE = "(no period)"


def calendar_cuts(pov: PointOfView, dimension: str) -> Cuts:
    slices: dict[str, list[Slice]] = {}
    for period in pov.periods:
        slices.setdefault(period.name if dimension == PERIOD else period.year, []).append(period.rows)
    return named_cuts({name: Or(tuple(parts)) for name, parts in slices.items()}, _NONE)


def expected_pieces(plan: LoadPlan, split: Split) -> list[str]:
    """A Standard load was asked for its periods, so each has a child even if it has no rows."""
    if not (plan.standard and split.cuts and split.by_calendar):
        return []
    return [piece for piece in split.cuts.pieces if piece != PIECE + _NONE]


@contextmanager
def missing_periods_explained(split: Split | None) -> Iterator[None]:
    """Where the source gives no periods, Period and Year are looked for as columns."""
    try:
        yield
    except MissingColumnError as error:
        if not (split and error.column == split.dimension and split.dimension in METHODS_OF):
            raise
        raise LoadError(
            f"{error} To split by the calendar's {split.dimension}, edit the integration's point of view and choose "
            "the source's date column (period_column) or its period codes (period_code_column). "
            "Or split by one of these columns."
        ) from None
