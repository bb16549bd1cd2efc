"""An integration's source."""

from collections import Counter
from typing import Annotated

from msgspec import Meta, structs

from connections.spec import ConnectionName, check_postgresql, database
from console.errors import RefusedError, refusing
from console.kinds import Name, Positive, Spec
from engine import inbox, sources
from engine.errors import LoadError
from engine.files.xml_paths import record_path, value_path
from engine.hierarchy import Extract
from engine.layout import XML_NEEDS_COLUMNS, check_name
from engine.slices import Or, Slice, columns_of
from engine.sources import DateOrder, DecimalMark
from integrations.column_spec import Column, column_plans
from integrations.dimensions.spec import DimensionName
from integrations.filters import Filter, check_bound, predicate

DATABASE_KEYS = ("connection", "table", "query", "max_rows_per_query")
FILE_KEYS = ("sheet", "separator", "encoding", "decimal_mark", "date_order")
MAX_COLUMNS = 1600

Position = Annotated[int, Meta(ge=1, le=2**20)]


class FixedField(Spec, frozen=True, kw_only=True):
    name: Name
    start: Position
    width: Position | None = None


class Unpivot(Spec, frozen=True, kw_only=True):
    columns: tuple[Name, ...]
    name: Name
    value: Name


class Source(Spec, frozen=True, kw_only=True):
    connection: ConnectionName | None = None
    table: Name | None = None
    query: Annotated[str, Meta(min_length=1, max_length=100_000)] | None = None
    max_rows_per_query: Positive | None = None
    files: str | None = None
    record: str | None = None  # the repeating element of XML files
    sheet: Name | None = None
    fixed_width: tuple[FixedField, ...] = ()
    separator: str | None = None
    encoding: str | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    total_rows: bool = True
    skip: tuple[Filter, ...] = ()
    unpivot: Unpivot | None = None
    period_column: Name | None = None
    period_code_column: Name | None = None
    year_code_column: Name | None = None
    filters: tuple[Filter, ...] = ()
    dimensions: dict[str, DimensionName] = {}  # by column
    extract: Extract = "level0"

    @property
    def reads_files(self) -> bool:
        """An empty name leaves the choice of the file to an open batch or a job."""
        return bool(self.files) or (self.files == "" and not self.connection)


def check_source(source: Source) -> None:
    predicate(source.filters)
    check_bound(source.filters, source.dimensions)
    if source.unpivot:
        _check_unpivot(source.unpivot)
    if source.reads_files:
        _check_file(source, source.files or "")
        return
    if not (source.connection and (source.table or source.query)):
        raise RefusedError("A source needs either a connection and a table or query, or files.", "source")
    if source.table and source.query:
        raise RefusedError("A source reads either a table or a query.", "source.query")
    misplaced = [key for key in (*FILE_KEYS, "record", "fixed_width", "skip") if getattr(source, key)]
    if misplaced := misplaced + ["total_rows"] * (not source.total_rows):
        raise RefusedError("This applies only to files.", f"source.{misplaced[0]}")


def check_paths(source: Source, columns: tuple[Column, ...]) -> None:
    """Those by which an XML source's columns are named."""
    if not source.record:
        return
    if not columns:
        raise RefusedError(XML_NEEDS_COLUMNS, "columns")
    named = {f"columns[{position}]": column.sources for position, column in enumerate(column_plans(columns))}
    for key, rules in {"filters": source.filters, "skip": source.skip}.items():
        named |= {f"source.{key}[{position}]": columns_of(predicate([rule])) for position, rule in enumerate(rules)}
    made = (source.unpivot.name, source.unpivot.value) if source.unpivot else ()
    for field, paths in named.items():
        with refusing(field):
            for path in paths:
                if path not in made:
                    value_path(path)


def check_source_connection(source: Source) -> None:
    if source.connection and source.query:
        check_postgresql(source.connection, "A query", "source.connection")


def source_plan(source: Source) -> sources.Source:
    unpivot = sources.Unpivot(**structs.asdict(source.unpivot)) if source.unpivot else None
    if not source.connection:
        return sources.FileSource(
            source.files or "",
            source.separator,
            source.encoding,
            source.decimal_mark,
            source.date_order,
            source.total_rows,
            source.sheet,
            tuple(sources.FixedField(each.name, each.start, each.width) for each in source.fixed_width),
            _skipped(source.skip) if source.skip else None,
            unpivot,
            record=source.record,
        )
    check_source_connection(source)
    read = database(source.connection)
    if read.system != "postgresql":
        return sources.StreamedTable(read, source.table or "", source.max_rows_per_query, unpivot)
    return sources.TableSource(read, source.table or "query", source.max_rows_per_query, source.query, unpivot)


def _check_file(source: Source, files: str) -> None:
    if misplaced := [key for key in DATABASE_KEYS if getattr(source, key)]:
        raise RefusedError("This applies only to a database, and the source is a file.", f"source.{misplaced[0]}")
    if source.fixed_width and (misplaced := [key for key in ("sheet", "separator") if getattr(source, key)]):
        raise RefusedError("This does not apply to a file of fixed widths.", f"source.{misplaced[0]}")
    if source.record is not None:
        _check_xml(source, source.record)
    _check_names([each.name for each in source.fixed_width], "source.fixed_width")
    _skipped(source.skip)
    if source.separator is not None and (len(source.separator.encode()) != 1 or source.separator in '"\r\n'):
        raise RefusedError("The separator must be one character, such as , or ;", "source.separator")
    try:
        if files:
            inbox.check_path(files)
        "".encode(source.encoding or "utf-8")
    except LoadError as error:
        raise RefusedError(str(error), "source.files") from None
    except LookupError:
        raise RefusedError(f'"{source.encoding}" is not a known encoding.', "source.encoding") from None


def _check_xml(source: Source, record: str) -> None:
    if misplaced := [key for key in ("sheet", "separator", "fixed_width") if getattr(source, key)]:
        raise RefusedError("This does not apply to an XML file.", f"source.{misplaced[0]}")
    with refusing("source.record"):
        record_path(record)


def _skipped(rules: tuple[Filter, ...]) -> Slice:
    """A row is skipped if it matches any rule."""
    parts = []
    for number, rule in enumerate(rules):
        try:
            if rule.member_expressions:
                raise RefusedError("A rule for rows to skip cannot pick members. Use a filter for that.")
            parts.append(predicate([rule]))
        except RefusedError as refusal:
            raise RefusedError(str(refusal).replace("The filter", "The rule", 1), f"source.skip[{number}]") from None
    return Or(tuple(parts))


def _check_unpivot(unpivot: Unpivot) -> None:
    if not unpivot.columns:
        raise RefusedError("Unpivoting needs at least one column.", "source.unpivot.columns")
    _check_names([*unpivot.columns, unpivot.name, unpivot.value], "source.unpivot")
    with refusing("source.unpivot"):
        for name in (unpivot.name, unpivot.value):
            check_name(name, "column")


def _check_names(names: list[str], field: str) -> None:
    if len(names) > MAX_COLUMNS:
        raise RefusedError(f"A source can have at most {MAX_COLUMNS:,} columns.", field)
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise RefusedError(f'The name "{repeated[0]}" is used twice.', field)
