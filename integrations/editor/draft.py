"""What the editor holds before it is saved, put to the real source and target."""

from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest, QueryDict

from connections.spec import database
from console import definitions
from console.errors import RefusedError
from console.kinds import Kind
from engine import preview
from engine.errors import LoadError
from engine.files.xml_columns import proposed_columns
from engine.sample import Sample
from engine.sources import Database, FileSource
from integrations.editor.columns import ColumnForm, rows_of
from integrations.editor.form import IntegrationForm
from integrations.editor.reference_preview import with_reference_data
from integrations.editor.related import as_own_integration
from integrations.editor.transform import preview_plan
from integrations.source_spec import Source, check_source, source_plan

_SOURCE = Kind("source", "", Source)
_UNSHAPED = {"skip": (), "unpivot": None}


@dataclass(frozen=True)
class Draft:
    form: IntegrationForm

    @classmethod
    def posted(cls, data: QueryDict) -> "Draft":
        return cls(IntegrationForm(data))

    @classmethod
    def asked(cls, request: HttpRequest) -> "Draft":
        """Of the related table that the URL names, or else of the integration."""
        related = request.GET.get("related")
        return cls.posted(as_own_integration(request.POST, related) if related else request.POST)

    def xml_columns(self, related: str = "", path: str | None = None) -> list[ColumnForm]:
        """New rows: one for a path, or those that suit the repeating element."""
        source = source_plan(self._source(**_UNSHAPED))
        if not (isinstance(source, FileSource) and source.record):
            raise RefusedError("Choose the repeating element first.")
        taken = [row.target_name for row in self.form.loaded_columns] if path else []
        return [
            ColumnForm.new_row(rows_of(related), included=True, source=each.path, name=each.name, type=each.type)
            for each in proposed_columns(source, settings.INBOX, [path] if path else [], taken)
        ]

    def source_database(self) -> Database:
        return _database(self.form.source.entered("connection"))

    def target_database(self) -> Database:
        return _database(self.form.target.entered("connection"))

    def source_columns(self) -> dict[str, str]:
        source = source_plan(self._source())
        if self.form.source.is_file and self.form["columns_edited"].value():
            # A load finds a file's header by the declared names. If one is missing, list what the file does have.
            with suppress(LoadError):
                wanted = [name for row in self.form.loaded_columns for name in row.sources]
                return preview.source_columns(source, settings.INBOX, wanted)
        return preview.source_columns(source, settings.INBOX)

    def loaded_columns(self) -> list[str]:
        """Under their names in the target."""
        return [row.target_name for row in self.form.loaded_columns] or list(self.source_columns())

    def unshaped_columns(self) -> list[str]:
        """Before any are unpivoted."""
        return list(preview.source_columns(source_plan(self._source(**_UNSHAPED)), settings.INBOX))

    def members(self, column: str, search: str, is_shaped: bool = True) -> list[str]:
        if not column:
            raise RefusedError("Choose the column first.")
        source = self._source(**({} if is_shaped else _UNSHAPED))
        return preview.members(source_plan(source), settings.INBOX, column, search)

    def file(self) -> FileSource:
        """Just enough to open it."""
        if not (path := self.form.source.entered("files")):
            raise RefusedError("Choose the file first.")
        return FileSource(path, encoding=self.form.source.entered("encoding") or None)

    def sample(self) -> Sample:
        source = self.filtered_source()
        plan = with_reference_data(preview_plan(self.form, source), self.form.reference, source)
        return preview.loaded_sample(plan, settings.INBOX)

    def filtered_source(self) -> Source:
        """Under those filters that are complete."""
        return self._source(
            filters=[row.entered_data() for row in self.form.filters if row.is_complete],
            **self.form.reference.source_data,
            **self.form.pov.source_data(),
        )

    def target(self) -> preview.TargetInfo | None:
        if not (table := self.form.target.entered("table")):
            raise RefusedError("Choose the target table first.")
        return preview.target_columns(self.target_database(), table)

    def _source(self, **more: object) -> Source:
        if not self.form.source.is_chosen:
            raise RefusedError("Choose the source first.")
        source = definitions.parse(_SOURCE, self.form.source.entered_data() | more)
        check_source(source)
        return source


def _database(connection: str) -> Database:
    if not connection:
        raise RefusedError("Choose the connection first.")
    return database(connection)
