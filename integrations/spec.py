"""An integration: what is read, how its columns arrive, and where they are published."""

from collections import Counter
from typing import Annotated, Literal

from msgspec import field, structs

from console.errors import RefusedError
from console.kinds import Kind, Name, Positive, Spec, refers_to, register
from engine import inbox
from engine.errors import LoadError
from engine.layout import check_name
from engine.plan import DateOrder, DecimalMark, ExportMode
from engine.types import ColumnType
from integrations.filters import Filter, predicate
from integrations.modes import export_mode

ConnectionName = Annotated[str, refers_to("connection")]
TABLE_KEYS = ("connection", "table", "max_rows_per_query")
FILE_KEYS = ("separator", "encoding", "decimal_mark", "date_order")


class Source(Spec, frozen=True, kw_only=True):
    connection: ConnectionName | None = None
    table: Name | None = None
    max_rows_per_query: Positive | None = None
    files: str | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    total_rows: bool = True
    filters: tuple[Filter, ...] = ()


class Column(Spec, frozen=True, kw_only=True):
    name: Name
    source: Name | None = field(default=None, name="from")
    type: str | None = None


class Target(Spec, frozen=True, kw_only=True):
    connection: ConnectionName
    table: Name
    key: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    clear_region: Literal["all"] | tuple[str, ...] = ()
    allow_empty: bool = False


class Integration(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    source: Source
    columns: tuple[Column, ...] = ()
    target: Target
    export_mode: str


def check_mode(target: Target, mode: ExportMode) -> None:
    """A job card or a run can choose another mode than the integration's own, so this stands apart."""
    if mode in ("merge", "accumulate", "subtract") and not target.key:
        raise RefusedError(f"{mode.title()} needs a key: the columns that tell target rows apart.", "target.key")
    if mode in ("accumulate", "subtract") and not target.amounts:
        raise RefusedError(f"{mode.title()} needs at least one amount column.", "target.amounts")
    if mode == "replace" and not target.clear_region:
        raise RefusedError(
            "Replace needs a clear region: the whole table (all), or the columns whose values it clears.",
            "target.clear_region",
        )


def check_source(source: Source) -> None:
    predicate(source.filters)
    if not source.files:
        if not (source.connection and source.table):
            raise RefusedError("A source needs either a connection and a table, or files.", "source")
        if misplaced := [key for key in FILE_KEYS if getattr(source, key)] + ["total_rows"] * (not source.total_rows):
            raise RefusedError("This applies only to files.", f"source.{misplaced[0]}")
        return
    if misplaced := [key for key in TABLE_KEYS if getattr(source, key)]:
        raise RefusedError("This applies only to a database, and the source is a file.", f"source.{misplaced[0]}")
    if source.separator is not None and (len(source.separator.encode()) != 1 or source.separator in '"\r\n'):
        raise RefusedError("The separator must be one character, such as , or ;", "source.separator")
    try:
        inbox.check_path(source.files)
        "".encode(source.encoding or "utf-8")
    except LoadError as error:
        raise RefusedError(str(error), "source.files") from None
    except LookupError:
        raise RefusedError(f'"{source.encoding}" is not a known encoding.', "source.encoding") from None


def check_columns(columns: tuple[Column, ...]) -> None:
    counts = Counter(column.name for column in columns)
    for number, column in enumerate(columns):
        try:
            if counts[column.name] > 1:
                raise ValueError(f'Two columns are named "{column.name}".')
            check_name(column.name, "column")
            ColumnType.declared(column.type or "text")
        except (ValueError, LoadError) as error:
            raise RefusedError(str(error), f"columns[{number}]") from None


def _check_target(target: Target, columns: tuple[Column, ...]) -> None:
    try:
        for part in target.table.split(".", 1):
            check_name(part, "table")
    except LoadError as error:
        raise RefusedError(str(error), "target.table") from None
    region = () if target.clear_region == "all" else target.clear_region
    types = {column.name: column.type for column in columns}
    for key, listed in {"key": target.key, "amounts": target.amounts, "clear_region": region}.items():
        for name in listed:
            if listed.count(name) > 1:
                raise RefusedError(f'"{name}" is listed twice.', f"target.{key}")
            if columns and name not in types:
                raise RefusedError(f'"{name}" is not one of the columns: {", ".join(types)}.', f"target.{key}")
    for name in target.amounts:
        if name in target.key or name in region:
            raise RefusedError(f'The amount "{name}" cannot be part of the key or clear region.', "target.amounts")
        if not ColumnType.declared(types.get(name) or "decimal").is_exact_number:
            raise RefusedError(f'The amount "{name}" must be a decimal or integer column.', "target.amounts")


def _prepared(integration: Integration, _: Integration | None) -> Integration:
    mode = export_mode(integration.export_mode)
    check_source(integration.source)
    check_columns(integration.columns)
    _check_target(integration.target, integration.columns)
    check_mode(integration.target, mode)
    return structs.replace(integration, export_mode=mode)


INTEGRATION = register(Kind("integration", "integrations", Integration, prepare=_prepared))
