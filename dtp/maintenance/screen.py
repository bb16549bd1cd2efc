"""The maintenance screen: DTP generation, templates and detail."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.vary import vary_on_headers
from django_htmx.middleware import HtmxDetails

from console import definitions
from console.access.rights import rights_of
from console.models import Definition
from console.requests import as_id
from console.tables import page_of
from console.views import definition_or_404
from dtp.generation.drift import Drift
from dtp.generation.dtp_templates import TEMPLATE, Template, template_of
from dtp.generation.feeds import Feed, feeds_of
from dtp.generation.listing import Listed, listed_dtps
from dtp.generation.stamps import read_stamp
from dtp.maintenance.editing import Row
from dtp.maintenance.template_views import template_facts
from dtp.models import Dtp, Generation
from dtp.objects.header import header
from dtp.objects.spec import OBJECT, PartitionedObject
from engine.partitioned.plan import Partition

LINES_A_PAGE = 300
_SHOWN = {"": "All lines", "drifted": "Drifted (≠)", "pending": "To generate", "empty": "Without a DTP"}


@dataclass(frozen=True)
class Line:
    feed: Feed
    partition: Partition
    listed: Listed | None = None
    has_drifted: bool = False

    @property
    def row(self) -> Row:
        return Row(self.feed.entry.id, self.listed.dtp.pk if self.listed else None, self.partition.id)

    @property
    def is_pending(self) -> bool:
        return bool(self.listed and self.listed.dtp.status != Generation.GREEN)

    @property
    def has_generated_filter(self) -> bool:
        return bool(self.listed and self.listed.has_generated_filter(self.listed.dtp.present.settings))


@dataclass(frozen=True)
class Shelved:
    id: int  # 0 for Standard
    template: Template
    dtps: int


class LineFilters(forms.Form):
    def __init__(self, data: Any, target: PartitionedObject) -> None:
        super().__init__(data, auto_id="lines_%s")
        choices = {
            "source": {"": "All sources"} | {id_: feed.label for id_, feed in feeds_of(target).items()},
            "partition": {"": "All partitions"} | {each.id: each.name for each in target.planned_partitions()},
            "show": _SHOWN,
        }
        self.fields = {
            name: forms.ChoiceField(choices=list(it.items()), required=False) for name, it in choices.items()
        }
        self.is_valid()

    def passes(self, line: Line) -> bool:
        """A choice that no longer exists filters nothing."""
        source, partition, show = (self.cleaned_data.get(name) for name in ("source", "partition", "show"))
        states = {"drifted": line.has_drifted, "pending": line.is_pending, "empty": not line.listed}
        is_wanted = source in (None, "", line.feed.entry.id) and partition in (None, "", line.partition.id)
        return is_wanted and states.get(show or "", True)


@vary_on_headers("HX-Target")
def screen(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(OBJECT, pk)
    target = definitions.read(OBJECT, definition)
    listed, drift = listed_dtps(pk, target), Drift()
    context = {"definition": definition, "target": target} | _detail(request, listed, drift)
    if (part := HtmxDetails(request).target) == "detail":
        return render(request, "dtp/maintenance/_detail.html", context)
    lines, filters = list(_lines(target, listed, drift)), LineFilters(request.GET, target)
    context |= header(definition, "dtps") if part != "screen" else {}
    context |= {
        "filters": filters,
        "page": page_of(request, [*filter(filters.passes, lines)], LINES_A_PAGE),
        "dtp_count": len(listed),
        "pending_count": sum(line.is_pending for line in lines),
        "drifted_count": sum(line.has_drifted for line in lines),
        "is_runnable": any(each.dtp.generated for each in listed),
        "folders": _folders(),
        "is_fragment": part == "screen",
    }
    return render(request, f"dtp/maintenance/{'_screen' if part == 'screen' else 'screen'}.html", context)


def _lines(target: PartitionedObject, listed: list[Listed], drift: Drift) -> Iterator[Line]:
    cells = defaultdict(list)
    for each in listed:
        cells[each.dtp.source, each.dtp.partition].append(each)
    partitions, feeds = target.planned_partitions(), feeds_of(target) | {it.dtp.source: it.feed for it in listed}
    for source, feed in feeds.items():
        for partition in partitions:
            found = [Line(feed, partition, each, drift.has_drifted(each.dtp)) for each in cells[source, partition.id]]
            yield from found or [Line(feed, partition)]


def _folders() -> list[tuple[str, list[Shelved]]]:
    """Those in no folder come first, and Standard first of all."""
    users = Counter(dict(Dtp.objects.order_by().values_list("template").annotate(Count("pk"))))
    folders = defaultdict(list)
    for each in (None, *Definition.objects.filter(kind=TEMPLATE.name)):
        template = template_of(each)
        folders[template.folder].append(Shelved(each.pk if each else 0, template, users[each and each.pk]))
    return sorted(folders.items(), key=lambda folder: folder[0].casefold())


def _detail(request: HttpRequest, listed: list[Listed], drift: Drift) -> dict[str, Any]:
    dtp_id, template_id = as_id(request.GET.get("dtp")), as_id(request.GET.get("template"))
    if shown := next((each for each in listed if each.dtp.pk == dtp_id), None):
        return {
            "shown": shown,
            "compared": drift.compared(shown.dtp),
            "has_drifted": drift.has_drifted(shown.dtp),
            "generation": read_stamp(shown.dtp.generation),
            "obstacle": shown.obstacle(shown.dtp.present.settings),
        }
    if not rights_of(request).may_edit:  # a template's facts name every object that uses it
        return {}
    stored = Definition.objects.filter(kind=TEMPLATE.name, pk=template_id or 0).first()
    return template_facts(stored) if stored or template_id == 0 else {}
