"""The `dtps` of an object. In a definitions file an entry is a source with its DTPs; once stored, only the source."""

from typing import Annotated

from msgspec import structs

from console.kinds import Name, Spec, refers_to
from integrations.column_spec import Column
from integrations.currency.conversion import Conversion
from integrations.dimensions.spec import DimensionName
from integrations.filters import Filter
from integrations.source_spec import Source

STANDARD = "Standard"

Setting = bool | int | str | None


class DtpSource(Source, frozen=True, kw_only=True):
    """What an integration can read, or an integration's own source with its columns and mappings, or an object."""

    object: Annotated[str, refers_to("object")] | None = None
    integration: Annotated[str, refers_to("integration")] | None = None


class DtpEntry(Spec, frozen=True, kw_only=True):
    template: Name = STANDARD
    source: DtpSource
    name: Name | None = None  # of the source
    columns: tuple[Column, ...] = ()  # the object's other columns come from the source's of the same name
    location: Annotated[str, refers_to("location")] | None = None
    dimensions: dict[str, DimensionName] = {}  # that the object's columns are validated against
    currency: Conversion | None = None
    delete_missing_rows: bool = False  # from a DataStore, where a full load no longer brings them
    continues: str | None = None  # the name of a former source, whose rows it replaces
    new_source: bool = False  # it continues none, so the rows of former sources stay
    partitions: tuple[Name, ...] | None = None  # None means all
    settings: dict[str, Setting] = {}  # those that differ from the template's
    filters: tuple[Filter, ...] = ()  # user-defined
    generated: bool = True
    id: str = ""  # of the source within its object; given when stored and never exported

    @property
    def without_dtps(self) -> "DtpEntry":
        return structs.replace(self, template=STANDARD, partitions=None, settings={}, filters=(), generated=True, id="")
