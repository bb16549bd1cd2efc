"""DTPs follow their rows when partitions are added, split, merged or changed, so that no row stops being loaded."""

import copy
import uuid
from collections import defaultdict

from dtp.generation import changing
from dtp.models import Dtp
from dtp.objects.spec import PartitionedObject
from engine.partitioned.overlap import can_overlap


def follow_partitions(target_id: int, before: PartitionedObject, target: PartitionedObject) -> None:
    old, new = ({each.id: each.slice for each in it.planned_partitions()} for it in (before, target))
    if old == new:
        return
    of_partition = defaultdict(list)
    for dtp in Dtp.objects.filter(target=target_id):
        of_partition[dtp.partition].append(dtp)
    giving = [id_ for id_ in old if old[id_] != new.get(id_) and of_partition[id_]]
    copies, types = [], target.structure.columns
    for taker in (id_ for id_ in new if new[id_] != old.get(id_)):
        covered = [_work(each) for each in of_partition[taker]]
        for giver in giving:
            # Two partitions that both stay keep the DTPs that they were given.
            if (taker not in old or giver not in new) and can_overlap(old[giver], new[taker], types):
                lacking = [each for each in of_partition[giver] if _work(each) not in covered]
                covered += map(_work, lacking)
                copies += [_copied(each, taker) for each in lacking]
    Dtp.objects.filter(target=target_id).exclude(partition__in=new).delete()
    changing.store(copies)


def _work(dtp: Dtp) -> tuple[object, ...]:
    return dtp.source, dtp.settings["extraction"], dtp.filters


def _copied(dtp: Dtp, partition: str) -> Dtp:
    copied = copy.copy(dtp)
    copied.pk, copied.key, copied.partition = None, uuid.uuid4(), partition
    return copied
