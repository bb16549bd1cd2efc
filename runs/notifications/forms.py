from typing import Any

from django import forms

from console.errors import RefusedError
from console.forms import DefinitionForm, MultiPicker, SecretField
from runs.naming import chosen_runnable, runnable_choices
from runs.notifications.mail_server import MailServer, is_same_login
from runs.notifications.webhook import OUTCOMES, Webhook

ENCRYPTIONS = {"starttls": "STARTTLS (port 587)", "tls": "TLS (port 465)", "none": "None (port 25)"}
_SHOWN = ("host", "port", "encryption", "user", "sender", "console_url")


class MailServerForm(DefinitionForm[MailServer]):
    host = forms.CharField(widget=forms.TextInput({"autofocus": True, "placeholder": "smtp.example.com"}))
    port = forms.IntegerField(
        required=False, min_value=1, max_value=2**16 - 1, widget=forms.NumberInput({"placeholder": "The usual one"})
    )
    encryption = forms.ChoiceField(
        choices=list(ENCRYPTIONS.items()),
        help_text="With STARTTLS or TLS, the server's certificate and name are checked.",
    )
    user = forms.CharField(
        required=False,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="Leave it blank if the server needs no login.",
    )
    password = SecretField("Password")
    sender = forms.CharField(widget=forms.TextInput({"placeholder": "splitdeck@example.com"}))
    console_url = forms.CharField(
        label="Address of this console",
        required=False,
        widget=forms.TextInput({"placeholder": "https://splitdeck.example.com"}),
        help_text="As its users reach it. Mails and webhooks link to it, or else to SPLITDECK_PUBLIC_URL.",
    )
    test_to = forms.CharField(
        label="Send a test to", required=False, widget=forms.TextInput({"placeholder": "you@example.com"})
    )

    def initial_from(self, stored: MailServer) -> dict[str, Any]:
        return {key: getattr(stored, key) for key in _SHOWN}

    def definition_data(self, stored: MailServer | None) -> dict[str, Any]:
        data = {key: self.cleaned_data[key] for key in (*_SHOWN, "password")}
        data["name"] = stored.name if stored else "Mail"
        can_keep = stored and stored.sealed_password and is_same_login(stored, MailServer(**data))
        if data["user"] and not (data["password"] or can_keep):
            raise RefusedError(
                "Enter the password. A stored one is never sent to another host, port or user.", "password"
            )
        return data


class WebhookForm(DefinitionForm[Webhook]):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    url = SecretField("Address", strip=True)
    secret = SecretField("Signing secret")
    runs = forms.Field(label="For runs of", required=False)
    outcomes = forms.MultipleChoiceField(
        label="That end as",
        choices=[(status.value, status.label) for status in OUTCOMES],
        initial=OUTCOMES,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one outcome."},
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["runs"].widget = MultiPicker("Everything", choices=runnable_choices())

    def initial_from(self, stored: Webhook) -> dict[str, Any]:
        runs = [str(each.definition().pk) for each in stored.runs]
        return {"name": stored.name, "runs": runs, "outcomes": stored.outcomes or OUTCOMES}

    def definition_data(self, stored: Webhook | None) -> dict[str, Any]:
        entered = self.cleaned_data
        if not (entered["url"] or (stored and stored.sealed_url)):
            raise RefusedError("Enter the address to call.", "url")
        watched = [chosen_runnable(choice, "runs") for choice in entered["runs"] or ()]
        return {key: entered[key] for key in ("name", "url", "secret")} | {
            "runs": [{"kind": each.kind, "name": each.name} for each in watched],
            "outcomes": [] if set(entered["outcomes"]) == set(OUTCOMES) else entered["outcomes"],
        }
