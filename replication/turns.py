"""One turn at a time works on a replication. It holds a lease, and a share of its group's parallel jobs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import psycopg
from django.db import Error, connection, transaction
from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Now

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from engine.errors import FencedError
from engine.postgres.session import Session
from engine.replication.plan import ReplicationPlan
from replication import statistics
from replication.models import Follower, Installation, Phase
from replication.spec import GROUP, REPLICATION
from runs.actions import NotYetError
from runs.sealed_plans import freeze

LEASE = timedelta(seconds=6)
BEAT = 1.0
HELD = Q(lease_until__gt=Now())
WANTED = Q(is_started=True) | Q(due_at__isnull=False)  # in the background

logger = logging.getLogger(__name__)


class Turn:
    """See `engine.replication.jobs.Turn`."""

    def __init__(self, follower: Follower, in_background: bool) -> None:
        self.follower = follower  # as it was when the turn began
        self.number, self.jobs = follower.turn, follower.jobs
        self.on_beat: Callable[[int], None] = lambda _: None  # gets the rows loaded, and may raise FencedError
        self.is_lost = False
        self.in_background = in_background
        self._sessions: list[Session] = []
        self._lock = threading.Lock()
        self._loaded: dict[int, int] = {}
        self._finished: set[int] = set()
        self._ended = threading.Event()

    @property
    def row(self) -> QuerySet[Follower]:
        return Follower.objects.filter(pk=self.follower.pk, turn=self.number)

    def check(self) -> None:
        if self.is_lost:
            raise FencedError("The replication was paused, deleted or given to another worker.")

    def interrupt(self) -> None:
        with self._lock:
            for session in self._sessions:
                session.is_reusable = False  # the cancel may arrive late
                with suppress(psycopg.Error):
                    session.cancel_safe(timeout=2)

    @contextmanager
    def watching(self, *sessions: Session) -> Iterator[None]:
        with self._lock:
            self._sessions += sessions
        try:
            yield
        finally:
            with self._lock:
                self._sessions = [session for session in self._sessions if session not in sessions]

    def installing(self, plan: ReplicationPlan) -> None:
        facts = {"name": self.follower.definition.name, "connection": plan.source.name, "table": plan.source_table}
        with transaction.atomic():
            self._renew()  # locks the row, so a deletion comes either before this or after it
            self.check()
            self.follower.installations.exclude(pk=plan.capture).update(follower=None)
            Installation(plan.capture, follower=self.follower, sealed_plan=freeze(plan), **facts).save()

    def loading(self, is_first: bool, ranges: int) -> None:
        phase = Phase.LOADING if is_first else Phase.ALIGNING
        self._loaded, self._finished = {}, set()
        with transaction.atomic():
            if self.row.update(phase=phase):
                statistics.begin_load(self.follower, ranges)

    def loaded(self, number: int, rows: int, is_all: bool = False) -> None:
        self._loaded[number] = rows
        if is_all:
            self._finished.add(number)

    def pass_over(self, number: int) -> bool:
        """Unless this turn has really been overtaken, the target's number is from before a restore, and the next turn
        must be above it."""
        return number > self.number and bool(self.row.update(turn=number, lease_until=None))

    @contextmanager
    def held(self) -> Iterator["Turn"]:
        beating = threading.Thread(target=self._beat, daemon=True)
        beating.start()
        try:
            yield self
        finally:
            self._ended.set()
            beating.join()
            self.row.update(lease_until=None)

    def _beat(self) -> None:
        while not self._ended.wait(BEAT):
            try:
                loaded = self._loaded.copy()
                self.on_beat(sum(loaded.values()))
                self._renew()
                if loaded and not self.is_lost:
                    statistics.note_progress(self.follower, loaded, self._finished.copy())
            except FencedError:
                self.is_lost = True
            except Error as error:
                logger.warning("A replication's turn could not reach the console's database: %s", error)
                connection.close()
            if self.is_lost:
                self.interrupt()
        connection.close()

    def _renew(self) -> None:
        if not self.row.filter(WANTED if self.in_background else Q()).update(lease_until=Now() + LEASE):
            self.is_lost = True


def claim(pk: int, in_background: bool = False) -> Turn | None:
    """None while another turn holds the replication, or while its group has no job to spare."""
    with transaction.atomic():
        rows = Follower.objects.select_for_update(of=["self"]).select_related("definition").filter(pk=pk)
        if not (follower := rows.exclude(HELD).filter(WANTED if in_background else Q()).first()):
            return None
        replication = definitions.read(REPLICATION, follower.definition)
        follower.jobs = min(
            replication.max_parallel_jobs, len(replication.ranges.bounds) + 1 if replication.ranges else 1
        )
        if replication.group:
            with connection.cursor() as cursor:
                cursor.execute("select pg_advisory_xact_lock(hashtext(%s))", [f"splitdeck group {replication.group}"])
            follower.jobs = min(follower.jobs, spare_jobs(replication.group))
        if follower.jobs < 1:
            return None
        follower.turn += 1
        rows.update(turn=follower.turn, jobs=follower.jobs, lease_until=Now() + LEASE)
        return Turn(follower, in_background)


def spare_jobs(group: str) -> int:
    taken = Follower.objects.filter(HELD, definition__body__group=group).aggregate(jobs=Sum("jobs", default=0))
    return definitions.get(GROUP, group).max_parallel_jobs - int(taken["jobs"])


def follower_of(definition: Definition) -> Follower:
    with transaction.atomic():
        if not Definition.objects.select_for_update(no_key=True).filter(pk=definition.pk).exists():
            raise RefusedError(f"The {definition} has been deleted.")
        return Follower.objects.get_or_create(pk=definition.pk)[0]


@contextmanager
def waited_for(definition: Definition, meanwhile: Callable[[], None] = lambda: None) -> Iterator[Turn]:
    """No other turn works on the replication during the block. `meanwhile` may raise, to give up waiting."""
    while not (turn := claim(definition.pk) or claim(follower_of(definition).pk)):
        meanwhile()
        time.sleep(0.05)
    with turn.held():
        yield turn


def giving_way_after(seconds: float) -> Callable[[], None]:
    """A `meanwhile` with which a run's job frees its worker, to be tried again."""
    deadline = time.monotonic() + seconds

    def give_way() -> None:
        if time.monotonic() > deadline:
            raise NotYetError("Waiting for other work on this replication, or for a free job of its group.")

    return give_way
