"""An object's source, put as an integration into that object, so that an integration's checks and plans serve it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import msgspec
from msgspec import structs

from connections.spec import CONNECTION
from console import definitions
from console.errors import RefusedError
from console.models import Definition
from dtp.generation.entries import DtpEntry, DtpSource
from dtp.objects.spec import OBJECT, PartitionedObject
from engine.inbox import is_pattern
from engine.mappings import column_named
from engine.slices import Slice, columns_of, with_columns
from engine.types import ColumnType
from integrations.column_spec import Column
from integrations.locations import store
from integrations.locations.spec import LOCATION
from integrations.pov.variables import uses_period
from integrations.source_spec import Source
from integrations.spec import INTEGRATION, Integration
from integrations.target_spec import Target

WITH_AN_OBJECT = ("filters", "dimensions", "extract", "period_column", "period_code_column", "year_code_column")


@dataclass(frozen=True, eq=False)
class Feed:
    target: PartitionedObject
    entry: DtpEntry
    label: str

    @cached_property
    def source_object(self) -> PartitionedObject | None:
        return definitions.read(OBJECT, self.named) if self.named and self.entry.source.object else None

    @cached_property
    def named(self) -> Definition | None:
        """The object or the integration that it names."""
        source = self.entry.source
        if source.integration:
            return definitions.find(INTEGRATION, source.integration)
        return definitions.find(OBJECT, source.object) if source.object else None

    @cached_property
    def integration(self) -> Integration:
        entry, target = self.entry, self.target
        into = Target(connection=target.connection, table=target.table, key=target.key, amounts=target.amounts)
        if self.named and entry.source.integration:
            named = definitions.read(INTEGRATION, self.named)
            loaded = {column.name for column in target.columns}
            validated = {column: it for column, it in named.target.dimensions.items() if column in loaded}
            return Integration(
                name=target.name,
                location=named.location,
                category=named.category,
                source=named.source,
                columns=self._columns(named.columns),
                target=structs.replace(into, dimensions=validated, allow_parents=named.target.allow_parents),
                export_mode="append",
                currency=named.currency,
            )
        source = Source(**{key: getattr(entry.source, key) for key in Source.__struct_fields__})
        if read := self.source_object:
            source = structs.replace(source, connection=read.connection, table=read.table)
        return Integration(
            name=target.name,
            location=entry.location,
            source=source,
            columns=self._columns(entry.columns),
            target=structs.replace(into, dimensions=entry.dimensions),
            export_mode="append",
            currency=entry.currency,
        )

    @cached_property
    def identity(self) -> str:
        """Says what is read, whatever it is called and however it is filtered."""
        if self.named and self.source_object:
            return f"object {self.named.key}"
        source = self.integration.source
        if not source.connection:
            return " ".join(filter(None, ("files", (source.files or "").lower(), source.sheet, source.record)))
        if source.table:
            return f"table {definitions.find(CONNECTION, source.connection).key} {source.table.removeprefix('public.')}"
        return f"query {self.named.key if self.named else self.entry.id}"

    @property
    def is_pooled(self) -> bool:
        return is_pattern(self.integration.source.files or "")

    @property
    def holds_all_rows(self) -> bool:
        """As a rule. A cube is read without its archive, and a load by period may be one snapshot of many."""
        if uses_period(structs.replace(self.integration, location=None)):
            return False
        return self.source_object.kind == "datastore" if self.source_object else bool(self.integration.source.table)

    @property
    def deletes_missing_rows(self) -> bool:
        return self.entry.delete_missing_rows and self.target.kind == "datastore"

    @property
    def source_types(self) -> dict[str, ColumnType]:
        """As far as they are known without reading the source."""
        if self.source_object:
            return self.source_object.structure.columns
        types = self.target.structure.columns
        return {source: types[name] for name, source in self._as_they_are(is_converted=False).items()}

    def in_source_columns(self, criteria: Slice, *, is_converted: bool) -> Slice | None:
        names = self._as_they_are(is_converted)
        return with_columns(criteria, names) if names.keys() >= set(columns_of(criteria)) else None

    def obstacle(self, criteria: Slice, *, is_converted: bool) -> str:
        """Why no filter can be generated from a partition's criteria, if none can."""
        changed = self._changed | (self._converted if is_converted else {})
        return next((f'"{name}" is {changed[name]}' for name in columns_of(criteria) if name in changed), "")

    def _as_they_are(self, is_converted: bool) -> dict[str, str]:
        """The source column of each column that arrives unchanged."""
        changed = self._changed | (self._converted if is_converted else {})
        return {each.name: each.source or each.name for each in self.integration.columns if each.name not in changed}

    @cached_property
    def _changed(self) -> dict[str, str]:
        location = self.integration.location
        mapped = store.columns_of(definitions.find(LOCATION, location).pk) if location else []
        changed = dict.fromkeys(self.target.amounts, "an amount whose sign a rule may flip") if mapped else {}
        for column in self.integration.columns:
            if column_named(column.name, mapped):
                changed[column.name] = "mapped"
            elif column.value is not None or column.debit or column.expressions:
                changed[column.name] = "computed"
        return changed

    @cached_property
    def _converted(self) -> dict[str, str]:
        if not (currency := self.integration.currency):
            return {}
        return dict.fromkeys((currency.column, *(currency.amounts or self.target.amounts)), "converted")

    def _columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        by_name = {column.name: column for column in given}
        types = self.target.declared_types
        return tuple(structs.replace(by_name.get(name, Column(name=name)), type=it) for name, it in types.items())


def feeds_of(target: PartitionedObject) -> dict[str, Feed]:
    """By the ids of their entries."""
    feeds, seen = {}, Counter[str]()
    for entry in target.dtps:
        label = entry.name or label_of(entry.source)
        seen[label] += 1
        feeds[entry.id] = Feed(target, entry, f"{label} ({seen[label]})" if seen[label] > 1 else label)
    return feeds


def label_of(source: DtpSource) -> str:
    return source.object or source.integration or source.files or f"{source.connection} {source.table or 'query'}"


def check_entry(target: PartitionedObject, entry: DtpEntry) -> None:
    """What can be told without the definitions that it names."""
    keys = list(msgspec.to_builtins(entry.source))
    if entry.source.integration:
        own = [key for key in ("columns", "location", "dimensions", "currency") if getattr(entry, key)]
        if others := [f"source.{key}" for key in keys if key != "integration"] + own:
            raise RefusedError("The integration brings this, so it cannot be given here too.", others[0])
    elif entry.source.object and (others := [key for key in keys if key not in ("object", *WITH_AN_OBJECT)]):
        raise RefusedError("This does not apply where the source is an object.", f"source.{others[0]}")
    if entry.continues and entry.new_source:
        raise RefusedError("A source either continues a former one or is new. Give only one of the two.", "continues")
    types = target.declared_types
    names = [column.name for column in entry.columns]
    for position, column in enumerate(entry.columns):
        if column.name not in types:
            reason = f'"{column.name}" is not one of the object\'s columns: {", ".join(types)}.'
        elif column.name in names[:position]:
            reason = f'Two columns are named "{column.name}".'
        elif column.type and _kind(column.type) != _kind(types[column.name]):
            reason = f'"{column.name}" is of type {types[column.name]} in the object, not {column.type}.'
        else:
            continue
        raise RefusedError(reason, f"columns[{position}]")


def _kind(declared: str) -> str:
    try:
        return ColumnType.declared(declared).kind
    except ValueError:
        return declared
