"""Export modes, under Splitdeck's and Oracle's names."""

import re

from console.errors import RefusedError
from engine.plan import ExportMode

EXPORT_MODES: dict[ExportMode, str] = {
    "merge": "Updates the rows whose key is in the load, and adds the others.",
    "replace": "Empties the clear region, then adds the load.",
    "append": "Adds every row. Running it twice adds them twice.",
    "accumulate": "Adds the load's amounts to those that the target holds.",
    "subtract": "Takes the load's amounts off those that the target holds.",
}
_SPELLINGS: dict[str, ExportMode] = {
    **{mode: mode for mode in EXPORT_MODES},
    "storedata": "merge",
    "replacedata": "replace",
    "adddata": "accumulate",
    "subtractdata": "subtract",
}


def export_mode(text: str) -> ExportMode:
    if mode := _SPELLINGS.get(re.sub(r"[\s_]", "", text.lower())):
        return mode
    raise RefusedError(f'"{text}" is not an export mode. Use {", ".join(EXPORT_MODES)}.', "export_mode")
