"""A backup is one .tar.gz file with these members."""

from datetime import datetime
from typing import Any

from msgspec import Struct

FORMAT = 1
MANIFEST = "manifest.json"
CONSOLE = "console.dump"
WAREHOUSE = "warehouse.dump"
INBOX = "inbox"
NOTE_TABLE = "restored_backup"


class WarehouseFacts(Struct, frozen=True):
    """What a dump does not carry."""

    next_oid: int
    roles: list[str]
    undo_tables: dict[str, str]  # the tables that undo knows by a signature


class Manifest(Struct, frozen=True):
    format: int
    version: str
    made_at: datetime
    secret_key: str
    addresses: dict[str, Any] | None = None  # of the embedded servers
    warehouse: WarehouseFacts | None = None
