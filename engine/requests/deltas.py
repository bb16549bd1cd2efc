"""Where a delta goes on. That follows from the requests that stand, so an undo resets it and a split keeps it."""

from engine.requests.records import Request
from engine.requests.selections import Selection, covers, criteria_meet
from engine.requests.store import Store
from engine.slices import Slice

_LATEST = """
    id in (select max(id) from {standing} and source_id = {source} and place = id group by criteria, filter)
    order by id desc
"""


class Deltas:
    def __init__(self, store: Store, source_id: str) -> None:
        self._store = store
        self._latest = store.requests(_LATEST, source=source_id)

    def earlier(self, selection: Selection) -> list[Request]:
        """The requests that last loaded any of these rows, newest first."""
        types = self._store.structure.columns
        found: list[Request] = []
        for request in self._latest:
            criteria = request.selection.criteria
            if self._meet(criteria, selection.criteria) and request.selection.filter_meets(selection):
                found.append(request)
                if covers([each.selection.criteria for each in found], selection.criteria, types):
                    break
        return found

    def since(self, selection: Selection, earlier: list[Request]) -> int | None:
        """How far the source has been read for all of these rows, if that is one point."""
        points = {each.read_to if each.can_be_continued else None for each in earlier}
        is_same = all(each.selection.filter == selection.filter for each in earlier)
        parts = [each.selection.criteria for each in earlier]
        if len(points) == 1 and is_same and covers(parts, selection.criteria, self._store.structure.columns):
            return points.pop()
        return None

    def _meet(self, one: Slice, other: Slice) -> bool:
        if self._store.partition_number(one) and self._store.partition_number(other):
            return one == other
        return criteria_meet(one, other, self._store.structure.columns)
