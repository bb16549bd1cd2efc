"""An object's error stack, for its pages."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from console.errors import RefusedError
from dtp.objects.spec import OBJECT
from dtp.objects.storing import changing
from dtp.requests.running import ERROR_DTP, YES
from dtp.requests.stores import Listing, locked_store, plan_of, reading
from engine.requests import error_stack
from engine.requests.error_stack import StackedRow
from engine.requests.store import Store, has_records
from runs import control
from runs.models import Run

_EMPTY = "The error stack is empty."


class StackedRows(Listing[StackedRow]):
    """In the order in which the error DTP posts them."""

    def __init__(self, name: str, request: int | None = None) -> None:
        super().__init__(
            name,
            lambda store: error_stack.count_stacked(store, request),
            lambda store, offset, limit: error_stack.stacked_rows(store, request, offset, limit),
        )


def stacked_row(name: str, id_: int) -> StackedRow:
    with reading(plan_of(name)) as store:
        if not store:
            raise RefusedError(_EMPTY)
        return error_stack.stacked_row(store, id_)


def correct(name: str, id_: int, values: Mapping[str, str | None], by: str) -> None:
    with _changing(name) as store:
        error_stack.correct(store, id_, values, by)


def remove(name: str, ids: Collection[int], by: str) -> int:
    """Returns how many there were."""
    with _changing(name) as store:
        return error_stack.remove(store, ids, by)


def start_error_dtp(name: str, by: str) -> Run:
    return control.start(OBJECT.name, name, {ERROR_DTP.name: YES}, by)


@contextmanager
def _changing(name: str) -> Iterator[Store]:
    """Under the object's lock, or an error DTP could close a row without its correction."""
    plan = plan_of(name)
    with changing(plan) as session:
        if not has_records(session):
            raise RefusedError(_EMPTY)
        yield locked_store(session, plan)
