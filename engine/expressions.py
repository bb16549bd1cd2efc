"""The fixed list of things that can be done to a column's value. Definitions and plans spell them alike."""

import re
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field

Text = Annotated[str, Meta(min_length=1, max_length=1000)]
OptionalText = Annotated[str, Meta(max_length=1000)]
Position = Annotated[int, Meta(ge=1, le=1000)]

VARIABLES = ("PERIOD", "YEAR", "CATEGORY", "LOCATION", "FILE")
VARIABLE = re.compile(r"\$(\$|[A-Za-z]+)")


class _Expression(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="op", tag=str.lower
):
    pass


class Default(_Expression, frozen=True, kw_only=True):
    value: Text


class Trim(_Expression, frozen=True, kw_only=True):
    characters: OptionalText = ""  # none means white space
    side: Literal["both", "left", "right"] = "both"


class Pad(_Expression, frozen=True, kw_only=True):
    length: Position
    character: Annotated[str, Meta(min_length=1, max_length=1)] = "0"
    side: Literal["left", "right"] = "left"


class Substring(_Expression, frozen=True, kw_only=True):
    start: Annotated[int, Meta(ge=-1000, le=1000)] = 1  # a negative one counts from the end
    length: Position | None = None


class Split(_Expression, frozen=True, kw_only=True):
    separator: Text
    part: Annotated[int, Meta(ge=-1000, le=1000)] = 1


class Concatenate(_Expression, frozen=True, kw_only=True):
    text: OptionalText = ""  # comes between the value and the column
    column: OptionalText = ""  # of the source
    side: Literal["right", "left"] = "right"


class Replace(_Expression, frozen=True, kw_only=True):
    find: Text
    replacement: OptionalText = field(default="", name="with")


class Scale(_Expression, frozen=True, kw_only=True):
    by: Text


class Round(_Expression, frozen=True, kw_only=True):
    decimals: Annotated[int, Meta(ge=0, le=20)] = 0


class DateTo(_Expression, frozen=True, kw_only=True, tag="date"):
    to: Literal["period", "year", "calendar_year"] = "period"


TextExpression: TypeAlias = Default | Trim | Pad | Substring | Split | Concatenate | Replace
Expression: TypeAlias = TextExpression | Scale | Round | DateTo


def variables_in(constant: str | None) -> set[str]:
    return set(VARIABLE.findall(constant or "")) - {"$"}


def columns_in(source: str, credit: str | None, expressions: tuple[Expression, ...]) -> list[str]:
    """The source columns that one target column is made from."""
    named = [source, credit, *(each.column for each in expressions if isinstance(each, Concatenate))]
    return [name for name in dict.fromkeys(named) if name]
