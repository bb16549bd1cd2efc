"""Keeps an object's DTPs in step with its definition."""

from typing import Any

from msgspec import structs

from connections.granted_files import FILE_NAMERS
from console.kinds import Attachment
from console.search.links import LINKS, Link
from dtp.generation.checks import check_dtps
from dtp.generation.entries_in_files import apply_entries, exported, with_ids, yield_own_changes
from dtp.generation.repartitioning import follow_partitions
from dtp.models import Dtp
from dtp.objects.spec import OBJECT, PartitionedObject


def _follow(
    target_id: int, before: PartitionedObject | None, target: PartitionedObject, is_from_file: bool
) -> PartitionedObject:
    if before:
        follow_partitions(target_id, before, target)
    entries = target.dtps
    if is_from_file:
        entries = tuple(with_ids(entries, before.dtps if before else ()))
        apply_entries(target_id, structs.replace(target, dtps=entries))
    sources = {entry.id: structs.replace(entry.without_dtps, id=entry.id) for entry in entries}
    Dtp.objects.filter(target=target_id).exclude(source__in=sources).delete()
    return structs.replace(target, dtps=tuple(sources.values()))


def _named_files(body: dict[str, Any]) -> list[str]:
    return [path for entry in body.get("dtps", ()) if (path := entry["source"].get("files"))]


FILE_NAMERS[OBJECT.name] = _named_files
OBJECT.attachments.append(Attachment(_follow, check_dtps, exported, yield_own_changes))
LINKS.append(Link(Dtp, user="target", used="template"))
