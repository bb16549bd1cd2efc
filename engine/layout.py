"""How the source's columns become the target's, settled once for a load from what both really hold."""

from collections.abc import Mapping
from itertools import takewhile

from msgspec import Struct

from engine.checks import balanced_columns
from engine.errors import LoadError
from engine.expressions import DateTo, Default, Expression, Round, Scale, TextExpression, columns_in, variables_in
from engine.mappings import column_named
from engine.plan import Column, LoadPlan
from engine.pov import check_date_column
from engine.regions import region_columns
from engine.sources import FileSource
from engine.types import DECIMAL, TEXT, ColumnType

MAX_NAME_BYTES = 63  # PostgreSQL cuts longer names short without a word
RESERVED_PREFIX = "_splitdeck_"
LINE = f"{RESERVED_PREFIX}line"
BATCH = f"{RESERVED_PREFIX}batch"
# Columns of a trace, which tells what became of each row.
MEMBER = f"{RESERVED_PREFIX}member"
PERIOD = f"{RESERVED_PREFIX}period"
STATUS = f"{RESERVED_PREFIX}status"
PROBLEM = f"{RESERVED_PREFIX}problem"
UNMAPPED = f"{RESERVED_PREFIX}unmapped"

FILE_ID = "source_file_id"  # in the target of pooled files
XML_NEEDS_COLUMNS = "An XML source needs chosen columns, since one file may have elements that the next lacks."
LINES_PER_FILE = 1 << 32  # where files are pooled, LINE is the line plus this times the file's position, from 1

MOMENT = ColumnType.declared("timestamptz")  # holds any date, however much of a time comes with it
_CENTS = ColumnType.declared("decimal(19,2)")  # PostgreSQL's money would round 1.005, and read 1,5 as 15


class TargetColumn(Struct, frozen=True):
    type: ColumnType
    required: bool = False
    generated: bool = False


class Field(Struct, frozen=True):
    """One column on its way: read as `read_as`, it must then fit `type` without loss."""

    name: str
    source: str  # the debit, if there is a credit; empty for a constant
    source_type: ColumnType | None  # None for a file
    read_as: ColumnType
    type: ColumnType
    required: bool
    value: str | None = None
    credit: str | None = None
    expressions: tuple[Expression, ...] = ()
    is_mapped: bool = False
    is_flipped: bool = False  # on some rows
    is_converted: bool = False  # into another currency

    @property
    def passes_through(self) -> bool:
        if self.is_computed or self.source_type is None:
            return False
        return self.read_as.holds(self.source_type) and self.type.holds(self.read_as)

    @property
    def is_computed(self) -> bool:
        """Whether values may change. Then `read_as` is the type of the result."""
        is_made = self.value is not None or bool(self.credit or self.expressions)
        return is_made or self.is_mapped or self.is_flipped or self.is_converted

    @property
    def is_resized(self) -> bool:
        return self.is_converted or any(isinstance(each, Scale | Round) for each in self.expressions)

    @property
    def holds_period(self) -> bool:
        return bool(variables_in(self.value) & {"PERIOD", "YEAR"})

    @property
    def sources(self) -> list[str]:
        return columns_in(self.source, self.credit, self.expressions)

    @property
    def label(self) -> str:
        """What a message about one of its values calls it."""
        return self.name if self.is_mapped or self.credit or not self.source else self.source

    @property
    def first_read_as(self) -> ColumnType:
        """How a computed field's source is read, once it is reworded."""
        if self.credit:
            return DECIMAL
        for expression in self.expressions:
            if not isinstance(expression, TextExpression):
                return MOMENT if isinstance(expression, DateTo) else DECIMAL
        if self.is_mapped or self.read_as.kind in ("text", "boolean", "other"):
            return TEXT
        return DECIMAL if self.read_as.is_exact_number else self.read_as

    @property
    def rewording(self) -> list[TextExpression]:
        """The expressions that come before the source is read. A last default waits: it has none of a file's habits."""
        leading = takewhile(lambda each: isinstance(each, TextExpression), self.expressions)
        found = [each for each in leading if isinstance(each, TextExpression) and self.source and not self.credit]
        while found and isinstance(found[-1], Default):
            found.pop()
        return found


