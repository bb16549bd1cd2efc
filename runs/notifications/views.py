import uuid
from collections.abc import Callable
from functools import cached_property

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from console import definitions
from console.errors import RefusedError
from console.forms import DefinitionForm, check_valid
from console.kinds import Kind, S
from console.models import Definition
from console.tables import page_of
from console.views import DefinitionDelete, DefinitionEdit, definition_or_404
from runs.notifications import smtp
from runs.notifications.addresses import recipients
from runs.notifications.forms import MailServerForm, WebhookForm
from runs.notifications.mail_server import MAIL_SERVER, MailServer, console_url, mail_server
from runs.notifications.mails import trial_mail
from runs.notifications.models import Notification
from runs.notifications.network import DeliveryError
from runs.notifications.posting import post
from runs.notifications.webhook import WEBHOOK, Webhook


def overview(request: HttpRequest) -> HttpResponse:
    server = definitions.only(MAIL_SERVER)
    sent = Notification.objects.select_related("run").defer("report", "run__remembered").reverse()
    context = {
        "definition": server,
        "server": definitions.read(MAIL_SERVER, server) if server else None,
        "console_url": console_url(mail_server()),
        "webhooks": [(each, definitions.read(WEBHOOK, each)) for each in Definition.objects.filter(kind=WEBHOOK.name)],
        "page": page_of(request, sent),
    }
    return render(request, "runs/notifications/overview.html", context)


class MailServerEdit(DefinitionEdit[MailServer]):
    kind = MAIL_SERVER
    form_class = MailServerForm
    template_name = "runs/notifications/mail_server.html"

    @cached_property
    def original(self) -> Definition | None:
        return definitions.only(MAIL_SERVER)

    def url_after(self, saved: Definition) -> str:
        return reverse("mail_servers:list")


class MailServerDelete(DefinitionDelete):
    kind = MAIL_SERVER

    def consequence(self, definition: Definition) -> str:
        return "Its stored password is removed. Runs that ask for mail, scheduled ones too, are then refused."


class WebhookEdit(DefinitionEdit[Webhook]):
    kind = WEBHOOK
    form_class = WebhookForm
    template_name = "runs/notifications/webhook.html"

    def url_after(self, saved: Definition) -> str:
        return reverse("webhooks:list")


class WebhookDelete(DefinitionDelete):
    kind = WEBHOOK

    def consequence(self, definition: Definition) -> str:
        return "Its address and signing secret are removed. Calls that still wait for it are given up."


@require_POST
def test_mail(request: HttpRequest) -> HttpResponse:
    form = MailServerForm(request.POST, stored=mail_server())

    def send() -> str:
        server = _entered(MAIL_SERVER, form)
        if not (to := recipients(form.cleaned_data["test_to"])):
            raise RefusedError("Enter an address to send the test to.")
        if refusals := smtp.send(server, trial_mail(server, to), to):
            raise DeliveryError(smtp.refusals_in_words(refusals))
        return f"The mail server accepted a test for {', '.join(to)}."

    return _tried(request, send)


@require_POST
def test_webhook(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    entered = request.POST.copy()
    entered["name"] = "Test"
    form = WebhookForm(entered, stored=definitions.read(WEBHOOK, definition_or_404(WEBHOOK, pk)) if pk else None)

    def send() -> str:
        post(_entered(WEBHOOK, form), {"event": "test", "id": str(uuid.uuid4()), "at": timezone.now().isoformat()})
        return "The server accepted a test."

    return _tried(request, send)


def _entered(kind: Kind[S], form: DefinitionForm[S]) -> S:
    """What saving would store."""
    check_valid(form)
    return kind.prepare(definitions.parse(kind, form.definition_data(form.stored)), form.stored)


def _tried(request: HttpRequest, send: Callable[[], str]) -> HttpResponse:
    try:
        context = {"level": "success", "text": send()}
    except (RefusedError, DeliveryError) as error:
        context = {"level": "error", "text": str(error)}
    return render(request, "runs/notifications/_test.html", context)
