"""What the JSON API takes and gives, as its OpenAPI pages show it."""

from datetime import datetime
from typing import Any

from ninja import Field, Schema
from pydantic import ConfigDict


class ListedDefinition(Schema):
    kind: str
    name: str
    updated_at: datetime


class WholeDefinition(ListedDefinition):
    content: dict[str, Any] | None = Field(description="As a definitions file has it, without secrets.")
    state: dict[str, Any] = Field(description="What `splitdeck show` prints, for something that runs.")


class Applied(Schema):
    applied: list[str]


class NewRun(Schema):
    model_config = ConfigDict(extra="forbid")

    kind: str = Field(description="integration, pipeline, batch, object or replication")
    name: str
    variables: dict[str, str] = {}
    file: str | None = Field(None, description="A file of the inbox, which an integration reads in place of its own.")


class ListedRun(Schema):
    id: int
    kind: str
    name: str
    status: str
    message: str
    started_by: str
    started_at: datetime | None
    finished_at: datetime | None


class Rows(Schema):
    read: int
    loaded: int
    rejected: int
    ignored: int


class Files(Schema):
    loaded: int
    rejected: int
    skipped: int


class Child(Schema):
    name: str
    status: str
    message: str
    rows: Rows


class Report(Schema):
    id: int
    status: str = Field(description="It has ended unless this is waiting or running.")
    message: str
    seconds: float
    rows: Rows
    files: Files
    children: list[Child]


class LogLine(Schema):
    at: datetime
    job: str | None
    text: str
    is_error: bool
