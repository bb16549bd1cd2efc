"""Reads a column as its declared type, and fits it to the target's."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from engine.layout import Field
from engine.rows.formats import Formats
from engine.rows.numbers import plain_numbers
from engine.rows.reader import LACKS, NATURE
from engine.rows.values import DATE_KINDS, Values, need_no_work, read_values
from engine.types import ColumnType

# What a database column of these kinds may hold besides numbers and dates.
_SPECIAL = {"float": ["NaN", "Infinity", "-Infinity"], **{kind: ["infinity", "-infinity"] for kind in DATE_KINDS}}
_MANY_COLUMNS = 8


def ready_as_they_are(package: pl.DataFrame, fields: Sequence[Field], formats: Formats) -> set[str]:
    """Names some of the fields that `read_field` would leave alone. One look at all of a type saves a look at each."""
    by_type, present = defaultdict(list), set(package.columns)
    for each in () if LACKS in present else fields:
        is_plain = not (each.is_computed or each.passes_through or NATURE + each.source in present)
        if is_plain and each.type.holds(each.read_as):
            by_type[each.read_as].append(each)
    ready: set[str] = set()
    for type_, alike in by_type.items():
        if len(alike) >= _MANY_COLUMNS:
            texts = pl.concat([package.get_column(each.source) for each in alike])
            is_sound_text = type_.kind == "text" and read_values(texts, type_).faults is None
            if is_sound_text or need_no_work(texts, type_, formats.decimal_mark):
                ready.update(each.name for each in alike)
    return ready


def read_field(package: pl.DataFrame, field: Field, formats: Formats, is_amount: bool) -> Values:
    """For a field whose values arrive as they are."""
    texts = package.get_column(field.source)
    if not field.passes_through:
        return _kept_special(texts, field, fitted(formats.read(package, field.source, field.read_as), field))
    if is_amount:
        return Values(texts).refusing([(texts.str.contains("[Nn]"), "is not a number")])  # NaN and Infinity
    return Values(texts)


def fitted(values: Values, field: Field) -> Values:
    if field.type.holds(field.read_as):
        return values
    if field.read_as.kind == "integer":
        values = Values(plain_numbers(values.sound, "point"), values.faults)
    return as_type(values, field.type)


def as_type(values: Values, column_type: ColumnType) -> Values:
    """For text that no file's habits have touched: numbers have a decimal point, and dates leave no doubt."""
    texts = values.sound
    if need_no_work(texts, column_type, "point"):
        return Values(texts, values.faults)
    return read_values(texts, column_type).after(values)


def _kept_special(texts: pl.Series, field: Field, values: Values) -> Values:
    if values.faults is None or field.source_type is None:
        return values
    special = _SPECIAL.get(field.type.kind, [])
    is_special = texts.is_in(special if _SPECIAL.get(field.read_as.kind) == special else []).fill_null(False)
    return Values(texts.zip_with(is_special, values.texts)).refusing(
        [(values.faults.is_not_null() & ~is_special, values.faults)]
    )
