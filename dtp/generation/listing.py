"""An object's DTPs, each with its source and its partition."""

from collections import Counter
from dataclasses import dataclass

from dtp.generation.feeds import Feed, feeds_of
from dtp.generation.settings import Settings
from dtp.models import Dtp
from dtp.objects.spec import PartitionedObject
from engine.partitioned.plan import Partition
from engine.slices import Slice


@dataclass(frozen=True)
class Listed:
    dtp: Dtp
    feed: Feed
    partition: Partition
    name: str

    def obstacle(self, settings: Settings) -> str:
        return self.feed.obstacle(self.partition.slice, is_converted=settings.currency_conversion)

    def has_generated_filter(self, settings: Settings) -> bool:
        return settings.filter == "automatic" and not self.obstacle(settings)

    def generated_filter(self, settings: Settings) -> Slice | None:
        if settings.filter != "automatic":
            return None
        return self.feed.in_source_columns(self.partition.slice, is_converted=settings.currency_conversion)


def listed_dtps(target_id: int, target: PartitionedObject) -> list[Listed]:
    """By source, and then by partition."""
    feeds, partitions = feeds_of(target), {each.id: each for each in target.planned_partitions()}
    places = {id_: place for place, id_ in enumerate((*feeds, *partitions))}
    dtps = Dtp.objects.filter(target=target_id, source__in=feeds, partition__in=partitions).select_related("template")
    listed, seen = [], Counter[str]()
    for dtp in sorted(dtps, key=lambda each: (places[each.source], places[each.partition])):
        feed, partition = feeds[dtp.source], partitions[dtp.partition]
        name = f"{partition.name} from {feed.label}" if len(feeds) > 1 else partition.name
        seen[name] += 1
        listed.append(Listed(dtp, feed, partition, f"{name} ({seen[name]})" if seen[name] > 1 else name))
    return listed
