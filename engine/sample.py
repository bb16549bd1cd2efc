"""A few rows for a page to show."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sample:
    columns: list[str]
    types: list[str]
    rows: list[tuple[str | None, ...]]
    problems: list[str] = field(default_factory=list)  # what would stop these rows from loading
    notes: list[str] = field(default_factory=list)  # how the file was read
