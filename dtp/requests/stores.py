"""Reaches an object's requests, which its own database keeps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

from console import definitions
from dtp.objects.spec import OBJECT, object_plan
from dtp.objects.storing import looking
from engine.partitioned.building import ensure
from engine.partitioned.plan import ObjectPlan
from engine.partitioned.storage import locked
from engine.partitioned.tables import index_requests
from engine.postgres.session import Session, connect
from engine.requests.store import Store, ensure_records, has_records

T = TypeVar("T")


def plan_of(name: str) -> ObjectPlan:
    return object_plan(definitions.find(OBJECT, name))


def prepare(plan: ObjectPlan, label: str, for_delta: bool = False) -> None:
    with connect(plan.database, label) as session:
        storage = ensure(session, plan)
        ensure_records(session)
        if for_delta and plan.structure.kind == "cube":
            index_requests(session, storage)


def locked_store(session: Session, plan: ObjectPlan) -> Store:
    return Store(session, locked(session, plan))


@contextmanager
def reading(plan: ObjectPlan) -> Iterator[Store | None]:
    """None before its first request."""
    with looking(plan) as (session, storage):
        yield Store(session, storage) if storage and has_records(session) else None


class Listing(Generic[T]):
    """Paged in SQL, for Django's Paginator."""

    def __init__(
        self, name: str, count: Callable[[Store], int], page: Callable[[Store, int, int], Sequence[T]]
    ) -> None:
        self._plan, self._count, self._page = plan_of(name), count, page

    def __len__(self) -> int:
        with reading(self._plan) as store:
            return self._count(store) if store else 0

    def __getitem__(self, wanted: slice) -> list[T]:
        first, end = wanted.start or 0, len(self) if wanted.stop is None else wanted.stop
        with reading(self._plan) as store:
            return list(self._page(store, first, end - first)) if store else []

    def __iter__(self) -> Iterator[T]:
        return iter(self[:])
