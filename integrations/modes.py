"""Import and export modes, under Splitdeck's and Oracle's names."""

import re
from collections.abc import Mapping
from typing import TypeVar

from console.errors import RefusedError
from engine.plan import ExportMode
from engine.standard import ImportMode, mode_title

M = TypeVar("M", bound=str)

MODES = {
    "quick": "Sends the source's rows straight to the target, and keeps none.",
    "standard": "Keeps the imported rows for each location, category and period, and exports from those.",
}
IMPORT_MODES: dict[ImportMode, str] = {
    "replace": "Drops the rows that are kept for the run's periods, then reads the source.",
    "append": "Reads the source, and adds its rows to those that are kept.",
    "map_and_validate": "Reads no source. Maps and validates the kept rows again.",
    "no_import": "Reads no source. Exports the kept rows as they are.",
}
EXPORT_MODES: dict[ExportMode, str] = {
    "merge": "Updates the rows whose key is in the load, and adds the others.",
    "replace": "Empties the clear region, then adds the load.",
    "append": "Adds every row. Running it twice adds them twice, except for a pattern's files.",
    "accumulate": "Adds the load's amounts to those that the target holds.",
    "subtract": "Takes the load's amounts off those that the target holds.",
    "no_export": "Leaves the target as it is, and only keeps the rows. For Standard mode.",
}
_ORACLE_IMPORTS: dict[str, ImportMode] = {"recalculate": "map_and_validate", "none": "no_import"}
_ORACLE_EXPORTS: dict[str, ExportMode] = {
    "storedata": "merge",
    "replacedata": "replace",
    "adddata": "accumulate",
    "subtractdata": "subtract",
    "none": "no_export",
}


def load_mode(text: str) -> str:
    for mode in MODES:
        if mode == _bare(text):
            return mode  # the constant itself: msgspec tells a default, which it omits, by identity
    raise RefusedError(f'"{text}" is not a mode. Use {" or ".join(MODES)}.', "mode")


def import_mode(text: str) -> ImportMode:
    return _spelled(text, IMPORT_MODES, _ORACLE_IMPORTS, "import")


def export_mode(text: str) -> ExportMode:
    return _spelled(text, EXPORT_MODES, _ORACLE_EXPORTS, "export")


def check_combination(is_standard: bool, importing: ImportMode | None, exporting: ExportMode) -> None:
    if importing and not is_standard:
        raise RefusedError(
            f"The import mode {mode_title(importing)} acts on kept rows, and Quick mode keeps none. "
            "Leave it out, or switch the integration to Standard mode.",
            "import_mode",
        )
    if exporting == "no_export" and not is_standard:
        raise RefusedError(
            "No Export would do nothing, since Quick mode keeps no rows. "
            "Choose another export mode, or switch the integration to Standard mode.",
            "export_mode",
        )
    if importing == "no_import" and exporting == "no_export":
        raise RefusedError("No Import with No Export would do nothing. Change one of them.", "export_mode")


def _spelled(text: str, modes: Mapping[M, str], oracle: Mapping[str, M], way: str) -> M:
    spellings = {_bare(mode): mode for mode in modes} | dict(oracle)
    if mode := spellings.get(_bare(text)):
        return mode
    raise RefusedError(f'"{text}" is not an {way} mode. Use {", ".join(modes)}.', f"{way}_mode")


def _bare(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower().replace("&", "and"))
