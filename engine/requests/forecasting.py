"""How many rows each DTP would read from a table, found without changing anything."""

from collections import defaultdict

from engine.postgres.source import snapshot
from engine.requests.extraction import Scan
from engine.requests.plan import DtpPlan, Transfer
from engine.requests.tables import TableExtractor
from engine.sources import TableSource

PATIENCE_SECONDS = 10


def rows_to_read(transfer: Transfer) -> dict[str, int]:
    """By the DTPs' names. Files would have to be converted for this, and a delta's place is settled at its turn."""
    groups: defaultdict[str, list[DtpPlan]] = defaultdict(list)
    for dtp in () if transfer.posts_errors else transfer.dtps:
        groups[dtp.source].append(dtp)
    found: dict[str, int] = {}
    for key, dtps in groups.items():
        source, target = transfer.sources[key], transfer.target
        if isinstance(source.plan.source, TableSource) and not source.object:
            with snapshot(source.plan.source) as opened:
                opened.session.limit_statements(PATIENCE_SECONDS)
                _, *own = TableExtractor(opened).counts(
                    Scan(source.plan, target.structure, dtps, len(target.partitions))
                )
            found |= dict(zip((dtp.name for dtp in dtps), own, strict=True))
    return found
