"""The rows of a source that holds members or exchange rates, rather than data for a target table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.errors import LoadError
from engine.tally import Tally

_LINES_NAMED = 8


@dataclass(frozen=True)
class Shape:
    """The columns that such a source has. Each is known by its name in any case, or by another usual one."""

    noun: str
    spellings: Mapping[str, tuple[str, ...]]
    required: tuple[str, ...]
    numbers: tuple[str, ...]
    max_rows: int
    dates: tuple[str, ...] = ()

    def matched(self, columns: Sequence[str]) -> dict[str, str]:
        """The loaded column for each of its own that is there."""
        found = {}
        for name, others in self.spellings.items():
            exact = [each for each in columns if _plain(each) == _plain(name)]
            match exact or [each for each in columns if _plain(each) in map(_plain, others)]:
                case [column]:
                    found[name] = column
                case [first, second, *_]:
                    raise LoadError(f'Both "{first}" and "{second}" could be the column "{name}". Load only one.')
        if lacking := [name for name in self.required if name not in found]:
            raise LoadError(
                f'A load of {self.noun} needs the column "{lacking[0]}", and has only {", ".join(columns)}. '
                "Give a column that target name."
            )
        return found


@dataclass(frozen=True)
class Entries:
    columns: tuple[str, ...]  # those of the shape's that are there
    rows: list[dict[str, str | None]]
    lines: list[int] | None  # None for a table
    label: str
    tally: Tally
    notes: list[str]  # for the log
    notices: list[str]  # for the run's message

    def place(self, positions: Sequence[int]) -> str:
        if not (self.lines and positions):
            return self.label
        named = [str(self.lines[at]) for at in positions[:_LINES_NAMED]]
        if len(positions) > _LINES_NAMED:
            named.append(f"{len(positions) - _LINES_NAMED:,} more")
        lines = f"lines {', '.join(named[:-1])} and {named[-1]}" if named[1:] else f"line {named[0]}"
        return f"{self.label}, {lines}"


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
