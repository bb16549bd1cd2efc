"""What can be done to DTPs. None of it is stored or checked here."""

from collections.abc import Sequence

import msgspec

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind
from console.models import Definition
from dtp.generation.dtp_templates import agree, template_of
from dtp.generation.settings import KEYS, Settings, Values, check_settings, values_of
from dtp.generation.stamps import stamped
from dtp.models import Dtp
from integrations.filters import Filter, predicate

_SETTINGS = Kind("settings", "", Settings)


def assign(dtp: Dtp, template: Definition | None) -> Dtp:
    """Gives it the template's settings as they are now."""
    dtp.template, dtp.changes, dtp.given = template, {}, []
    dtp.settings = dtp.agreed = values_of(template_of(template))
    return dtp


def change_settings(dtp: Dtp, changes: Values) -> None:
    settings = definitions.parse(_SETTINGS, dtp.settings | changes)
    check_settings(settings)
    values = values_of(settings)
    dtp.changes = dtp.changes | dict.fromkeys((key for key in KEYS if values[key] != dtp.settings[key]), stamped())
    dtp.settings = values
    agree(dtp, values_of(template_of(dtp.template)))


def change_filters(dtp: Dtp, filters: Sequence[Filter]) -> None:
    try:
        predicate(filters)
    except RefusedError as refusal:
        raise RefusedError(str(refusal), refusal.field.removeprefix("source.")) from None
    for number, each in enumerate(filters):
        if each.member_expressions:
            raise RefusedError("Members are picked in the source's filters, not in a DTP's.", f"filters[{number}]")
    dtp.filters = msgspec.json.decode(msgspec.json.encode(filters))


def generate(dtp: Dtp) -> None:
    if dtp.generated != dtp.to_generate:
        dtp.generated, dtp.generation = dtp.to_generate, stamped()


def reset(dtp: Dtp) -> None:
    """To its template. One that has been generated is generated again, so that its next run sees the change."""
    assign(dtp, dtp.template)
    if dtp.generated:
        generate(dtp)


def store(dtps: Sequence[Dtp]) -> None:
    changeable = [field.name for field in Dtp._meta.fields if field.name not in ("id", "key", "target")]
    Dtp.objects.bulk_create(dtps, 500, update_conflicts=True, update_fields=changeable, unique_fields=["key"])
