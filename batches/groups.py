"""A batch group: a name under which batches are listed and granted."""

from console.kinds import Kind, Name, Spec, register


class BatchGroup(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""


BATCH_GROUP = register(Kind("batch group", "batch_groups", BatchGroup, is_grantable=True))
