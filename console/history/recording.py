"""Records who changes a definition, and when. What it then held is sealed a moment later."""

from django.db import connection, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from console.authors import author
from console.history.differences import differences, summary
from console.history.models import Version
from console.models import Definition

SECRETS = "its secret"
_TOUCH = """
    update console_definition set updated_at = %s where id = %s
    returning key, kind, name, pg_current_xact_id()::text::bigint
"""


def touch(definition_id: int, event: Version.Event = Version.Event.CHANGED) -> bool:
    """Call in a transaction, before any part of a definition is changed. False if it has been deleted.

    Other writers then wait for this transaction, and readers can tell that what they remember is out of date.
    """
    with connection.cursor() as cursor:
        cursor.execute(_TOUCH, [timezone.now(), definition_id])
        if not (found := cursor.fetchone()):
            return False
    key, kind, name, this_transaction = found
    version = Version.objects.filter(key=key, open_in__isnull=False).first()
    if version and version.open_in == this_transaction and event != Version.Event.DELETED:
        return True
    if version:
        _seal(version, Definition.objects.get(pk=definition_id))
    open_in = None if event == Version.Event.DELETED else this_transaction
    Version.objects.create(key=key, kind=kind, name=name, event=event, author=author(), open_in=open_in)
    return True


def has_open_versions() -> bool:
    return Version.objects.filter(open_in__isnull=False).exists()


def seal_open_versions(most: int | None = None, **which: object) -> None:
    """The newest first. Passes over a definition that is being changed, since that change seals it."""
    open_versions = Version.objects.filter(open_in__isnull=False, **which)
    for key in list(open_versions.values_list("key", flat=True)[:most]):
        with transaction.atomic():
            definition = Definition.objects.select_for_update(no_key=True, skip_locked=True).filter(key=key).first()
            if definition and (version := open_versions.filter(key=key).first()):
                _seal(version, definition)


def _seal(version: Version, definition: Definition) -> None:
    """A save that changed nothing leaves no version."""
    content, previous = definition.exported(), version.previous
    sealed = [value for key, value in sorted(definition.body.items()) if key.startswith("sealed_")]
    version.secrets = salted_hmac("secrets", repr(sealed), algorithm="sha256").hexdigest() if sealed else ""
    if version.event == Version.Event.CHANGED and previous:
        changed = [
            summary(list(differences(previous.content, content))),
            SECRETS * (previous.secrets != version.secrets),
        ]
        version.summary = ", ".join(filter(None, changed))
    if not content or (version.event == Version.Event.CHANGED and previous and not version.summary):
        version.delete()
        return
    version.name, version.content, version.open_in = definition.name, content, None
    version.uses = [[kind, name, str(key)] for kind, name, key in definition.uses.values_list("kind", "name", "key")]
    version.save()
