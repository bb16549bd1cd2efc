"""A webhook: an address that is told when runs end."""

from msgspec import structs

from connections.secrets import seal
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, register
from console.references import Rename
from console.statuses import ACTIVE, Status
from runs.naming import RunnableName
from runs.notifications.addresses import web_address
from runs.notifications.secrets import given_secret
from runs.runnables import runnable

OUTCOMES = [status for status in Status if status not in (*ACTIVE, Status.STAGED, Status.SKIPPED)]


class Webhook(Spec, frozen=True, kw_only=True):
    name: Name
    url: str = ""  # never stored, like the secret
    secret: str = ""
    sealed_url: str = ""  # empty where it was made from an export
    sealed_secret: str = ""
    runs: tuple[RunnableName, ...] = ()  # none means all
    outcomes: tuple[str, ...] = ()


def prepared(webhook: Webhook, previous: Webhook | None) -> Webhook:
    for watched in webhook.runs:
        runnable(watched.kind)
    if unknown := set(webhook.outcomes) - set(OUTCOMES):
        raise RefusedError(f'"{min(unknown)}" is not an outcome. Use {", ".join(OUTCOMES)}.', "outcomes")
    url, secret = given_secret(webhook.url, "url"), given_secret(webhook.secret, "secret")
    kept = previous or Webhook(name=webhook.name)
    return structs.replace(
        webhook,
        url="",
        secret="",
        sealed_url=seal(web_address(url, "url")) if url else kept.sealed_url,
        sealed_secret=seal(secret) if secret else kept.sealed_secret,
    )


def _relinked(webhook: Webhook, rename: Rename) -> Webhook:
    return structs.replace(webhook, runs=tuple(each.relinked(rename) for each in webhook.runs))


def _exported(webhook: Webhook) -> Webhook:
    return structs.replace(webhook, sealed_url="", sealed_secret="")


WEBHOOK = register(
    Kind("webhook", "webhooks", Webhook, prepare=prepared, exported=_exported, relinked=_relinked, is_local=True)
)
