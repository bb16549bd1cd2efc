"""Standard mode: imported rows are kept for each point of view, and exported from there."""

from typing import Literal

from msgspec import Struct

ImportMode = Literal["append", "replace", "map_and_validate", "no_import"]


class Standard(Struct, frozen=True):
    import_mode: ImportMode = "replace"
    retention_days: int | None = None  # None keeps rows until they are replaced

    @property
    def reads_kept_rows(self) -> bool:
        """In place of the source."""
        return self.import_mode in ("map_and_validate", "no_import")


def mode_title(mode: str) -> str:
    """Of an import or export mode."""
    return mode.replace("_", " ").title().replace(" And ", " and ")
