"""Runs the DTPs of one source, or the error DTP, in the caller's transaction and under the object's lock."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from msgspec import structs

from engine.errors import DataError, FencedError, LoadError, TransientError
from engine.partitioned.storage import find
from engine.postgres.source import snapshot
from engine.requests.deltas import Deltas
from engine.requests.error_dtp import extract_stacked, stacked_requests
from engine.requests.extraction import Extractor, Scan
from engine.requests.loading import Loader
from engine.requests.objects import ObjectExtractor
from engine.requests.plan import DtpPlan, DtpSource, Transfer
from engine.requests.records import Request
from engine.requests.replacing import Replacing, forget_replaced
from engine.requests.selections import Selection
from engine.requests.streams import DatabaseExtractor, FileExtractor
from engine.requests.tables import TableExtractor
from engine.slices import And
from engine.sources import FileSource, StreamedTable

MAX_NARROWINGS = 20  # finding the DTP at fault costs scans


@dataclass
class Transferring:
    transfer: Transfer
    loader: Loader
    run: int
    label: str  # for the sessions that it opens
    inbox: Path
    left_stacked: dict[str, str] = field(default_factory=dict)  # by DTP: why the error DTP passed over some rows
    _drafts: dict[str, Request] = field(default_factory=dict)  # by DTP

    def requests(self) -> list[Request]:
        made = self._post_errors() if self.transfer.posts_errors else self._load()
        if self.transfer.target.structure.kind == "cube":
            forget_replaced(self.loader.store)
        return made

    def _load(self) -> list[Request]:
        store, dtps = self.loader.store, self.transfer.dtps
        self._drafts = {dtp.id: self._draft(dtp, id_) for dtp, id_ in zip(dtps, store.new_ids(len(dtps)), strict=True)}
        made: list[Request] = []
        with ExitStack() as stack:
            extractors: dict[object, Extractor] = {}
            waves = _waves(dtps)
            for wave in waves:
                scans = []
                for scan in self._by_source(wave):
                    source = self.transfer.sources[scan.dtps[0].source]
                    with self._failing(scan, made):
                        if (key := repr(source.plan.source)) not in extractors:
                            extractors[key] = stack.enter_context(self._extractor(source))
                        scans += [(extractors[key], each) for each in self._planned(scan, extractors[key])]
                is_alone = len(waves) == len(scans) == 1 and len(scans[0][1].dtps) == len(dtps)
                for extractor, scan in scans:
                    made += self._scanned(scan, extractor, is_alone)
        return made

    def _by_source(self, wave: Sequence[DtpPlan]) -> list[Scan]:
        """A DTP whose partition is gone is kept apart, to fail alone."""
        groups: defaultdict[object, list[DtpPlan]] = defaultdict(list)
        for dtp in wave:
            is_gone = not self.loader.store.partition_number(dtp.criteria)
            groups[dtp.source, dtp.extraction, dtp.read_from, is_gone].append(dtp)
        return [self._scan(group) for group in groups.values()]

    def _planned(self, scan: Scan, extractor: Extractor) -> list[Scan]:
        """Gives each request its selection, and parts the deltas that go on from different points."""
        store, source = self.loader.store, self.transfer.sources[scan.dtps[0].source]
        if not store.partition_number(scan.dtps[0].criteria):
            raise LoadError("Its partition has changed since the run started. Retry the run.")
        types = extractor.types(scan)
        fields = scan.fields(types)
        deltas = Deltas(store, source.id) if scan.dtps[0].extraction == "delta" else None
        can_continue = cache(extractor.can_continue)
        starts: defaultdict[tuple[int | None, bool], list[DtpPlan]] = defaultdict(list)
        for dtp in scan.dtps:
            draft = self._drafts[dtp.id]
            draft.selection = Selection.of(dtp.criteria, And((scan.plan.filter, dtp.own_filter)), fields, types)
            earlier = deltas.earlier(draft.selection) if deltas else []
            since = deltas.since(draft.selection, earlier) if deltas else None
            unread = frozenset(id_ for each in earlier for id_ in each.unread_slices)
            if since is not None and can_continue(since, unread):
                draft.continues, draft.unread_slices = [each.id for each in earlier], sorted(unread)
                # Without what it continues, its before images would take away rows that no report shows.
                draft.waits_for = [each.id for each in earlier if source.object and not each.released]
                starts[since, False].append(dtp)
            else:
                starts[None, bool(earlier)].append(dtp)
        if (None, True) in starts:
            names = ", ".join(dtp.name for dtp in starts[None, True])
            self.loader.log(f"These deltas cannot go on from where they were, and start over: {names}.")
        return [replace(scan, dtps=dtps, since=since, starts_over=again) for (since, again), dtps in starts.items()]

    def _scanned(self, whole: Scan, extractor: Extractor, is_alone: bool) -> list[Request]:
        """A value that only a database refuses stops a whole scan, so it is halved until that DTP fails alone."""
        made: list[Request] = []
        pending, patience = [whole], MAX_NARROWINGS
        while pending:
            scan = pending.pop()
            with self._failing(scan, made):
                try:
                    with self.loader.undone_on_error():
                        if len(within := extractor.within_limit(scan)) > 1:
                            pending += within[::-1]
                            continue
                        drafts = [self._drafts[dtp.id] for dtp in scan.dtps]
                        extract = extractor.extract(scan)
                        extract.warnings += self.transfer.sources[scan.dtps[0].source].warnings
                        made += self.loader.load(scan, extract, drafts, is_alone and scan is whole)
                except DataError:
                    if not (patience and (half := len(scan.dtps) // 2)):
                        raise
                    pending += [replace(scan, dtps=scan.dtps[half:]), replace(scan, dtps=scan.dtps[:half])]
                    patience -= 1
        return made

    def _post_errors(self) -> list[Request]:
        """One request for each of those that have rows on the stack, oldest first."""
        store, dtps = self.loader.store, self.transfer.dtps
        made: list[Request] = []
        for origin in stacked_requests(store):
            alike = [dtp for dtp in dtps if self.transfer.sources[dtp.source].id == origin.source_id]
            dtp = next((dtp for dtp in alike if dtp.id == origin.dtp_id), next(iter(alike), None))
            if not (dtp and origin.released):
                reason = "it is released" if dtp else "a DTP for its source runs"
                said = f"The rows of request {origin.id} stay on the error stack until {reason}."
                self.loader.log(said)
                self.left_stacked.setdefault((dtp or dtps[0]).id, said)
                continue
            draft = self._draft(dtp, *store.new_ids(1))
            self._drafts[dtp.id] = draft = structs.replace(
                draft, kind="error", origin=origin.id, partition=origin.partition, selection=origin.selection
            )
            with self._failing(scan := self._scan([dtp]), made), self.loader.undone_on_error():
                Replacing(store).refuse_restored(origin)
                made += self.loader.load(scan, extract_stacked(store, scan, origin), [draft], is_alone=True)
        return made

    def _scan(self, dtps: Sequence[DtpPlan]) -> Scan:
        store = self.loader.store
        return Scan(self.transfer.sources[dtps[0].source].plan, store.structure, dtps, len(store.storage.partitions))

    def _draft(self, dtp: DtpPlan, id_: int) -> Request:
        source = self.transfer.sources[dtp.source]
        return Request(
            id=id_,
            object=self.transfer.target.id,
            run=self.run,
            started_at=datetime.now(UTC),
            kind=dtp.extraction,
            dtp=dtp.name,
            dtp_id=dtp.id,
            partition=dtp.partition,
            source=source.name,
            source_id=source.id,
            source_object=source.object.id if source.object else None,
            selection=Selection(dtp.criteria),
            package_size=dtp.package_size,
        )

    @contextmanager
    def _failing(self, scan: Scan, made: list[Request]) -> Iterator[None]:
        try:
            yield
        except (FencedError, TransientError):
            raise
        except LoadError as error:
            made += self.loader.fail(scan, [self._drafts[dtp.id] for dtp in scan.dtps], str(error))

    @contextmanager
    def _extractor(self, source: DtpSource) -> Iterator[Extractor]:
        read = source.plan.source
        if isinstance(read, FileSource):
            yield FileExtractor(read, self.inbox, self.loader.store)
        elif isinstance(read, StreamedTable):
            yield DatabaseExtractor(read, self.inbox)
        else:
            # Of an object this locks the reporting view, and through it the tables that a split would drop.
            with snapshot(read, self.label) as opened:
                if not source.object:
                    yield TableExtractor(opened)
                elif storage := find(opened.session, source.object.id):
                    yield ObjectExtractor(opened, storage)
                else:
                    raise LoadError(f'The storage of "{source.name}" is gone.')


def _waves(dtps: Sequence[DtpPlan]) -> list[list[DtpPlan]]:
    """A partition's second DTP must see what its first has done."""
    waves: defaultdict[int, list[DtpPlan]] = defaultdict(list)
    seen: Counter[str] = Counter()
    for dtp in dtps:
        waves[seen[dtp.partition]].append(dtp)
        seen[dtp.partition] += 1
    return list(waves.values())
