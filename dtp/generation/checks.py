"""What an object's sources and DTPs must satisfy, given the other definitions."""

from collections import defaultdict
from itertools import combinations

from console import definitions
from console.errors import RefusedError
from dtp.generation.feeds import Feed, check_entry, feeds_of
from dtp.generation.settings import Settings, in_words
from dtp.models import Dtp
from dtp.objects.spec import OBJECT, PartitionedObject
from engine.partitioned.overlap import can_overlap
from engine.requests.plan import ReadFrom
from engine.slices import Slice, columns_of
from integrations.column_spec import column_plans
from integrations.filters import Filter, predicate
from integrations.spec import INTEGRATION

READABLE: dict[str, tuple[ReadFrom, ...]] = {
    "datastore": ("active_with_archive", "active_without_archive", "change_log", "archive"),
    "cube": ("cube_tables", "archive"),
}
_KINDS = {"datastore": "a DataStore", "cube": "a cube"}


def check_dtps(target_id: int, target: PartitionedObject) -> None:
    feeds = feeds_of(target)
    _check_for_cycle(target)
    for feed in feeds.values():
        try:
            check_feed(feed)
        except RefusedError as refusal:
            raise RefusedError(f'The source "{feed.label}": {refusal}', "dtps") from None
    names = {each.id: each.name for each in target.planned_partitions()}
    generated = defaultdict(list)
    for dtp in Dtp.objects.filter(target=target_id):
        feed = feeds[dtp.source]
        for version in filter(None, (dtp.present, dtp.running)):
            try:
                _check_fit(version.settings, feed)
                _check_source_columns(feed, [each.column for each in version.filters])
            except RefusedError as refusal:
                reason = f'The DTP from "{feed.label}" into {names[dtp.partition]}: {refusal}'
                raise RefusedError(reason, refusal.field) from None
        if running := dtp.running:
            source = feed.integration.source
            read = (source.connection, source.query.strip()) if source.query else feed.identity
            generated[read, dtp.partition].append((feed, running.settings, own_filter(feed, running.filters)))
    for (_, partition), dtps in generated.items():
        for one, other in combinations(dtps, 2):
            _check_apart(names[partition], one, other)


def check_feed(feed: Feed) -> None:
    check_entry(feed.target, feed.entry)
    if name := feed.entry.source.integration:
        loaded = [column.name for column in definitions.get(INTEGRATION, name).columns]
        if loaded and (lacking := [each.name for each in feed.target.columns if each.name not in loaded]):
            raise RefusedError(f'The integration loads no column "{lacking[0]}", which the object has.')
    integration = feed.integration
    INTEGRATION.check(INTEGRATION.prepare(integration, None))
    read = [name for column in column_plans(integration.columns) for name in column.sources]
    _check_source_columns(feed, read + columns_of(predicate(integration.source.filters)))


def own_filter(feed: Feed, filters: tuple[Filter, ...]) -> Slice:
    return predicate((*feed.integration.source.filters, *filters))


def _check_source_columns(feed: Feed, names: list[str]) -> None:
    """Only an object's are known without connecting."""
    if read := feed.source_object:
        known = [column.name for column in read.columns]
        if lacking := [name for name in names if name not in known]:
            raise RefusedError(f'"{read.name}" has no column "{lacking[0]}". It has {", ".join(known)}.')


def _check_fit(settings: Settings, feed: Feed) -> None:
    read = feed.source_object
    if settings.read_from and not (read and settings.read_from in READABLE[read.kind]):
        what = _KINDS[read.kind] if read else "not a partitioned object"
        raise RefusedError(
            f"It reads from “{in_words('read_from', settings.read_from)}”, but its source is {what}.", "read_from"
        )
    if settings.read_from == "archive" and feed.deletes_missing_rows:
        raise RefusedError(
            "It reads only the archive, so it would delete all rows that are not archived. "
            "Have its source keep missing rows.",
            "read_from",
        )
    if settings.extraction == "delta" and not (read or feed.is_pooled):
        raise RefusedError("A delta needs a partitioned object or pooled files as its source.", "extraction")
    if settings.currency_conversion and not feed.integration.currency:
        reason = "It converts currencies, but its source names no rate table, currency column and target currency."
        raise RefusedError(reason, "currency_conversion")


def _check_apart(partition: str, *dtps: tuple[Feed, Settings, Slice]) -> None:
    """Two DTPs from one source, or from two that have the same query, into one partition."""
    (feed, settings, selection), (other, other_settings, other_selection) = dtps
    modes = {settings.extraction, other_settings.extraction}
    is_cube, are_one_source = feed.target.kind == "cube", feed.identity == other.identity
    deletes = any(each.deletes_missing_rows and chosen.extraction == "full" for each, chosen, _ in dtps)
    replace = modes == {"full"} if is_cube else deletes
    if modes == {"delta"}:
        harm = "so each change would be loaded twice"
    elif replace and are_one_source and _transform(feed) != _transform(other):
        harm = "but have other columns or mappings, so each would replace the other's rows"
    elif replace and are_one_source and (settings.read_from == "archive") != (other_settings.read_from == "archive"):
        harm = "but only one reads the archive alone, so each would replace the other's rows"
    elif replace and is_cube and not are_one_source and _transform(feed) == _transform(other):
        harm = "and their query is listed as two sources, so its rows would be loaded twice"
    else:
        return
    if can_overlap(selection, other_selection, feed.source_types):
        raise RefusedError(
            f'Two {" and ".join(sorted(modes))} DTPs from "{feed.label}" into {partition} overlap, {harm}. '
            "Remove one, or give them filters that exclude each other."
        )


def _transform(feed: Feed) -> tuple[object, ...]:
    return column_plans(feed.integration.columns), feed.integration.location, feed.integration.source.unpivot


def _check_for_cycle(target: PartitionedObject) -> None:
    paths, seen = [(target, [target.name])], set()
    while paths:
        reader, path = paths.pop()
        for name in filter(None, (entry.source.object for entry in reader.dtps)):
            if name == target.name:
                circle = " reads ".join(f'"{each}"' for each in (*path, name))
                raise RefusedError(f"The objects form a cycle: {circle}.", "dtps")
            if name not in seen:
                seen.add(name)
                paths.append((definitions.get(OBJECT, name), [*path, name]))
