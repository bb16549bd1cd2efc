"""The settings that a DTP template gives to its DTPs."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from console.errors import RefusedError
from console.kinds import Spec
from engine.requests.plan import ErrorHandling, Extraction, Light, ReadFrom

OverallStatus = Literal["automatic", "manual"]
FilterKind = Literal["automatic", "user_defined"]

MAX_PACKAGE_SIZE = 1_000_000
MAX_ERRORS = 1_000_000

Values = dict[str, Any]  # settings by their keys, as JSON holds them


class Settings(Spec, frozen=True, kw_only=True):
    extraction: Extraction = "full"
    package_size: Annotated[int, Meta(ge=1, le=MAX_PACKAGE_SIZE)] = 50_000
    key_date: date | None = None
    currency_conversion: bool = False
    read_from: ReadFrom | None = None
    error_handling: ErrorHandling = "no_update"
    max_errors: Annotated[int, Meta(ge=0, le=MAX_ERRORS)] = 100
    status_on_warnings: Light = "green"
    overall_status: OverallStatus = "automatic"
    filter: FilterKind = "automatic"


KEYS = Settings.__struct_fields__
LABELS = {
    "extraction": "Extraction mode",
    "package_size": "Package size",
    "key_date": "Key date",
    "currency_conversion": "Currency conversion",
    "read_from": "Read from",
    "error_handling": "Error handling",
    "max_errors": "Maximum errors",
    "status_on_warnings": "Technical status on warnings",
    "overall_status": "Overall status",
    "filter": "Filter",
}
WORDS: Mapping[str, Mapping[Any, str]] = {
    "extraction": {"full": "Full", "delta": "Delta"},
    "key_date": {None: "The row's period, or today"},
    "currency_conversion": {False: "Off", True: "On"},
    "read_from": {
        None: "What fits the source",
        "active_with_archive": "Active table, with archive",
        "active_without_archive": "Active table, without archive",
        "change_log": "Change log",
        "cube_tables": "Cube tables",
        "archive": "Archive only",
    },
    "error_handling": {
        "switched_off": "Switched off",
        "no_update": "No update, no reporting",
        "valid_no_reporting": "Valid records, no reporting until released",
        "valid_reporting": "Valid records, reporting possible",
    },
    "status_on_warnings": {"green": "Green", "red": "Red"},
    "overall_status": {"automatic": "Set automatically", "manual": "Set manually"},
    "filter": {"automatic": "Created automatically", "user_defined": "User-defined"},
}


def values_of(settings: Settings) -> Values:
    """All of them, defaults included."""
    values: Values = msgspec.to_builtins({key: getattr(settings, key) for key in KEYS})
    return values


def settings_of(values: Values) -> Settings:
    return msgspec.convert(values, Settings, strict=False)


def in_words(key: str, value: object) -> str:
    return WORDS.get(key, {}).get(value) or (f"{value:,}" if isinstance(value, int) else str(value))


def check_settings(settings: Settings) -> None:
    if settings.read_from == "archive" and settings.extraction == "delta":
        raise RefusedError("Archive only is read by full extraction, not by delta.", "read_from")
