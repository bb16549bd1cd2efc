"""An object's generated DTPs, as a run needs them."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import structs

from console import definitions
from console.errors import RefusedError
from dtp.generation.checks import own_filter
from dtp.generation.choice import Choice
from dtp.generation.entries import DtpEntry
from dtp.generation.feeds import Feed
from dtp.generation.listing import Listed, listed_dtps
from dtp.generation.settings import Settings
from dtp.models import Generation
from dtp.objects.spec import OBJECT
from engine.plan import LoadPlan
from engine.requests.plan import ReadFrom
from engine.slices import EVERYTHING, Slice
from engine.tally import abridged
from integrations.plans import planned
from integrations.pov.calendar import Calendar
from integrations.pov.defaults import POV_VARIABLE, Circumstances
from integrations.pov.source_periods import gives_periods
from integrations.pov.variables import STARTPERIOD, uses_period
from runs.runnables import ONLY

_NAMED = 5


@dataclass(frozen=True)
class GeneratedDtp:
    id: str
    name: str
    partition: str
    criteria: Slice  # in the object's columns
    source_id: str
    source_name: str
    source_object: str | None
    entry: DtpEntry
    settings: Settings  # with `read_from` and `filter` settled
    own_filter: Slice  # the source's filters and the user-defined ones, in the source's columns
    generated_filter: Slice  # the criteria in the source's columns; everything if it is user-defined
    plan: LoadPlan
    reading: str  # the same for DTPs that have the same plan


@dataclass(frozen=True)
class Planned:
    dtps: list[GeneratedDtp]
    notes: tuple[str, ...]
    only: str  # what the run is limited to, in words


def generated_dtps(name: str, variables: Mapping[str, str]) -> Planned:
    """By source, and then by partition."""
    definition = definitions.find(OBJECT, name)
    listed = every = listed_dtps(definition.pk, definitions.read(OBJECT, definition))
    if chosen := variables.get(ONLY):
        choice = Choice.read(chosen)
        listed = [each for each in every if each.dtp.pk in choice]
    plans: dict[str, LoadPlan] = {}
    dtps = [_generated(each, str(definition.key), variables, plans) for each in listed if each.dtp.generated]
    if not dtps:
        raise RefusedError(
            f"{'None of the chosen DTPs is generated' if chosen else f'{name} has no generated DTP'}. "
            "On its DTPs tab, drag a template onto partitions and choose Generate."
        )
    notes = [
        f"{sentence}: {abridged(names, _NAMED)}."
        for status, sentence in (
            (Generation.NOT_GENERATED, "Left out, because they are not generated"),
            (Generation.CHANGED, "Changed since generation, and run as they were generated"),
        )
        if (names := [each.name for each in listed if each.dtp.status == status])
    ]
    only = f"DTP {dtps[0].name}" if len(dtps) == 1 else f"{len(dtps):,} chosen DTPs"
    return Planned(dtps, tuple(notes), only if len(listed) < len(every) else "")


def _generated(listed: Listed, identity: str, variables: Mapping[str, str], plans: dict[str, LoadPlan]) -> GeneratedDtp:
    feed, dtp, criteria = listed.feed, listed.dtp, listed.partition.slice
    version = dtp.running
    assert version
    settings = version.settings
    reading = f"{dtp.source} {settings.key_date} {settings.currency_conversion}"
    if reading not in plans:
        plans[reading] = _plan(feed, settings, identity, variables)
    generated, own = listed.generated_filter(settings), own_filter(feed, version.filters)
    return GeneratedDtp(
        id=str(dtp.key),
        name=listed.name,
        partition=listed.partition.name,
        criteria=criteria,
        source_id=feed.identity,
        source_name=feed.label,
        source_object=feed.entry.source.object,
        entry=feed.entry,
        settings=structs.replace(
            settings, read_from=_read_from(feed, settings), filter="automatic" if generated else "user_defined"
        ),
        own_filter=own,
        generated_filter=generated or EVERYTHING,
        plan=plans[reading],
        reading=reading,
    )


def _read_from(feed: Feed, settings: Settings) -> ReadFrom | None:
    if settings.read_from or not feed.source_object:
        return settings.read_from
    if feed.source_object.kind == "cube":
        return "cube_tables"
    return "change_log" if settings.extraction == "delta" else "active_with_archive"


def _plan(feed: Feed, settings: Settings, identity: str, variables: Mapping[str, str]) -> LoadPlan:
    """Where the source gives no period, its rows are of the one that holds the key date."""
    integration = feed.integration if settings.currency_conversion else structs.replace(feed.integration, currency=None)
    key_date = settings.key_date or Circumstances.of(variables).today
    given = {name: value for name, value in variables.items() if name == POV_VARIABLE}
    has_periods = gives_periods(integration.source)
    if uses_period(structs.replace(integration, location=None)) and not has_periods:
        try:
            given[STARTPERIOD] = Calendar.read().find("current", key_date).name
        except RefusedError:
            raise RefusedError(
                f'The rows of "{feed.label}" need a period, and none holds the key date, {key_date}. '
                "Generate that year under Periods."
            ) from None
    plan = planned(integration, identity, given)
    return structs.replace(plan, key_date=key_date, dates_rules_by_period=has_periods and not settings.key_date)
