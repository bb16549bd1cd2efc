"""The job type Export to file."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import ClassVar

from psycopg import sql

from connections import inbox
from connections.receipts import Receipt
from connections.spec import ConnectionName
from console.errors import RefusedError, refusing
from console.kinds import Name
from engine.exports import Export
from engine.layout import check_name
from engine.outcome import Outcome
from engine.postgres.catalog import split_name
from engine.postgres.queries import Query, read_only
from engine.postgres.session import compose
from engine.postgres.statements import Statement
from engine.sources import Database
from engine.spreadsheets import MAX_SHEET_ROWS
from engine.tally import counted
from pipelines.jobs.database_job import (
    DEFAULT_TIMEOUT,
    PREVIEW_TIMEOUT,
    Sql,
    Timeout,
    bound_query,
    check_connection,
    check_query,
    postgresql,
    quoting_notes,
    with_values,
)
from pipelines.jobs.file_operation import in_inbox
from pipelines.jobs.job import Job, register
from pipelines.variable_text import filled, names_in
from runs import actions
from runs.actions import Action, Doing
from runs.runnables import StepPlan

ENDINGS = (".csv", ".xlsx", ".parquet")


@actions.register
class ExportToFile(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Export to file"
    reads_results: ClassVar[bool] = True
    has_preview: ClassVar[bool] = True

    connection: Database
    table: str | None
    query: Statement
    file: str
    overwrite: bool
    plain_csv: bool
    timeout: int

    @property
    def database(self) -> Database:
        return self.connection

    @property
    def description(self) -> str:
        said = f'Writes {self.table or "a query"} in "{self.connection.name}" to "{self.file}"'
        return with_values(f"{said}{', overwriting' * self.overwrite}.", self.query)

    def preview(self) -> str:
        with in_inbox(), read_only(self.connection) as session:
            self._destination([])
            query = Query(session, self.query, min(self.timeout, PREVIEW_TIMEOUT))
            export, rows = Export(query, lambda _: None), query.count(MAX_SHEET_ROWS)
            if rows == MAX_SHEET_ROWS and _ending(self.file) == ".xlsx":
                export.refuse_too_many_for_excel()
        return f"It would write {'at least ' * (rows == MAX_SHEET_ROWS)}{counted(rows)} of {', '.join(export.names)}."

    def perform(self, doing: Doing) -> Outcome:
        receipt = Receipt(doing.claim.load, self.file)
        with in_inbox():
            own = receipt.read()
            location = self._destination(own)
            with inbox.writing(location, self.overwrite or location.exists()) as partial:
                with read_only(self.connection, doing.label) as session:
                    export = Export(Query(session, self.query, self.timeout), doing.progress)
                    self._write(export, partial)
                with doing.in_console():  # a job that has been cancelled leaves no file
                    receipt.write([*own, _fingerprint(partial)])
        return Outcome(summary=f'Wrote {counted(export.rows)} to "{self.file}".')

    def _write(self, export: Export, file: Path) -> None:
        if _ending(self.file) == ".csv":
            export.to_csv(file, for_spreadsheets=not self.plain_csv)
        elif _ending(self.file) == ".xlsx":
            export.to_excel(file)
        else:
            export.to_parquet(file)

    def _destination(self, own: list[str]) -> Path:
        """A file that this job wrote earlier in the same run is its own to replace."""
        location = inbox.destination(self.file, 0, replace=True)
        if location.exists() and not (self.overwrite or _fingerprint(location) in own):
            raise RefusedError(f'The inbox already has "{self.file}", and this job may not overwrite it.')
        return location


def _fingerprint(file: Path) -> str:
    return f"{file.stat().st_size} {file.stat().st_mtime_ns}"


def _ending(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


@register
class ExportJob(Job, frozen=True, kw_only=True, tag="export"):
    connection: ConnectionName
    table: Name | None = None
    query: Sql | None = None
    file: Name
    overwrite: bool = False
    plain_csv: bool = False
    timeout: Timeout = DEFAULT_TIMEOUT

    @property
    def subject(self) -> str:
        return f"Export {self.table or self.file}"

    def texts(self) -> list[tuple[str, str | None]]:
        return [("file", self.file)]

    def scripts(self) -> list[tuple[str, str | None]]:
        return [("query", self.query)]

    def check(self) -> None:
        if bool(self.table) == bool(self.query):
            raise RefusedError("An export writes either a table or a query.", "table")
        if self.query:
            check_query(self.query, "query")
        else:
            self._whole_table()
        self._check_file(self.file, is_complete=not names_in(PurePosixPath(self.file).suffix or self.file))

    def check_with(self, variables: Mapping[str, str]) -> None:
        check_connection(self.connection)

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        self._check_file(file := filled(self.file, variables), is_complete=True)
        action = ExportToFile(
            connection=postgresql(self.connection),
            table=self.table,
            query=bound_query(self.query, variables) if self.query else self._whole_table(),
            file=file,
            overwrite=self.overwrite,
            plain_csv=self.plain_csv,
            timeout=self.timeout,
        )
        return StepPlan(self.id, self.shown_title, action=action, notes=quoting_notes(variables, self.query))

    def _whole_table(self) -> Statement:
        parts = [part for part in split_name(self.table or "") if part]
        with refusing("table"):
            for part in parts:
                check_name(part, "table")
        return Statement(compose("select * from {}", sql.Identifier(*parts)).as_string())

    def _check_file(self, file: str, is_complete: bool) -> None:
        with refusing("file"):
            inbox.check_names(file)
        if is_complete and _ending(file) not in ENDINGS:
            raise RefusedError(f"The file's name must end in {', '.join(ENDINGS[:-1])} or {ENDINGS[-1]}.", "file")
        if is_complete and self.plain_csv and _ending(file) != ".csv":
            raise RefusedError("This applies only to a CSV file.", "plain_csv")
