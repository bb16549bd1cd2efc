"""Proposes a type for each column of a file, from its first rows."""

import re

import polars as pl

from engine.rows.reader import FileReader
from engine.rows.total_looks import mention_total
from engine.rows.values import Format, read_values
from engine.types import ColumnType

SAMPLE_ROWS = 2000

_CODE_NAME = re.compile(
    r"\b(?:account|acct|code|entity|company|centre|center|cc|department|dept|ledger|segment|project|product|sku|"
    r"zip|postcode|phone|iban|no|nr|num|number|ref|reference|\w*konto|\w*nummer|kostenstelle|compte|cuenta|\w+ id)\b"
)
_AMOUNT_NAME = re.compile(r"\b(?:amount|amt|balance|debit|credit|price|value|total|betrag|saldo|montant|importe)\b")
_ERROR = r"^#(?:N/A|[A-Z/0]+[!?])$|^=…$"  # of a spreadsheet; it is named when its row is read
_FORMATS = (Format("point", "day_first"), Format("comma", "month_first"))


def proposed_types(reader: FileReader) -> dict[str, str]:
    """A name from DECLARED_TYPES for each column. When in doubt it is text, which loses nothing."""
    samples, count = [], 0
    for package in reader.packages(reader.columns):
        samples.append(package[reader.columns].head(SAMPLE_ROWS - count))
        # Further on, an XML file may repeat an element that its start has only once.
        if (count := count + package.height) >= SAMPLE_ROWS or reader.source.record:
            break
    if not samples:
        return dict.fromkeys(reader.columns, "text") | reader.stated_types
    propose = _proposed_for_path if reader.source.record else _proposed
    found = {column.name: propose(column.name, column.drop_nulls().unique()) for column in pl.concat(samples)}
    return found | reader.stated_types


def _proposed_for_path(path: str, texts: pl.Series) -> str:
    """One XML file stands for many, in which an ID may have letters and a quantity decimals."""
    name = re.sub(r"\[.*?\]", "", path).rpartition("/")[2]
    if (type_ := _proposed(name, texts)) not in ("integer", "decimal"):
        return type_
    return "text" if re.search(r"(?:I[Dd]|(?<![a-z])id)$", name) else "decimal"


def _proposed(name: str, texts: pl.Series) -> str:
    texts = texts.filter(~mention_total(texts) & ~texts.str.contains(_ERROR))
    if texts.is_empty():
        return "text"
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower()
    is_amount = bool(_AMOUNT_NAME.search(words))
    if _all_read_as(texts, "decimal"):
        if is_amount:
            return "decimal"
        if re.search(r"\b(?:date|datum)\b", words) and _all_read_as(texts, "date"):
            return "date"
        if _CODE_NAME.search(words) or texts.str.contains(r"^0[0-9]|^\+[0-9]+$|^[0-9]{16,}$|^[0-9]+[eE][0-9]+$").any():
            return "text"
        return "integer" if texts.str.contains(r"^-?[0-9]{1,18}$").all() else "decimal"
    if texts.str.contains(r"(?i)^(?:true|false|yes|no)$").all() and (texts != "NO").any():  # NO alone is Norway
        return "boolean"
    has_zone = texts.str.contains(r":[0-9]{2}(?:\.[0-9]+)?\s?(?:Z|UTC|[-+][0-9:]+)$").any()
    kinds = ("timestamptz",) if has_zone else ("date", "timestamp")
    return next((kind for kind in kinds if _all_read_as(texts, kind)), "text")


def _all_read_as(texts: pl.Series, declared: str) -> bool:
    column_type = ColumnType.declared(declared)
    return any(read_values(texts, column_type, written).faults is None for written in _FORMATS)
