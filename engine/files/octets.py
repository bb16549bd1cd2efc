"""Where a block of delimited text has its quotes and line breaks. Polars compares bytes far faster than a pattern."""

import polars as pl

_QUOTE, _LF, _CR = b'"\n\r'


class Octets:
    def __init__(self, block: bytes) -> None:
        self._bytes: pl.Series = pl.Series([block]).cast(pl.List(pl.UInt8)).item()

    def count(self, character: bytes) -> int:
        return int((self._bytes == ord(character)).sum())

    def has_lone_return(self) -> bool:
        is_return = self._bytes == _CR
        return bool(is_return[-1] or (is_return[:-1] & (self._bytes[1:] != _LF)).any())

    def has_regular_quotes(self, separator: bytes) -> bool:
        """Whether each opens a cell, closes one or is doubled inside one. The block must end with a line feed."""
        is_quote = self._bytes == _QUOTE
        before = self._bytes.shift(fill_value=_LF).filter(is_quote)
        after = self._bytes[1:].filter(is_quote[:-1])
        edges = [ord(separator), _LF, _QUOTE]
        return (
            len(before) % 2 == 0
            and before.gather_every(2).is_in(edges).all()
            and after.gather_every(2, offset=1).is_in([*edges, _CR]).all()
        )

    def lines_before_rows(self) -> pl.Series:
        """How many lie before each row, if the quotes are regular."""
        marks = self._bytes.filter((self._bytes == _QUOTE) | (self._bytes == _LF))
        ends_row = (marks == _QUOTE).cum_sum().filter(marks == _LF) % 2 == 0
        return (ends_row.arg_true().cast(pl.Int64) + 1).shift(fill_value=0)
