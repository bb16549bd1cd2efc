"""What dtp/objects/page.html needs, above whichever tab is open."""

from typing import Any

from django.urls import reverse

from console import definitions
from console.models import Definition
from dtp.objects.spec import OBJECT

_TABS = {
    "dtps": ("DTPs", "dtps:screen"),
    "partitions": ("Partitions", "partitioned_objects:partitions"),
    "requests": ("Requests", "requests:list"),
    "stack": ("Error stack", "requests:stack"),
    "data": ("Data", "partitioned_objects:data"),
    "archive": ("Archive", "partitioned_objects:archive"),
}


def header(definition: Definition, open_tab: str) -> dict[str, Any]:
    tabs = [(title, reverse(url, args=[definition.pk]), key == open_tab) for key, (title, url) in _TABS.items()]
    return {"definition": definition, "object": definitions.read(OBJECT, definition), "object_tabs": tabs}


def links_to(name: str, *tabs: str) -> list[tuple[str, str]]:
    """There are none once the object has been renamed or deleted."""
    pk = Definition.objects.filter(kind=OBJECT.name, name=name).values_list("pk", flat=True).first()
    return [(_TABS[tab][0], reverse(_TABS[tab][1], args=[pk])) for tab in tabs if pk]
