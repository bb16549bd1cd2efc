"""Which of an integration's kept rows the workbench is looking at: a load's, a point of view's, or a target cell's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404, QueryDict
from msgspec import convert, structs
from psycopg import sql

from connections.spec import database
from console import definitions
from console.access.rights import Rights
from console.errors import RefusedError
from console.models import Definition
from console.requests import as_id
from console.statuses import Status
from console.views import definition_or_404
from engine.kept import versions
from engine.kept.browsing import KeptSelection
from engine.kept.imports import described, expired, has_kept_rows
from engine.kept.stretches import state_of_published
from engine.kept.versions import Part, Version
from engine.outcome import FileCounts, Outcome
from engine.plan import LoadPlan
from engine.postgres.fence import own_schema
from engine.postgres.session import Session, compose, connect
from integrations.granted_rows import granted_loads
from integrations.pov.calendar import Calendar
from integrations.spec import INTEGRATION, Integration
from runs.models import Load
from runs.outcomes import KEEP_REJECTS_DAYS
from runs.pages.plans import readable_plan


@dataclass
class Scope:
    address: dict[str, list[str]] = field(default_factory=dict)  # the parameters that lead back to it
    kept: KeptSelection | None = None
    load: Load | None = None  # for a point of view, the last one that it saw
    version: Version | None = None
    notes: list[str] = field(default_factory=list)  # why rows are missing

    @cached_property
    def plan(self) -> LoadPlan | None:
        return readable_plan(self.load) if self.load else None


@dataclass
class Bench:
    """An integration, with its target database open."""

    definition: Definition
    integration: Integration
    session: Session
    rights: Rights

    @cached_property
    def schema(self) -> str:
        return own_schema(self.session)

    @cached_property
    def state(self) -> str:
        return state_of_published(self.session, self.schema)

    @cached_property
    def versions(self) -> list[Version]:
        """Under the names that their categories and periods have now."""
        if not (self.rights.sees(self.definition) and has_kept_rows(self.session, self.schema)):
            return []
        found = self._granted(
            versions.latest(self.session, self.schema, self.definition.name, str(self.definition.key))
        )
        named = Definition.objects.filter(kind__in=("category", "period")).values_list("key", "name")
        names = {str(key): name for key, name in named}
        return [
            structs.replace(
                it, category=names.get(it.category_key, it.category), period=names.get(it.period_key, it.period)
            )
            for it in found
        ]

    @property
    def parts(self) -> list[Part]:
        return [part for version in self.versions for part in version.parts]

    @cached_property
    def categories(self) -> list[str]:
        return sorted({version.category for version in self.versions})

    @cached_property
    def periods(self) -> list[str]:
        places = {entry.name: place for place, entry in enumerate(Calendar.read().entries)}
        return sorted({version.period for version in self.versions}, key=lambda name: (places.get(name, -1), name))

    def scope(self, query: QueryDict, load: Load | None) -> Scope:
        if load:
            return self._of_load(load)
        if not self.versions:
            return Scope()
        last = self.versions[0]
        return self._of_pov(query.get("category") or last.category, query.get("period") or last.period)

    def holding(self, parts: Sequence[Part], amounts: Sequence[str]) -> KeptSelection:
        imports = described(self.session, self.schema, {part.load for part in parts})
        return KeptSelection(
            self.session, self.schema, imports, versions.among(parts), versions.was_sent(parts), amounts, self.state
        )

    def expired(self, loads: Sequence[UUID]) -> set[UUID]:
        return expired(self.session, self.schema, loads)

    def _granted(self, found: list[Version]) -> list[Version]:
        if self.rights.has_everything:
            return found
        loads = Load.objects.filter(key__in={part.load for version in found for part in version.parts})
        others = {*loads.values_list("key", flat=True)}
        others -= {*loads.filter(granted_loads(self.rights)).values_list("key", flat=True)}
        return [version for version in found if not any(part.load in others for part in version.parts)]

    def _of_pov(self, category: str, period: str) -> Scope:
        scope = Scope({"category": [category], "period": [period]})
        scope.version = next((it for it in self.versions if (it.category, it.period) == (category, period)), None)
        if not (version := scope.version):
            scope.notes.append(f"Nothing has been imported for {category}, {period}.")
            return scope
        scope.load = loads_of(self.definition).filter(key=version.load).first()
        scope.kept = self.holding(version.parts, self.integration.target.amounts)
        if self.expired([part.load for part in version.parts]):
            scope.notes.append("Rows of this period have passed their retention, and have been deleted.")
        return scope

    def _of_load(self, load: Load) -> Scope:
        scope = Scope({"load": [str(load.pk)]}, load=load)
        plan = readable_plan(load)
        if load.step.is_active:
            scope.notes.append("The load has not ended yet. Its rows show here once it has.")
            return scope
        if load.undone_at:
            scope.notes.append("The load has been undone, and its rows have gone with it.")
            return scope
        if plan.standard and plan.standard.import_mode == "no_import":
            scope.notes.append("No Import reads no rows of its own. Choose a category and period to see those it sent.")
            return scope
        imports = described(self.session, self.schema, [load.key]) if has_kept_rows(self.session, self.schema) else {}
        own = [part for part in self.parts if part.load == load.key]
        is_sent = versions.was_sent(own)
        if load.published_at and plan.mode != "no_export":
            is_sent = compose("(k.was_sent or k.status = 'valid')")
        if imports:
            which = compose("k.load = {}", sql.Literal(load.key))
            state = self.state if load.published_at else ""
            scope.kept = KeptSelection(self.session, self.schema, imports, which, is_sent, plan.target.amounts, state)
        if self.expired([*imports]):
            scope.notes.append("The load's rows have passed their retention, and have been deleted.")
        elif not plan.standard:
            scope.notes.append(f"Quick mode keeps only a load's invalid rows, for {KEEP_REJECTS_DAYS} days.")
        elif not load.published_at:
            is_split = plan.split and load.children.exclude(status=Status.FAILED).exists()
            partly = " Rows of children that did not fail may be missing here." if is_split else ""
            scope.notes.append(f"The load published nothing, so its point of view does not hold these rows.{partly}")
        elif has_rejected_files(load):
            scope.notes.append("The invalid rows of rejected files show only here. No period holds them.")
        elif (files := _files_of(load)) and not files.loaded:
            scope.notes.append(
                "The load found no new file. Choose a category and period to see the rows of earlier ones."
            )
        elif not own and self.rights.sees(self.definition):
            scope.notes.append("A later load has replaced these rows. Choose a category and period to see its own.")
        return scope


def has_rejected_files(load: Load) -> bool:
    return bool((files := _files_of(load)) and files.rejected)


def _files_of(load: Load) -> FileCounts | None:
    return convert(load.outcome, Outcome).files if load.outcome else None


def loads_of(definition: Definition) -> QuerySet[Load]:
    """The latest first."""
    loads = Load.objects.filter(action="", sealed_plan__identity=str(definition.key), step__started_at__isnull=False)
    return loads.select_related("step__run").order_by("-pk")


def chosen_load(loads: QuerySet[Load], query: QueryDict) -> Load | None:
    """Unless something is chosen, the latest load if it needs attention."""
    if chosen := query.get("load", ""):
        if (pk := as_id(chosen)) and (load := loads.filter(pk=pk).first()):
            return load
        raise RefusedError("This integration has no such load.")
    if query.keys() & {"category", "period", "cell"} or not (load := loads.first()) or load.undone_at:
        return None
    return load if load.step.status == Status.FAILED or load.children.filter(rejected__gt=0).exists() else None


def integration_or_404(pk: int) -> tuple[Definition, Integration]:
    definition = definition_or_404(INTEGRATION, pk)
    integration = definitions.read(INTEGRATION, definition)
    if not integration.target.is_table:
        raise Http404
    return definition, integration


@contextmanager
def opened(definition: Definition, integration: Integration, load: Load | None, rights: Rights) -> Iterator[Bench]:
    target = database(integration.target.connection or "")
    if load and readable_plan(load).target.database.place != target.place:
        target = load.plan.target.database
    with connect(target) as session:
        # One snapshot, so that a load that publishes meanwhile cannot make the rows and their totals disagree.
        session.execute(
            """begin isolation level repeatable read read only;
               set local lock_timeout = '10s'; set local work_mem = '64MB'"""
        )
        yield Bench(definition, integration, session, rights)