def lay_out(
    plan: LoadPlan, source: Mapping[str, ColumnType | None], target: Mapping[str, TargetColumn] | None
) -> tuple[Field, ...]:
    """`source` holds every column that the plan reads, under the plan's spelling. No `target` means a new table."""
    check_date_column(plan.pov, source)
    if not plan.columns and isinstance(plan.source, FileSource) and plan.source.record:
        raise LoadError(XML_NEEDS_COLUMNS)
    columns = plan.columns or tuple(Column(name, name) for name in source if _is_taken(plan, name, target))
    fields = tuple(_field(plan, column, source.get(column.source), target) for column in columns)
    names = [field.name for field in fields]
    marked, region = plan.target.marks.values(), region_columns(plan.target.clear_region)
    roles = {
        "validated": plan.validations,
        "key": plan.target.key,
        "amount": plan.target.amounts,
        "marked": [*marked],
        "clear region": region,
        "checked": balanced_columns(plan.checks),
    }
    for role, listed in roles.items():
        for name in listed:
            if name not in names:
                raise LoadError(f'The {role} column "{name}" is not among the loaded columns: {", ".join(names)}.')
    return fields


def check_name(name: str, what: str) -> None:
    if len(name.encode()) > MAX_NAME_BYTES:
        raise LoadError(f'The {what} name "{name}" is longer than PostgreSQL allows ({MAX_NAME_BYTES} bytes).')
    if name.startswith(RESERVED_PREFIX):
        raise LoadError(f'The {what} name "{name}" starts with {RESERVED_PREFIX}, which Splitdeck keeps for itself.')


def _is_taken(plan: LoadPlan, name: str, target: Mapping[str, TargetColumn] | None) -> bool:
    """A pool may have added its column to the source table, long after this load's target was made."""
    if target and name not in target:
        return name != FILE_ID or isinstance(plan.source, FileSource)
    return not (target and target[name].generated)


def _field(
    plan: LoadPlan, column: Column, source_type: ColumnType | None, target: Mapping[str, TargetColumn] | None
) -> Field:
    check_name(column.name, "column")
    is_amount, is_key = column.name in plan.target.amounts, column.name in plan.target.key
    is_mapped = column_named(column.name, plan.mappings) is not None
    if is_mapped and is_amount:
        raise LoadError(f'The location has mapping rules for "{column.name}", but an amount cannot be mapped.')
    natural = TEXT if is_mapped else _natural_type(column, source_type)
    if target is None:
        stored = TargetColumn(column.type or (DECIMAL if is_amount and not natural.is_exact_number else natural))
    elif column.name not in target:
        raise LoadError(
            f'The target table {plan.target.table} has no column "{column.name}". It has: {", ".join(target)}.'
        )
    else:
        stored = target[column.name]
    if stored.generated:
        raise LoadError(f'The target column "{column.name}" is generated by the database, so it cannot be loaded.')
    if is_amount and not stored.type.is_exact_number:
        raise LoadError(f'The amount "{column.name}" is of type {stored.type.sql}; it must be decimal or integer.')
    declared = column.type
    if declared is None or (declared == TEXT and stored.type.kind != "text"):
        is_made_money = stored.type.sql == "money" and source_type != stored.type
        declared = _CENTS if is_made_money else stored.type
    elif (
        source_type
        and not (is_mapped or column.expressions or column.credit)
        and declared.holds(source_type)
        and stored.type.holds(source_type)
    ):
        declared = stored.type  # nothing can be lost, so nothing needs checking
    return Field(
        *(column.name, column.source, source_type, declared, stored.type, stored.required or is_key),
        *(column.value, column.credit, column.expressions, is_mapped),
        is_flipped=is_amount and any(rule.flip_sign for rules in plan.mappings.values() for rule in rules),
        is_converted=bool(plan.currency and column.name in (plan.currency.column, *plan.currency.amounts)),
    )


def _natural_type(column: Column, source_type: ColumnType | None) -> ColumnType:
    if reshaping := [each for each in column.expressions if not isinstance(each, Default)]:
        return DECIMAL if isinstance(reshaping[-1], Scale | Round) else TEXT
    return DECIMAL if column.credit else source_type or TEXT
