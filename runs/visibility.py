from django.db.models import QuerySet

from console.access.rights import Rights
from runs.models import Run


def visible_runs(rights: Rights) -> QuerySet[Run]:
    """A run whose definition is gone belongs to no grant, so only administrators see it."""
    return Run.objects.all() if rights.may_edit else Run.objects.filter(definition__in=rights.definitions)
