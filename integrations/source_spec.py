"""An integration's source."""

from connections.spec import ConnectionName, database
from console.errors import RefusedError
from console.kinds import Name, Positive, Spec
from engine import inbox, sources
from engine.errors import LoadError
from engine.hierarchy import Extract
from engine.sources import DateOrder, DecimalMark
from integrations.dimensions.spec import DimensionName
from integrations.filters import Filter, check_bound, predicate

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
    period_column: Name | None = None
    period_code_column: Name | None = None
    year_code_column: Name | None = None
    filters: tuple[Filter, ...] = ()
    dimensions: dict[str, DimensionName] = {}  # by column
    extract: Extract = "level0"


def check_source(source: Source) -> None:
    predicate(source.filters)
    check_bound(source.filters, source.dimensions)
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


def source_plan(source: Source) -> sources.Source:
    if source.connection and source.table:
        return sources.TableSource(database(source.connection), source.table, source.max_rows_per_query)
    return sources.FileSource(
        source.files or "", source.separator, source.encoding, source.decimal_mark, source.date_order, source.total_rows
    )
