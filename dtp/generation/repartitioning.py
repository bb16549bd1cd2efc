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
    followers, types = [], target.structure.columns
    for taker in (id_ for id_ in new if new[id_] != old.get(id_)):
        dtps = [copy.copy(each) for each in of_partition[taker]]
        for giver in giving:
            if giver == taker or not can_overlap(old[giver], new[taker], types):
                continue
            for given in of_partition[giver]:
                if heir := next((each for each in dtps if _work(each) == _work(given)), None):
                    heir.predecessors = [
                        it for it in dict.fromkeys(heir.predecessors + _line(given)) if it != str(heir.key)
                    ]
                elif taker not in old or giver not in new:  # two that both stay keep the DTPs that they were given
                    heir = copy.copy(given)
                    heir.pk, heir.key, heir.partition, heir.predecessors = None, uuid.uuid4(), taker, _line(given)
                    dtps.append(heir)
        followers += dtps
    Dtp.objects.filter(target=target_id).exclude(partition__in=new).delete()
    changing.store(followers)


def _work(dtp: Dtp) -> tuple[object, ...]:
    return dtp.source, dtp.settings["extraction"], dtp.filters


def _line(dtp: Dtp) -> list[str]:
    return [str(dtp.key), *dtp.predecessors]
