"""The SMTP server through which all mail goes."""

from typing import Annotated, Literal

from django.conf import settings
from msgspec import Meta, structs

from connections.secrets import seal
from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, register
from runs.notifications.addresses import is_host, mail_address, web_address
from runs.notifications.secrets import given_secret

USUAL_PORTS = {"starttls": 587, "tls": 465, "none": 25}
WHERE_TO_SET_UP = "Set one up under Notifications."


class MailServer(Spec, frozen=True, kw_only=True):
    name: Name
    host: Name
    port: Annotated[int, Meta(ge=1, le=2**16 - 1)] | None = None
    encryption: Literal["starttls", "tls", "none"] = "starttls"
    user: str = ""
    password: str = ""  # never stored
    sealed_password: str = ""
    sender: str
    console_url: str = ""  # where the readers of a notification reach the console

    @property
    def used_port(self) -> int:
        return self.port or USUAL_PORTS[self.encryption]


def mail_server() -> MailServer | None:
    return definitions.read(MAIL_SERVER, stored) if (stored := definitions.only(MAIL_SERVER)) else None


def console_url(server: MailServer | None) -> str:
    """Where links lead. It never comes from a request, whose Host header its sender chooses."""
    return (server and server.console_url) or settings.PUBLIC_URL


def prepared(server: MailServer, previous: MailServer | None) -> MailServer:
    if not is_host(server.host):
        raise RefusedError("Enter only the server's name or address here.", "host")
    mail_address(server.sender, "sender")
    password = given_secret(server.password, "password")
    if server.user and server.encryption == "none":
        raise RefusedError("A password is sent only over STARTTLS or TLS. Choose one, or give no user.", "encryption")
    if password and not server.user:
        raise RefusedError("A password needs a user.", "user")
    for key, text in (("user", server.user), ("password", password)):
        if not (text.isascii() and text.isprintable()):
            raise RefusedError(f"The {key} can hold only ASCII letters, digits and punctuation.", key)
    # An export has no password. Keep the stored one, but never hand it to another server or user.
    kept = previous.sealed_password if previous and is_same_login(previous, server) else ""
    return structs.replace(
        server,
        password="",
        sealed_password=seal(password) if password else kept,
        console_url=server.console_url and web_address(server.console_url, "console_url").rstrip("/"),
    )


def is_same_login(one: MailServer, other: MailServer) -> bool:
    return (one.host, one.used_port, one.user) == (other.host, other.used_port, other.user)


def _exported(server: MailServer) -> MailServer:
    return structs.replace(server, sealed_password="")


MAIL_SERVER: Kind[MailServer] = register(
    Kind(
        "mail server",
        "mail_servers",
        MailServer,
        prepare=prepared,
        check=lambda server: definitions.check_only(MAIL_SERVER, server),
        exported=_exported,
        is_local=True,
    )
)
