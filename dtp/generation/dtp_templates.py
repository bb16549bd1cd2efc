"""A DTP template: settings with a name. Standard is built in, and is stored nowhere."""

from typing import Annotated

from msgspec import Meta, structs

from console import definitions
from console.errors import RefusedError
from console.kinds import Attachment, Kind, Name, register
from console.models import Definition
from dtp.generation.entries import STANDARD
from dtp.generation.settings import KEYS, Settings, Values, check_settings, values_of
from dtp.generation.stamps import stamped
from dtp.models import Dtp, TemplateChanges


class Template(Settings, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    folder: Annotated[str, Meta(max_length=200)] = ""


STANDARD_TEMPLATE = Template(name=STANDARD, description="A full load that stops at the first bad record.")


def template_of(definition: Definition | None) -> Template:
    return definitions.read(TEMPLATE, definition) if definition else STANDARD_TEMPLATE


def find_template(name: str) -> Definition | None:
    return None if name == STANDARD else definitions.find(TEMPLATE, name)


def template_values() -> dict[int | None, Values]:
    """Of every template, by its id."""
    templates = (None, *Definition.objects.filter(kind=TEMPLATE.name))
    return {each.pk if each else None: values_of(template_of(each)) for each in templates}


def agree(dtp: Dtp, template: Values) -> None:
    dtp.agreed = dtp.agreed | {key: template[key] for key in KEYS if dtp.settings[key] == template[key]}


def _prepared(template: Template, _: Template | None) -> Template:
    if template.name.casefold() == STANDARD.casefold():
        raise RefusedError(f"The {STANDARD} template cannot be changed. Give yours another name.", "name")
    if not template.folder.isprintable():
        raise RefusedError("A folder's name cannot hold line breaks.", "folder")
    check_settings(template)
    return structs.replace(template, folder=template.folder.strip())


def _note_changes(template_id: int, before: Template | None, template: Template, _: bool) -> Template:
    if before and (changed := [key for key in KEYS if getattr(before, key) != getattr(template, key)]):
        noted = TemplateChanges.objects.get_or_create(template_id=template_id)[0]
        noted.changes |= dict.fromkeys(changed, stamped())
        noted.save()
        users, values = list(Dtp.objects.filter(template=template_id)), values_of(template)
        for dtp in users:
            agree(dtp, values)
        Dtp.objects.bulk_update(users, ["agreed"], batch_size=500)
    return template


TEMPLATE = register(
    Kind("DTP template", "dtp_templates", Template, prepare=_prepared, attachments=[Attachment(_note_changes)])
)
