"""Column types: the few that an administrator declares, and the PostgreSQL types behind them."""

import re
from typing import Literal

from msgspec import Struct

Kind = Literal["text", "integer", "decimal", "float", "date", "timestamp", "timestamptz", "boolean", "other"]

DECLARED_TYPES = {
    "text": "text",
    "integer": "bigint",
    "decimal": "numeric",
    "date": "date",
    "timestamp": "timestamp without time zone",
    "timestamptz": "timestamp with time zone",
    "boolean": "boolean",
}
_INTEGER_BITS = {"smallint": 16, "integer": 32, "bigint": 64}
_KINDS: dict[str, Kind] = {
    "text": "text",
    "character varying": "text",
    "character": "text",
    "smallint": "integer",
    "integer": "integer",
    "bigint": "integer",
    "numeric": "decimal",
    "real": "float",
    "double precision": "float",
    "date": "date",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
    "boolean": "boolean",
}
_MODIFIER = re.compile(r"\((\d+)(?:,\s*(-?\d+))?\)")


class ColumnType(Struct, frozen=True, omit_defaults=True):
    """A PostgreSQL type, with the limits that a value must respect to arrive unchanged."""

    sql: str
    kind: Kind
    bits: int | None = None
    precision: int | None = None  # digits of a decimal, or of a timestamp's fraction of a second
    scale: int | None = None
    length: int | None = None
    decimals: int | None = None  # that any number within a value of another kind may have

    @classmethod
    def from_sql(cls, sql: str) -> "ColumnType":
        """Read a type as PostgreSQL's format_type() spells it."""
        kind = _KINDS.get(_MODIFIER.sub("", sql), "other")
        modifier = _MODIFIER.search(sql)
        if modifier and kind == "other" and sql.startswith(("time", "interval", "numeric")):
            # Times, intervals and arrays are checked by the server, which would round their fractions in silence.
            return cls(sql, kind, decimals=int(modifier[2] or 0) if sql.startswith("numeric") else int(modifier[1]))
        if kind == "other" or not modifier:
            return cls(sql, kind, bits=_INTEGER_BITS.get(sql))
        if kind == "text":
            return cls(sql, kind, length=int(modifier[1]))
        return cls(sql, kind, precision=int(modifier[1]), scale=int(modifier[2] or 0) if kind == "decimal" else None)

    @classmethod
    def declared(cls, name: str) -> "ColumnType":
        """Read a type as a definition spells it, such as `text`, `text(20)` or `decimal(18,2)`."""
        spelled = name.lower().replace(" ", "")
        if spelled in DECLARED_TYPES:
            return cls.from_sql(DECLARED_TYPES[spelled])
        if (sized := re.fullmatch(r"text\((\d{1,7})\)", spelled)) and int(sized[1]):
            return cls.from_sql(f"character varying({int(sized[1])})")
        if sized := re.fullmatch(r"decimal\((\d{1,2})(?:,(\d{1,2}))?\)", spelled):
            precision, scale = int(sized[1]), int(sized[2] or 0)
            if 1 <= precision <= 38 and scale <= precision:
                return cls.from_sql(f"numeric({precision},{scale})")
        raise ValueError(
            f'"{name}" is not a column type. Use {", ".join(DECLARED_TYPES)}, '
            "or a sized one such as text(20) or decimal(18,2) with at most 38 digits."
        )

    @property
    def nearest_declared(self) -> str:
        """How a definition spells this type, or the nearest one that holds its values."""
        if self.kind == "decimal" and self.precision and 0 <= (self.scale or 0) <= self.precision <= 38:
            return f"decimal({self.precision},{self.scale})"
        if self.length:
            return f"text({self.length})"
        return {"float": "decimal", "other": "text"}.get(self.kind, self.kind)

    @property
    def is_exact_number(self) -> bool:
        return self.kind in ("integer", "decimal")

    def holds(self, other: "ColumnType") -> bool:
        """Whether a plain cast brings every value of `other` into this type unchanged."""
        if self.sql == other.sql:
            return True
        if self.kind == other.kind == "text":
            return self.length is None or (other.length is not None and other.length <= self.length)
        if self.kind == other.kind == "integer":
            return (other.bits or 0) <= (self.bits or 0)
        if self.kind != "decimal" or not other.is_exact_number:
            return False
        if self.precision is None or self.scale is None:
            return True
        if other.bits:
            return self.scale >= 0 and len(str(2 ** (other.bits - 1))) <= self.precision - self.scale
        if other.precision is None or other.scale is None:
            return False
        return other.scale <= self.scale and other.precision - other.scale <= self.precision - self.scale


TEXT = ColumnType.from_sql("text")
DECIMAL = ColumnType.from_sql("numeric")
