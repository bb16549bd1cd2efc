"""When an integration's files are pooled, and what it may then say about them."""

from typing import TYPE_CHECKING

from console.errors import RefusedError
from engine.inbox import is_pattern, matches
from engine.plan import Pool

if TYPE_CHECKING:
    from integrations.spec import Integration

_POOLED = "applies only to pooled files: a pattern with * or ?, loaded into a table"


def pools_files(integration: "Integration") -> bool:
    return is_pattern(integration.source.files or "") and integration.target.is_table


def reads_every_file(integration: "Integration") -> bool:
    """Under its own modes, which a run may change."""
    if integration.is_standard:
        return integration.import_mode != "append"
    return integration.export_mode in ("replace", "merge")


def pool_plan(integration: "Integration", files: str | None = None) -> Pool | None:
    """`files` are a job's own. One of the pattern's files goes into the ledger however it is named."""
    own = integration.source.files or ""
    path = files or own
    is_pooled = is_pattern(path) or (is_pattern(own) and matches(own, path))
    return Pool(on_changed_file=integration.on_changed_file) if is_pooled and integration.target.is_table else None


def check_pool(integration: "Integration") -> None:
    if integration.on_error == "reject_files":
        if not (integration.source.reads_files and integration.target.is_table):
            raise RefusedError("Rejecting files needs files that are loaded into a table.", "on_error")
        if integration.is_standard and not pools_files(integration):
            raise RefusedError(f"In Standard mode, rejecting files {_POOLED}.", "on_error")
    if integration.on_changed_file and not pools_files(integration):
        raise RefusedError(f"This {_POOLED}.", "on_changed_file")
