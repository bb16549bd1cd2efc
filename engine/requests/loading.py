"""Makes the requests of one scan. Each succeeds or fails by itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from msgspec import structs

from engine.errors import DataError
from engine.postgres.session import translated
from engine.requests.direct import can_write_directly, write_directly
from engine.requests.error_stack import count_stacked, reopen
from engine.requests.extraction import Extract, Scan
from engine.requests.judging import add_checksums, judge, set_statuses
from engine.requests.missing_rows import MissingRows
from engine.requests.posting import post_staged
from engine.requests.records import Request
from engine.requests.replacing import Replacing
from engine.requests.row_checks import check_rows
from engine.requests.staging import Staging
from engine.requests.store import Store
from engine.sources import FileSource
from engine.tally import counted

_KEYS = "select {key}, _problem is null as _is_posted from {staged} where not _is_left_out"


@dataclass
class Loader:
    store: Store
    log: Callable[[str], None]
    progress: Callable[[int], None]  # gets all the rows so far
    earlier: Mapping[str, Request] = field(default_factory=dict)  # by DTP: what stands of the try before this retry
    rows: int = 0

    def load(self, scan: Scan, extract: Extract, drafts: Sequence[Request], is_alone: bool) -> list[Request]:
        """Returns the requests as they are saved. A retry makes none for a DTP whose rows have not changed.

        A scan that is not alone in its run may be retried for another's sake, so it must be able to tell that.
        """
        if is_alone and not self.earlier and can_write_directly(scan, extract, drafts):
            requests = self._prepared(scan, extract, drafts)
            if not any(request.problem for request in requests):
                with suppress(DataError), self.undone_on_error():
                    write_directly(self.store, scan, extract, requests, self._count)
                    return requests
        requests = self._prepared(scan, extract, drafts)
        staging = Staging(self.store, scan, extract, requests, self._may_stack_sound_rows(scan), self._count)
        staging.fill()
        for note in dict.fromkeys(extract.notes):
            self.log(note)
        rereading = self._close_stacked(requests)
        check_rows(staging)
        judge(staging)
        _warn_of_emptying(staging)
        if self.earlier or not is_alone or any(request.problem for request in requests):
            add_checksums(staging)
        requests = [request for request in requests if not self._repeats(request)]
        self.store.save(request for request in requests if request.problem)
        if sound := [request for request in requests if not request.problem]:
            _see_to_missing_rows(staging, [request for request in sound if request.is_ready])
            post_staged(staging, sound)
        if unreleased := [request.id for request in rereading if not request.released]:
            reopen(self.store, unreleased)
        staging.drop()
        return requests

    def fail(self, scan: Scan, drafts: Sequence[Request], problem: str) -> list[Request]:
        requests = [structs.replace(draft, problem=problem.replace("\0", "\\0")) for draft in drafts]
        for dtp, request in zip(scan.dtps, requests, strict=True):
            set_statuses(dtp, request)
        self.store.save(requests)
        return requests

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        rows, session = self.rows, self.store.session
        try:
            with translated(session), session.transaction():
                yield
        except DataError:
            self.rows = rows
            raise

    def _prepared(self, scan: Scan, extract: Extract, drafts: Sequence[Request]) -> list[Request]:
        replacing, is_cube = Replacing(self.store), self.store.structure.kind == "cube"
        deletes = extract.passes_on_deletions or (scan.dtps[0].deletes_missing_rows and extract.replaces == "selection")
        requests = [
            structs.replace(
                draft,
                replaces=extract.replaces if is_cube or deletes else None,
                adds=extract.adds,
                is_ordered=extract.is_ordered,
                read_to=extract.read_to,
                can_be_continued=extract.can_be_continued,
                unread_slices=[*draft.unread_slices, *extract.unread_slices],
            )
            for draft in drafts
        ]
        for request in requests:
            request.problem = replacing.obstacle(request)
        return requests

    def _close_stacked(self, requests: Sequence[Request]) -> Sequence[Request]:
        """In a DataStore, a row that is read again must not wait behind its old self. Returns those that do so."""
        if self.store.structure.kind == "cube" or not (requests[0].replaces and count_stacked(self.store)):
            return ()
        replacing = Replacing(self.store)
        for request in requests:
            replacing.close_stacked(request)
        return requests

    def _may_stack_sound_rows(self, scan: Scan) -> bool:
        stacks_errors = any(dtp.stacks_errors for dtp in scan.dtps)
        if self.store.structure.kind == "cube":
            return stacks_errors and bool(self.store.storage.archived)
        return stacks_errors or bool(count_stacked(self.store))

    def _repeats(self, request: Request) -> bool:
        if not (earlier := self.earlier.get(request.dtp_id)):
            return False
        if request.continues:
            return not request.tally.read and request.replaces is None
        return (earlier.checksum, earlier.selection) == (request.checksum, request.selection)

    def _count(self, rows: int) -> None:
        self.rows += rows
        self.progress(self.rows)


def _warn_of_emptying(staging: Staging) -> None:
    """More often than not, a source without rows has lost them by mistake."""
    if staging.store.structure.kind == "cube" or staging.extract.passes_on_deletions:
        return
    dtps = {dtp.id: dtp for dtp in staging.scan.dtps}
    empty = [it for it in staging.requests if it.replaces and it.tally.read == it.tally.ignored]
    for request, count in MissingRows(staging.store, staging.sql(_KEYS)).count(empty):
        if count:
            request.warnings.append(f"It found no rows at all, so this deletes the {counted(count)} loaded before.")
            set_statuses(dtps[request.dtp_id], request)


def _see_to_missing_rows(staging: Staging, ready: Sequence[Request]) -> None:
    """Where they stay, a table's are counted. A file seldom holds all rows, so its missing ones are no news."""
    if staging.store.structure.kind == "cube" or not ready:
        return
    missing = MissingRows(staging.store, staging.sql(_KEYS))
    if not ready[0].replaces and ready[0].kind == "full" and not isinstance(staging.scan.plan.source, FileSource):
        for request, count in missing.count(ready):
            request.kept = count
    missing.make_way(ready)
