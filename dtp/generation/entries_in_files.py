"""Turns the `dtps` entries of a definitions file into sources and DTPs, and back."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import count

import msgspec
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from dtp.generation import changing
from dtp.generation.drift import Drift
from dtp.generation.dtp_templates import find_template, template_of
from dtp.generation.entries import DtpEntry
from dtp.generation.feeds import check_entry, label_of
from dtp.generation.settings import values_of
from dtp.models import Dtp
from dtp.objects.spec import PartitionedObject

MAX_SOURCES = 50
MAX_DTPS = 10_000


def with_ids(entries: Sequence[DtpEntry], stored: Sequence[DtpEntry]) -> list[DtpEntry]:
    """Entries that read alike get one id: that of the stored source which is the same, or else has the same name."""
    unclaimed = {each.id: each.without_dtps for each in stored}
    sources: list[DtpEntry] = []
    for entry in entries:
        if entry.without_dtps not in sources:
            sources.append(entry.without_dtps)
        if len(sources) > MAX_SOURCES:
            raise RefusedError(f"An object can have at most {MAX_SOURCES} sources.", "dtps")
    ids: dict[int, str] = {}
    for likeness in (lambda each: each, _name, lambda each: label_of(each.source)):
        for at, source in enumerate(sources):
            alike = [id_ for id_, each in unclaimed.items() if likeness(each) == likeness(source)]
            if alike and at not in ids:
                ids[at] = alike[0]
                del unclaimed[alike[0]]
    for at, source in enumerate(sources):
        ids[at] = ids.get(at) or new_id(source, [*ids.values(), *unclaimed])
    return [structs.replace(entry, id=ids[sources.index(entry.without_dtps)]) for entry in entries]


def new_id(source: DtpEntry, taken: Sequence[str]) -> str:
    """From its name, so that a query which is removed and added again still replaces its own rows."""
    ids = (sha256(f"{_name(source)} {number}".encode()).hexdigest()[:12] for number in count())
    return next(id_ for id_ in ids if id_ not in taken)


def apply_entries(target_id: int, target: PartitionedObject) -> None:
    """A DTP that is there already keeps its settings, but for those that its entry names or used to name."""
    wanted: defaultdict[tuple[str, str], list[tuple[int, DtpEntry, Definition | None]]] = defaultdict(list)
    total, partitions = 0, {each.name: each.id for each in target.planned_partitions()}
    for number, entry in enumerate(target.dtps):
        with definitions.within(f"dtps[{number}]"):
            check_entry(target, entry)
            template = find_template(entry.template)
            for partition in _partition_ids(partitions, entry):
                wanted[entry.id, partition].append((number, entry, template))
                total += 1
        check_count(total)
    present = defaultdict(list)
    for dtp in Dtp.objects.filter(target=target_id).select_related("template"):
        present[dtp.source, dtp.partition].append(dtp)
    kept = []
    for (source, partition), entries in wanted.items():
        matched = _matched(present[source, partition], [entry for _, entry, _ in entries])
        for (number, entry, template), found in zip(entries, matched, strict=True):
            dtp = found or Dtp(target_id=target_id, source=source, partition=partition)
            with definitions.within(f"dtps[{number}]"):
                _apply(dtp if found and found.template == template else changing.assign(dtp, template), entry)
            kept.append(dtp)
    Dtp.objects.filter(target=target_id).exclude(pk__in=[dtp.pk for dtp in kept if dtp.pk]).delete()
    changing.store(kept)


def yield_own_changes(target_id: int) -> None:
    """Makes the next entries decide the settings that were changed on the screen too, as if a file had named them."""
    dtps = list(Dtp.objects.filter(target=target_id))
    for dtp in dtps:
        dtp.given = [key for key, value in dtp.settings.items() if value != dtp.agreed[key]]
    changing.store(dtps)


def exported(target_id: int, target: PartitionedObject) -> PartitionedObject:
    """One entry for the DTPs of a source that are alike."""
    drift, partitions = Drift(), target.planned_partitions()
    cells = defaultdict(list)
    for dtp in Dtp.objects.filter(target=target_id).select_related("template"):
        cells[dtp.source, dtp.partition].append(dtp)

    def entries_of(source: DtpEntry) -> Iterator[DtpEntry]:
        groups: dict[tuple[bytes, int], tuple[DtpEntry, list[str]]] = {}
        for partition in partitions:
            twins = Counter[bytes]()
            for dtp in cells[source.id, partition.id]:
                entry = _entry(source, dtp, drift)
                twins[said := msgspec.json.encode(entry)] += 1
                groups.setdefault((said, twins[said]), (entry, []))[1].append(partition.name)
        for entry, names in groups.values() or [(source.without_dtps, [])]:
            yield structs.replace(entry, partitions=None if len(names) == len(partitions) else tuple(names))

    return structs.replace(target, dtps=tuple(entry for source in target.dtps for entry in entries_of(source)))


def check_count(dtps: int) -> None:
    if dtps > MAX_DTPS:
        raise RefusedError(f"An object can have at most {MAX_DTPS:,} DTPs.")


def _entry(source: DtpEntry, dtp: Dtp, drift: Drift) -> DtpEntry:
    return structs.replace(
        source.without_dtps,
        template=dtp.template_name,
        settings={each.key: each.dtp for each in drift.differences(dtp)},
        filters=dtp.present.filters,
        generated=dtp.generated is not None,
    )


def _matched(present: list[Dtp], entries: list[DtpEntry]) -> list[Dtp | None]:
    """The DTP that each entry means: one of its template and filters, or else of its template, or else any."""
    found: list[Dtp | None] = [None] * len(entries)
    for keys in (2, 1, 0):
        for at, entry in enumerate(entries):
            for dtp in present if found[at] is None else ():
                if (dtp.template_name, dtp.present.filters)[:keys] == (entry.template, entry.filters)[:keys]:
                    found[at] = dtp
                    present.remove(dtp)
                    break
    return found


def _apply(dtp: Dtp, entry: DtpEntry) -> None:
    template = values_of(template_of(dtp.template))
    with definitions.within("settings"):
        changing.change_settings(dtp, {key: template[key] for key in dtp.given} | entry.settings)
    dtp.given = list(entry.settings)
    changing.change_filters(dtp, entry.filters)
    if entry.generated:
        changing.generate(dtp)
    else:
        dtp.generated = dtp.generation = None


def _partition_ids(ids: dict[str, str], entry: DtpEntry) -> list[str]:
    if unknown := [name for name in entry.partitions or () if name not in ids]:
        raise RefusedError(f'The object has no partition "{unknown[0]}".', "partitions")
    return [id_ for name, id_ in ids.items() if entry.partitions is None or name in entry.partitions]


def _name(source: DtpEntry) -> tuple[str | None, str]:
    return source.name, label_of(source.source)
