"""What the loads of members and of exchange rates share: they read a whole source, and write to the console."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from django.conf import settings

from engine.entries import Entries, Shape
from engine.errors import DataError, EntryError
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.sources import Database
from runs.actions import Action, Doing
from runs.runnables import AT_TURN, completed


@dataclass(frozen=True)
class Change:
    added: int
    updated: int
    removed: int
    unchanged: int

    @classmethod
    def between(cls, before: Mapping[Any, object], after: Mapping[Any, object]) -> "Change":
        kept = before.keys() & after.keys()
        unchanged = sum(before[key] == after[key] for key in kept)
        return cls(len(after) - len(kept), len(kept) - unchanged, len(before) - len(kept), unchanged)

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {what}" for what, count in vars(self).items() if count)


class EntryLoad(Action, frozen=True, kw_only=True):
    """All or nothing, and harmless to repeat."""

    has_preview = True
    shape: ClassVar[Shape]

    load: LoadPlan  # its target's table is the name of the dimension or rate table

    @property
    def database(self) -> Database | None:
        return getattr(self.load.source, "database", None)

    def change(self, entries: Entries, *, is_stored: bool) -> Change:
        """Raises EntryError with positions among the entries."""
        raise NotImplementedError

    def preview(self) -> str:
        entries = self._read(None)
        return f"Rows: {entries.tally.read:,}. {self._applied(entries, is_stored=False)}"

    def perform(self, doing: Doing) -> Outcome:
        entries = self._read(doing)
        for note in entries.notes:
            doing.log(note)
        with doing.in_console():
            summary = self._applied(entries, is_stored=True)
            doing.counted(entries.tally)
        return Outcome(entries.tally.loaded, summary=summary)

    def _read(self, doing: Doing | None) -> Entries:
        from engine.entry_reading import read_entries  # it brings Polars, which starting a run must not wait for

        plan = completed(self.load, AT_TURN)
        if not doing:
            return read_entries(plan, self.shape, settings.INBOX)
        return read_entries(plan, self.shape, settings.INBOX, doing.label, doing.progress)

    def _applied(self, entries: Entries, *, is_stored: bool) -> str:
        name = self.load.target.table
        if not entries.rows:
            if self.load.mode == "replace":
                raise DataError(f'The source has no rows, and Replace never empties "{name}". Nothing was changed.')
            return f'The source has no rows, so "{name}" stays as it is.'
        try:
            change = self.change(entries, is_stored=is_stored)
        except EntryError as error:
            raise DataError(f"{entries.place(error.at_fault)}: {error} Nothing was changed.") from None
        return " ".join([f'{self.shape.noun.title()} of "{name}": {change}.', *entries.notices])
