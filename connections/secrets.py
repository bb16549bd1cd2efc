"""Encrypts passwords with the home's secret key, which is kept outside the database."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from console.errors import RefusedError


def seal(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def unseal(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        raise RefusedError(
            "A stored password was encrypted with another secret key. Enter the connection's password again."
        ) from None


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hmac.digest(settings.SECRET_KEY.encode(), b"passwords", "sha256")))
