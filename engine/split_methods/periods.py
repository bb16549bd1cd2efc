"""Period and Year as split dimensions. Their members come from the calendar, not from a column."""

from engine.cuts import PIECE, Cuts, named_cuts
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
