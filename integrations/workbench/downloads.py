"""The workbench's rows as a file. Source columns keep their names, so that corrected rejects can be loaded."""

from collections.abc import Iterator
from decimal import Decimal

from console.errors import RefusedError
from engine.kept.browsing import FACTS, KeptSelection
from engine.postgres.browse import csv_of, harmless
from engine.spreadsheets import Cell, as_xlsx

MAX_WORKBOOK_ROWS = 50_000


def as_file(kept: KeptSelection, status: str, ending: str) -> Iterator[bytes]:
    columns = [column for column in kept.columns if column.side != "input"]
    header = [*(column.name if column.side == "source" else column.title for column in columns), *FACTS]
    if ending == "csv":
        return csv_of(kept.session, header, kept.listing(status, columns, harmless))
    if (count := kept.total(status).rows) > MAX_WORKBOOK_ROWS:
        raise RefusedError(
            f"An Excel download holds {MAX_WORKBOOK_ROWS:,} rows, and these are {count:,}. Filter them, or choose CSV."
        )
    amounts = {at for at, column in enumerate(columns) if column.side == "target" and column.name in kept.amounts}
    rows = kept.session.execute(kept.listing(status, columns, lambda text: text))
    return iter(
        [as_xlsx(header, ([_amount(it) if at in amounts else it for at, it in enumerate(row)] for row in rows))]
    )


def _amount(text: str | None) -> Cell:
    return Decimal(text) if text and Decimal(text).is_finite() else text
