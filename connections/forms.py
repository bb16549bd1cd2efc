from ipaddress import IPv6Address
from typing import Any

from django import forms
from django.urls import reverse_lazy

from connections.addresses import SSL_MODES, build_url, parse_url
from connections.spec import CONNECTION, Connection, prepared
from console import definitions
from console.errors import RefusedError
from console.forms import DefinitionForm, Picker, SecretField, check_valid
from engine.sources import SYSTEMS

_ADDRESS = ("host", "port", "dbname", "user", "sslmode")


class ConnectionForm(DefinitionForm[Connection]):
    use_required_attribute = False  # which fields are needed depends on the system

    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    description = forms.CharField(required=False)
    system = forms.ChoiceField(required=False, choices=list(SYSTEMS.items()))
    file = forms.CharField(
        strip=False,
        help_text="A database file in the inbox. It is opened read-only.",
        widget=Picker("Choose a file", new="Use", url=reverse_lazy("inbox:choices")),
    )
    host = forms.CharField(widget=forms.TextInput({"placeholder": "db.example.com"}))
    port = forms.IntegerField(
        required=False, min_value=1, max_value=2**16 - 1, widget=forms.NumberInput({"placeholder": "Default"})
    )
    dbname = forms.CharField(label="Database", help_text="For Oracle, the service name.")
    user = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))
    password = SecretField("Password")
    without_password = forms.BooleanField(required=False, label="This server needs no password")
    sslmode = forms.ChoiceField(
        required=False,
        choices=[("", "Default"), *SSL_MODES.items()],
        label="SSL mode",
        help_text="The default is Prefer, and for Oracle and SQL Server Verify full.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("host", "dbname", "user") if self["system"].value() == "sqlite" else ("file",):
            self.fields[name].required = False

    def initial_from(self, stored: Connection) -> dict[str, Any]:
        address = parse_url(stored.url)
        if stored.system == "sqlite":
            address["file"] = address.pop("dbname")
        return {"name": stored.name, "description": stored.description} | address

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
        system = entered["system"] or "postgresql"
        # It keeps the options that only YAML sets.
        address = parse_url(stored.url) if stored and stored.system == system else {}
        address |= {key: str(entered[key] or "") for key in (*_ADDRESS, "password")} | {"system": system}
        if system == "sqlite":
            address["dbname"] = entered["file"]
        data = {"name": entered["name"], "description": entered["description"], "url": build_url(address)}
        had_password = stored and stored.sealed_password and system != "sqlite"
        if had_password and not entered["without_password"] and not _prepared(data, stored).sealed_password:
            raise RefusedError(
                "Enter the password again. The stored one is never sent to another host, port or user.", "password"
            )
        return data

    def connection(self) -> Connection:
        """What saving would store."""
        check_valid(self)
        return _prepared(self.definition_data(self.stored), self.stored)


def _prepared(data: dict[str, Any], stored: Connection | None) -> Connection:
    return prepared(definitions.parse(CONNECTION, data), stored)
