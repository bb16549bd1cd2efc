"""Puts an earlier version of a definition back, as a change of its own."""

from typing import Any

from console import definitions
from console.errors import RefusedError
from console.history.models import Version
from console.kinds import KINDS
from console.models import Definition


def restore(version: Version) -> Definition:
    """A deleted definition gets its key back, so that what targets know of it still holds."""
    if not (content := version.content):
        raise RefusedError("This change deleted the definition. Restore the version before it.")
    kind = KINDS[version.kind]
    with definitions.editing():
        present = Definition.objects.filter(key=version.key).first()
        if kind.bulk and present and (held := (present.exported() or {}).get(kind.bulk.field)):
            content.setdefault(kind.bulk.field, type(held)())  # leaving it out could mean "keep the present ones"
        if present:
            for attachment in kind.attachments:
                attachment.before_restoring(present.pk)
        spec = _with_present_names(version, definitions.parse(kind, content))
        return definitions.save_whole(kind, spec, present or Definition(kind=kind.name, key=version.key))


def _with_present_names(version: Version, spec: Any) -> Any:
    used = Definition.objects.filter(key__in=[key for _, _, key in version.uses])
    now = {str(key): name for key, name in used.values_list("key", "name")}
    names = {(kind, name): now.get(key, name) for kind, name, key in version.uses}
    return definitions.renamed(KINDS[version.kind], spec, lambda kind, name: names.get((kind, name), name))
