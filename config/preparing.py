"""Readies the console's database for this version, and checks that this process belongs with it.

Import it after Django is set up.
"""

import logging
import pkgutil
import time
from contextlib import suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, ProgrammingError, connection, transaction

from config.backups.aftermath import see_to_restore
from config.moved_warehouse import follow_warehouse
from connections.secrets import unseal
from connections.spec import ensure_warehouse
from console.errors import RefusedError
from console.first_run import setup_path
from console.models import Definition
from runs.deployment import Deployment, mark_inbox
from runs.health import SILENT_AFTER
from runs.membership import WrongKeyError, check_inbox, check_key, key_proof

logger = logging.getLogger(__name__)


def prepare(adopt_key: bool = False, adopt_inbox: bool = False, earlier_port: int | None = None) -> str | None:
    """Returns the path at which to create the first user, while there is none."""
    try:
        _rows("select pg_advisory_lock(hashtext('splitdeck start'))")  # until the connection is closed
        is_behind = _is_behind()
        if not adopt_key:
            _check_key()
        if is_behind:
            _refuse_running_processes()
            call_command("migrate", verbosity=0, skip_checks=True)
            logger.info("The console's database has been migrated.")
        with transaction.atomic():
            follow_warehouse(see_to_restore() or earlier_port)
        _join(adopt_inbox)
        ensure_warehouse()
        return setup_path()
    except DatabaseError as error:
        raise RefusedError(f"The console's database could not be prepared: {error}") from error
    finally:
        connection.close()


def check_membership() -> None:
    """For a command, which changes neither the tables nor what the processes have agreed on."""
    if settings.IS_SHARED and _is_behind():
        raise RefusedError("The console's database is not ready for this version. Run `splitdeck migrate`.")
    try:
        deployment = Deployment.present()
    except ProgrammingError:
        raise RefusedError("An earlier version of Splitdeck is running in this home. Restart it.") from None
    deployment.check_process()


def _is_behind() -> bool:
    """Goes by the files' names, since importing every migration would slow each command."""
    known = {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }
    applied = set(_rows("select app, name from django_migrations"))
    if unknown := applied - known:
        raise RefusedError(
            f"The console's database is from a newer version of Splitdeck, with the migration {'.'.join(min(unknown))}."
            " Nothing has been changed. Install that version, or restore a backup from before the upgrade."
        )
    return applied != known


def _check_key() -> None:
    if proofs := _rows("select key_proof from runs_deployment where key_proof <> ''"):
        check_key(proofs[0][0], settings.SECRET_KEY)
        return
    # Until a key is recorded, the stored passwords tell which it is.
    query = f"select body ->> 'sealed_password' from {Definition._meta.db_table} where body ? 'sealed_password'"
    sealed = [text for (text,) in _rows(query) if text]
    for text in sealed:
        with suppress(RefusedError):
            unseal(text)
            return
    if sealed:
        raise WrongKeyError


def _refuse_running_processes() -> None:
    if not settings.IS_SHARED:
        return
    query = f"select host || ':' || pid from runs_process where seen_at > now() - interval '{SILENT_AFTER.seconds}s'"
    deadline = time.monotonic() + SILENT_AFTER.seconds + 1  # one that was killed seems alive for that long
    while alive := [name for (name,) in _rows(query)]:
        if time.monotonic() > deadline:
            raise RefusedError(
                "The console's database must be migrated, but processes of the earlier version still use it: "
                f"{', '.join(alive)}. Stop them first."
            )
        time.sleep(0.25)


def _join(adopt_inbox: bool) -> None:
    deployment = Deployment.present()
    if adopt_inbox or not deployment.inbox_mark:
        try:
            mark_inbox(adopt=True)
        except OSError as error:  # a full disk must not keep the console from starting
            logger.warning("The inbox cannot be written to: %s", error)
    else:
        check_inbox(deployment.inbox_mark, settings.INBOX)
    if deployment.key_proof != (proof := key_proof(settings.SECRET_KEY)):
        if deployment.key_proof:
            logger.warning("The secret key has changed, so the stored passwords must be entered again.")
        Deployment.change(key_proof=proof)


def _rows(query: str) -> list[tuple[str, ...]]:
    """A table that is yet to be created has none."""
    try:
        with connection.cursor() as cursor:
            cursor.execute(query)
            return list(cursor.fetchall())
    except ProgrammingError as error:
        if getattr(error.__cause__, "sqlstate", "") != "42P01":
            raise
        return []
