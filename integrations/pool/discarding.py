"""Takes a rejected file out of the inbox, and off its integration's list."""

import hashlib

from connections import inbox
from console.errors import RefusedError
from engine.pool.browsing import LedgerFile, drop_rejected
from engine.pool.ledger import Ledger


def discard_file(ledger: Ledger, file: LedgerFile) -> None:
    if file.state != "rejected":
        raise RefusedError(f'"{file.path}" is not a rejected file.')
    if found := inbox.find(file.path):
        try:
            with found.location.open("rb") as content:
                if hashlib.file_digest(content, "sha256").hexdigest()[: len(file.digest)] != file.digest:
                    raise RefusedError(f'"{file.path}" has changed since it was rejected. The next run reads it again.')
            found.location.unlink()
        except OSError as error:
            raise RefusedError(f'"{file.path}" could not be deleted: {error.strerror}.') from None
    drop_rejected(ledger, file)
