"""Chooses the file that stands for a pattern in the editor and its previews."""

from collections import Counter
from heapq import nsmallest
from pathlib import Path

from engine.errors import LoadError
from engine.files.content import content_of
from engine.files.xml_tree import looks_like_xml, sample_tree
from engine.inbox import find_file, find_paths, is_pattern

_VOTERS = 7


def sample_file(inbox: Path, path: str, encoding: str | None = None) -> Path:
    """The first by name of the usual kind, so that a broken one does not stand in the way."""
    if not (first := nsmallest(_VOTERS, find_paths(inbox, path)) if is_pattern(path) else []):
        return find_file(inbox, path)
    kinds = {each: kind for each in first if (kind := _kind(inbox, each, encoding)) is not None}
    counts = Counter(kinds.values())
    return inbox / max(kinds, key=lambda each: counts[kinds[each]], default=first[0])


def _kind(inbox: Path, path: str, encoding: str | None) -> str | None:
    """For XML, its outermost element. None if it is empty or cannot be read."""
    try:
        with content_of(inbox / path, path) as content:
            if looks_like_xml(content):
                return sample_tree(content, encoding).root.name
            return "" if content.read(0, 1) else None
    except LoadError:
        return None
