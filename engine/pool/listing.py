"""Lists a pattern's files, in the order in which their rows are loaded."""

import re
from pathlib import Path

from engine.inbox import find_paths

_NUMBER = re.compile("[0-9]+")


def list_files(inbox: Path, pattern: str) -> list[str]:
    """2 comes before 10."""
    return sorted(find_paths(inbox, pattern), key=_natural_order)


def _natural_order(path: str) -> str:
    """One text for each of very many names, which takes far less room than a list of their pieces."""
    return _NUMBER.sub(_by_length, path.casefold()) + "\0" + path


def _by_length(found: re.Match[str]) -> str:
    digits = found[0].lstrip("0")
    return f"0{chr(len(digits) + 1)}{digits}"
