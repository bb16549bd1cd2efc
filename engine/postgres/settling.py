"""Cleans up in the source and target after a job that failed or was cancelled."""

from contextlib import suppress

from engine.errors import LoadError, TransientError
from engine.kept.imports import discard, expire
from engine.outcome import Outcome
from engine.postgres.fence import Claim, Fence, end_earlier_sessions
from engine.postgres.part_markers import Marker, PartMarkers
from engine.postgres.placed_rows import forget_placed
from engine.postgres.session import connect
from engine.postgres.staging import Staging
from engine.sources import Database


def settle(
    target: Database, claim: Claim, keep_for_retry: bool, keep_traces: bool = False
) -> tuple[Outcome | None, bool]:
    """Shuts out earlier attempts. Returns the outcome if one had published, and whether staged rows remain."""
    with connect(target, claim.label) as session:
        session.execute("set lock_timeout = '5s'")
        fence = Fence(session, claim)
        if outcome := fence.move():
            return outcome, False
        staging = Staging(fence)
        with session.transaction():
            fence.hold_unpublished()
            is_kept = keep_for_retry and staging.provenance() is not None
            if not is_kept:
                staging.drop()
                staging.drop_companions()
            if not (is_kept or keep_traces):
                discard(fence)
    return None, is_kept


def published_parts(target: Database, claim: Claim) -> tuple[list[Marker], Outcome] | None:
    """Of a load that has been settled."""
    with connect(target, claim.label) as session:
        markers = PartMarkers(Fence(session, claim))
        return (markers.all(), so_far) if (so_far := markers.so_far()) else None


def drop_kept_rows(target: Database, claim: Claim, has_parts: bool = False) -> None:
    with connect(target, claim.label) as session, session.transaction():
        session.execute("set local lock_timeout = '5s'")
        fence = Fence(session, claim)
        fence.hold(exclusively=True)
        expire(fence)
        if has_parts:
            PartMarkers(fence).keep_only(())
            forget_placed(fence)


def stop_reading(source: Database, claim: Claim) -> None:
    """Frees a worker that waits for a slow source. If the source does not answer, that worker will notice as well."""
    with suppress(LoadError, TransientError), connect(source, claim.label) as session:
        end_earlier_sessions(session, claim)
