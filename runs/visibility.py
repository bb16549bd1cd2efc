from django.db.models import QuerySet

from console.access.rights import Rights
from runs.models import ChildListing, Run


def visible_runs(rights: Rights) -> QuerySet[Run]:
    """A run whose definition is gone belongs to no grant, so only administrators see it."""
    return Run.objects.all() if rights.may_edit else Run.objects.filter(definition__in=rights.definitions)


def sees_children(rights: Rights, listing: ChildListing) -> bool:
    """Child integrations carry the file and the point of view of the run that made them, so it must be granted too."""
    return rights.may_edit or {listing.base_id, listing.load.step.run.definition_id} <= rights.seen.keys()
