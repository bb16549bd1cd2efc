"""Mail and web addresses, checked so that they can go into headers as they are."""

import re
from urllib.parse import urlsplit

from console.errors import RefusedError

MAX_RECIPIENTS = 50
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_ATOM = r"[\w!#$%&'*+/=^`{|}~-]+"
_MAIL = re.compile(rf"{_ATOM}(\.{_ATOM})*@{_LABEL}(\.{_LABEL})+", re.ASCII | re.IGNORECASE)


def mail_address(text: str, field: str = "") -> str:
    if len(text) > 254 or not _MAIL.fullmatch(text):
        raise RefusedError(f'"{text[:254]}" is not a mail address like name@example.com.', field)
    return text


def recipients(text: str, field: str = "") -> list[str]:
    listed = list(dict.fromkeys(filter(None, re.split(r"[\s,;]+", text))))
    if len(listed) > MAX_RECIPIENTS:
        raise RefusedError(f"A mail can go to at most {MAX_RECIPIENTS} addresses.", field)
    return [mail_address(each, field) for each in listed]


def is_host(text: str) -> bool:
    return bool(re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*(:[0-9a-fA-F]*){2,7}", text, re.ASCII))


def web_address(text: str, field: str) -> str:
    """No refusal quotes it, since it may hold a token."""
    if not re.fullmatch(r"[!-~]{1,2000}", text):
        raise RefusedError("The address takes up to 2,000 characters. Percent-encode spaces and accents.", field)
    try:
        parts = urlsplit(text)
        is_sound = parts.scheme in ("http", "https") and is_host(parts.hostname or "") and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise RefusedError("The address must look like https://host/path, or start with http://.", field)
    if "@" in parts.netloc:
        raise RefusedError("The address cannot hold a user or password before its host.", field)
    return text
