"""How DTPs differ from their templates. It is worked out from the values, so undoing a change clears it."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count

from dtp.generation.dtp_templates import template_values
from dtp.generation.settings import KEYS, LABELS, Values, in_words
from dtp.generation.stamps import Stamp, read_stamp
from dtp.models import Dtp, TemplateChanges


@dataclass(frozen=True)
class Compared:
    """One setting of a DTP, beside its template's."""

    key: str
    dtp: object
    template: object
    changes: dict[str, Stamp | None]  # by the side that has moved since the two agreed: "dtp" or "template"

    @property
    def is_equal(self) -> bool:
        return self.dtp == self.template

    @property
    def label(self) -> str:
        return LABELS[self.key]

    @property
    def dtp_words(self) -> str:
        return in_words(self.key, self.dtp)

    @property
    def template_words(self) -> str:
        return in_words(self.key, self.template)


class Drift:
    """Reads the templates once, for any number of DTPs."""

    def __init__(self) -> None:
        self.templates = template_values()
        self._changes: dict[int | None, Values] = dict(TemplateChanges.objects.values_list("template", "changes"))

    def has_drifted(self, dtp: Dtp) -> bool:
        return bool(dtp.settings != self.templates[dtp.template_id])

    def compared(self, dtp: Dtp) -> list[Compared]:
        return [self._compared(dtp, key) for key in KEYS]

    def differences(self, dtp: Dtp) -> list[Compared]:
        template = self.templates[dtp.template_id]
        return [self._compared(dtp, key) for key in KEYS if dtp.settings[key] != template[key]]

    def _compared(self, dtp: Dtp, key: str) -> Compared:
        own, template = dtp.settings[key], self.templates[dtp.template_id][key]
        sides = {"dtp": (own, dtp.changes), "template": (template, self._changes.get(dtp.template_id, {}))}
        moved = {side: stamps for side, (value, stamps) in sides.items() if value != dtp.agreed[key]}
        return Compared(key, own, template, {side: read_stamp(stamps.get(key)) for side, stamps in moved.items()})


def drifted_by(field: str) -> Counter[int | None]:
    """How many DTPs have drifted, by `target` or `template`. DTPs that are alike are read as one row."""
    groups = list(Dtp.objects.order_by().values_list(field, "template_id", "settings").annotate(Count("pk")))
    templates = template_values() if groups else {}
    drifted: Counter[int | None] = Counter()
    for owner, template, settings, count in groups:
        if settings != templates.get(template, settings):
            drifted[owner] += count
    return drifted
