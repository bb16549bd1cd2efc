"""Range: between given bounds, or between quantiles of the data."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import pairwise

from msgspec import structs

from engine.cuts import range_cuts
from engine.errors import LoadError
from engine.matching import number
from engine.plan import LoadPlan, Split
from engine.slices import EVERYTHING
from engine.split_methods.method import Labelled, Member, Method, Probe

MAX_RANGES = 1000


def rise(bounds: Sequence[str]) -> bool:
    return all(low < high for low, high in pairwise(map(file_order(bounds), bounds)))


def file_order(texts: Sequence[str]) -> Callable[[str], tuple[Decimal, str]]:
    """As a file's ranges compare: by number if all are numbers."""
    if all(number(text) is not None for text in texts):
        return lambda text: (Decimal(text), "")
    return lambda text: (Decimal(0), text)


def _prepare(_: LoadPlan, split: Split, probe: Probe) -> Split:
    if split.bounds and not probe.are_rising(split.dimension, split.bounds):
        raise LoadError(
            f'The bounds {", ".join(split.bounds)} do not rise in the order of "{split.dimension}". '
            "List each once, from the lowest to the highest."
        )
    bounds = split.bounds or probe.quantiles(split.dimension, split.groups or 1, EVERYTHING)
    return structs.replace(split, cuts=range_cuts(split.dimension, bounds))


def _deal(split: Split, _: dict[Member, int]) -> Labelled:
    assert split.cuts
    return [(f"Range{place}", [piece]) for place, piece in enumerate(split.cuts.pieces, 1)]


RANGE = Method("Range", _deal, ("bounds", "groups"), prepare=_prepare)
