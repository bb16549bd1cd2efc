"""Tells whether a process has the secret key and the inbox of the console whose database it uses."""

import hmac
from pathlib import Path

from console.errors import RefusedError

MARKS = ".marks"  # a folder in the inbox


class WrongKeyError(RefusedError):
    def __init__(self) -> None:
        super().__init__(
            "The secret key is not the one that this console's database uses. Set SPLITDECK_SECRET_KEY to that one. "
            "If it is lost, run `splitdeck migrate --adopt-key`, and enter the stored passwords again."
        )


def key_proof(key: str) -> str:
    return hmac.digest(key.encode(), b"deployment", "sha256").hex()


def check_key(proof: str, key: str) -> None:
    if proof not in ("", key_proof(key)):
        raise WrongKeyError


def check_inbox(mark: str, inbox: Path) -> None:
    if mark and not (inbox / MARKS / mark).exists():
        raise RefusedError(
            f"{inbox} is not the inbox that this console uses. Mount the shared folder, and name it in "
            "SPLITDECK_INBOX. If the inbox has really moved here, run `splitdeck migrate --adopt-inbox`."
        )
