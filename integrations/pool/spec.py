"""When an integration's files are pooled, and what it may then say about them."""

from typing import TYPE_CHECKING

from console.errors import RefusedError
from engine.inbox import is_pattern, matches
from engine.plan import Pool

if TYPE_CHECKING:
    from integrations.spec import Integration

_POOLED = "applies only to pooled files: a pattern with * or ?, loaded into a table in Quick mode"


def pools_files(integration: "Integration") -> bool:
    return is_pattern(integration.source.files or "") and _may_pool(integration)


def pool_plan(integration: "Integration", files: str | None = None) -> Pool | None:
    """`files` are a job's own. One of the pattern's files goes into the ledger however it is named."""
    own = integration.source.files or ""
    path = files or own
    is_pooled = is_pattern(path) or (is_pattern(own) and matches(own, path))
    return Pool(on_changed_file=integration.on_changed_file) if is_pooled and _may_pool(integration) else None


def check_pool(integration: "Integration") -> None:
    if integration.on_error == "reject_files" and not (integration.source.reads_files and _may_pool(integration)):
        raise RefusedError("Rejecting files needs files that are loaded into a table in Quick mode.", "on_error")
    if integration.on_changed_file and not pools_files(integration):
        raise RefusedError(f"This {_POOLED}.", "on_changed_file")


def _may_pool(integration: "Integration") -> bool:
    return integration.target.is_table and not integration.is_standard
