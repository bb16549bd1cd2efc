"""A partitioned object: its structure, its kind and its partitions."""

import time
from collections import Counter
from typing import Annotated
from uuid import UUID

from msgspec import Meta, structs

from connections.spec import ConnectionName, check_postgresql, database
from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, register
from console.models import Definition
from dtp.generation.entries import DtpEntry
from dtp.objects.partition_spec import PartitionSpec, criteria_of, prepared_partitions
from engine.errors import LoadError, TransientError
from engine.layout import check_name
from engine.partitioned.criteria import with_rest
from engine.partitioned.plan import ObjectKind, ObjectPlan, Partition, Structure
from engine.partitioned.restructuring import refuse_loss
from engine.partitioned.storage import HIDDEN_NAMES, find
from engine.postgres.catalog import OWN_SCHEMA_PREFIX, split_name
from engine.postgres.session import connect
from engine.types import ColumnType

KINDS = {"datastore": "DataStore", "cube": "Cube"}
MAX_COLUMNS = 500
MAX_KEY_COLUMNS = 31  # an index has at most 32, and one is the partition's


class ObjectColumn(Spec, frozen=True, kw_only=True):
    name: Name
    type: str | None = None  # text, or decimal for an amount


class PartitionedObject(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    kind: ObjectKind
    connection: ConnectionName
    table: Name
    columns: tuple[ObjectColumn, ...]
    key: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    partitions: tuple[PartitionSpec, ...] = ()
    dtps: tuple[DtpEntry, ...] = ()
    revision: Annotated[int, Meta(ge=0)] = 0  # rises with each change that storage must follow; never exported

    @property
    def kind_in_words(self) -> str:
        return KINDS[self.kind]

    @property
    def declared_types(self) -> dict[str, str]:
        return {c.name: c.type or ("decimal" if c.name in self.amounts else "text") for c in self.columns}

    @property
    def structure(self) -> Structure:
        columns = {name: ColumnType.declared(type_) for name, type_ in self.declared_types.items()}
        return Structure(self.kind, columns, self.key, self.amounts)

    def planned_partitions(self) -> tuple[Partition, ...]:
        """In order, with Rest last."""
        structure = self.structure
        return with_rest([Partition(p.name, criteria_of(p.filters, structure).slice, p.id) for p in self.partitions])

    def plan(self, id_: UUID) -> ObjectPlan:
        target = database(self.connection)
        return ObjectPlan(id_, self.name, target, self.table, self.structure, self.planned_partitions(), self.revision)


def object_plan(definition: Definition) -> ObjectPlan:
    return definitions.read(OBJECT, definition).plan(UUID(str(definition.key)))


def check_columns(columns: tuple[ObjectColumn, ...]) -> None:
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise RefusedError(f"An object has from 1 to {MAX_COLUMNS} columns.", "columns")
    counts = Counter(column.name for column in columns)
    for position, column in enumerate(columns):
        try:
            if counts[column.name] > 1:
                raise ValueError(f'Two columns are named "{column.name}".')
            if column.name in HIDDEN_NAMES | {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}:
                raise ValueError(f'The column name "{column.name}" is kept for bookkeeping. Choose another.')
            check_name(column.name, "column")
            ColumnType.declared(column.type or "text")
        except (ValueError, LoadError) as error:
            raise RefusedError(str(error), f"columns[{position}]") from None


def check_table(table: str) -> None:
    schema, name = split_name(table)
    try:
        check_name(name, "table")
        if (schema or "").startswith((OWN_SCHEMA_PREFIX, "pg_")):
            raise LoadError(f'The schema "{schema}" is not for reports. Choose another.')
        check_name(schema or "", "schema")
    except LoadError as error:
        raise RefusedError(str(error), "table") from None


def check_roles(spec: PartitionedObject) -> None:
    """Of the key and the amounts."""
    types = spec.structure.columns
    for field, listed in {"key": spec.key, "amounts": spec.amounts}.items():
        for name in listed:
            if name not in types:
                raise RefusedError(f'"{name}" is not one of the columns: {", ".join(types)}.', field)
            if listed.count(name) > 1:
                raise RefusedError(f'"{name}" is listed twice.', field)
    for name in spec.amounts:
        if name in spec.key:
            raise RefusedError(f'The amount "{name}" cannot be part of the key.', "amounts")
        if not types[name].is_exact_number:
            raise RefusedError(f'The amount "{name}" must be a decimal or integer column.', "amounts")
    if spec.kind == "datastore":
        if not 0 < len(spec.key) <= MAX_KEY_COLUMNS:
            raise RefusedError(f"A DataStore needs a key of 1 to {MAX_KEY_COLUMNS} columns.", "key")
    elif spec.key:
        raise RefusedError("A cube has no key: it adds up the rows that agree in all but their amounts.", "key")
    elif not 0 < len(spec.amounts) < len(types):
        raise RefusedError("A cube needs at least one amount, and at least one other column.", "amounts")


def checked(spec: PartitionedObject, previous: PartitionedObject | None) -> PartitionedObject:
    """By itself, without asking any database."""
    check_table(spec.table)
    check_columns(spec.columns)
    check_roles(spec)
    untyped = {column.name for column in spec.columns if not column.type}
    partitions = prepared_partitions(spec.partitions, spec.structure, untyped, previous.partitions if previous else ())
    return structs.replace(spec, partitions=partitions)


def _prepared(spec: PartitionedObject, previous: PartitionedObject | None) -> PartitionedObject:
    spec = checked(spec, previous)
    if previous and spec.connection != previous.connection:
        raise RefusedError(
            f'The object stays in "{previous.connection}", where its rows are. Load a new object from this one.',
            "connection",
        )
    if previous and spec.structure != previous.structure:
        _refuse_loss(spec, previous)
    stored = ("name", "table", "structure", "partitions")
    if previous and all(getattr(spec, part) == getattr(previous, part) for part in stored):
        return structs.replace(spec, revision=previous.revision)
    # By the clock, so that it still rises in a console that was restored from a backup.
    return structs.replace(spec, revision=max(previous.revision + 1 if previous else 0, time.time_ns() // 1000))


def _refuse_loss(spec: PartitionedObject, previous: PartitionedObject) -> None:
    """If the database cannot be asked now, it refuses the change when its storage is next brought in line."""
    is_reached = False
    try:
        with connect(database(spec.connection)) as session, session.transaction():
            is_reached = True
            session.limit_statements(10)
            if storage := find(session, definitions.find(OBJECT, previous.name).key):
                refuse_loss(session, storage, spec.structure)
    except LoadError as error:
        if is_reached and not (isinstance(error, TransientError) or error.__cause__):
            raise RefusedError(str(error)) from None


def _check_references(spec: PartitionedObject) -> None:
    check_postgresql(spec.connection, "A partitioned object", "connection")
    same = Definition.objects.filter(kind="object", body__connection=spec.connection, body__table=spec.table)
    if other := same.exclude(name=spec.name).first():
        raise RefusedError(f'The {other} already has the table "{spec.table}" in "{spec.connection}".', "table")


def _exported(spec: PartitionedObject) -> PartitionedObject:
    return structs.replace(spec, revision=0, partitions=tuple(structs.replace(p, id="") for p in spec.partitions))


OBJECT = register(
    Kind(
        "object",
        "partitioned_objects",
        PartitionedObject,
        is_grantable=True,
        prepare=_prepared,
        check=_check_references,
        exported=_exported,
    )
)
