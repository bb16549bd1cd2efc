from ipaddress import IPv6Address
from typing import Any

from django import forms

from connections.spec import CONNECTION, Connection, build_url, parse_url, prepared
from console import definitions
from console.errors import RefusedError
from console.forms import DefinitionForm

SSL_MODES = {
    "": "Prefer: encrypt if the server can",
    "require": "Require: always encrypt",
    "verify-ca": "Verify CA: also check who signed the certificate",
    "verify-full": "Verify full: also check the host name",
    "allow": "Allow: encrypt only if the server insists",
    "disable": "Disable: never encrypt",
}
_ADDRESS = ("host", "port", "dbname", "user", "sslmode")


class ConnectionForm(DefinitionForm[Connection]):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    description = forms.CharField(required=False)
    host = forms.CharField(widget=forms.TextInput({"placeholder": "db.example.com"}))
    port = forms.IntegerField(
        required=False, min_value=1, max_value=2**16 - 1, widget=forms.NumberInput({"placeholder": "5432"})
    )
    dbname = forms.CharField(label="Database")
    user = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))
    # The server never sends a password back, so the browser keeps what was typed when the form is refused.
    password = forms.CharField(
        required=False, strip=False, widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": True})
    )
    without_password = forms.BooleanField(required=False, label="This server needs no password")
    sslmode = forms.ChoiceField(required=False, choices=list(SSL_MODES.items()), label="SSL mode")

    def initial_from(self, stored: Connection) -> dict[str, Any]:
        return {"name": stored.name, "description": stored.description} | parse_url(stored.url)

    def clean_host(self) -> str:
        host: str = self.cleaned_data["host"].removeprefix("[").removesuffix("]")
        if ":" in host or "@" in host:
            try:
                IPv6Address(host)
            except ValueError:
                raise forms.ValidationError("Enter only the server's name or address here.") from None
        return host

    def definition_data(self, stored: Connection | None) -> dict[str, Any]:
        entered = self.cleaned_data
        address = parse_url(stored.url) if stored else {}  # it may hold options that only YAML sets
        address |= {key: str(entered[key] or "") for key in (*_ADDRESS, "password")}
        data = {"name": entered["name"], "description": entered["description"], "url": build_url(address)}
        had_password = stored and stored.sealed_password
        if had_password and not entered["without_password"] and not _prepared(data, stored).sealed_password:
            raise RefusedError(
                "Enter the password again. The stored one is never sent to another host, port or user.", "password"
            )
        return data

    def connection(self) -> Connection:
        """What saving would store."""
        return _prepared(self.definition_data(self.stored), self.stored)


def _prepared(data: dict[str, Any], stored: Connection | None) -> Connection:
    return prepared(definitions.parse(CONNECTION, data), stored)
