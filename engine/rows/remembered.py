"""Works something out once for each distinct key, however many packages bring it."""

from collections.abc import Callable

import polars as pl

MAX_KEYS = 200_000
MAX_BYTES = 24 << 20
_IS_KNOWN = "is known"


class Remembered:
    def __init__(self, work_out: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """`work_out` gets distinct keys, and gives a row for each under other column names."""
        self._work_out = work_out
        self._known: pl.DataFrame | None = None

    def __call__(self, keys: pl.DataFrame) -> pl.DataFrame:
        """A row of results for each row of keys."""
        if self._known is None or self._known.height > MAX_KEYS or self._known.estimated_size() > MAX_BYTES:
            self._known = self._learned(keys)
        found = _looked_up(keys, self._known)
        if found[_IS_KNOWN].has_nulls():
            new = self._learned(keys.filter(found[_IS_KNOWN].is_null()))
            self._known = pl.concat([self._known, new], rechunk=True)
            found = _looked_up(keys, self._known)
        return found.drop(_IS_KNOWN, *keys.columns)

    def _learned(self, keys: pl.DataFrame) -> pl.DataFrame:
        distinct = keys.unique()
        return distinct.hstack(self._work_out(distinct)).with_columns(pl.lit(True).alias(_IS_KNOWN))


def _looked_up(keys: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    return keys.join(known, on=keys.columns, how="left", nulls_equal=True, maintain_order="left")
