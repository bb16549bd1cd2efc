"""Proposes the columns of an XML source: which paths, under which names, of which types."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from engine.files.opening import open_content
from engine.files.proposal import proposed_types
from engine.files.xml import XmlReader
from engine.files.xml_paths import value_path
from engine.files.xml_tree import Offered, sample_tree
from engine.layout import MAX_NAME_BYTES
from engine.sources import FileSource

MAX_PROPOSED = 15
_ANCESTORS_ID = r"(?i)(?:\.\./)+@?(?:id|number|no|code)"


class Proposed(NamedTuple):
    path: str
    name: str
    type: str


def proposed_columns(
    source: FileSource, inbox: Path, paths: Sequence[str] = (), taken: Collection[str] = ()
) -> list[Proposed]:
    """For these paths, or else for the record's nearest values and the IDs of its ancestors."""
    with open_content(source, inbox) as content:
        tree, record = sample_tree(content, source.encoding), source.record or ""
        reader = XmlReader(content, source, ())
        reader.columns = list(paths) or _nearest(tree.paths(record))
        types = proposed_types(reader)
    elements = next((branch.names for branch in tree.branches(record)), ())
    proposed, names = [], set(taken)
    for path in reader.columns:
        name = plain = _name(path, elements)
        number = 1
        while name in names:
            name = f"{plain}_{(number := number + 1)}"
        names.add(name)
        proposed.append(Proposed(path, name, types[path]))
    return proposed


def _nearest(offered: Sequence[Offered]) -> list[str]:
    """Never the first of several, which would pass over the others unasked."""
    single = [each.path for each in offered if not each.is_first_of_several]
    own = [path for path in single if not path.startswith("..")]
    nearest = set(sorted(own, key=lambda path: path.count("/"))[:MAX_PROPOSED])
    return [path for path in single if re.fullmatch(_ANCESTORS_ID, path)] + [path for path in own if path in nearest]


def _name(text: str, elements: Sequence[str]) -> str:
    """`../ID` of an invoice's line is invoice_id."""
    path = value_path(text)
    parts = [*(step.name for step in path.steps), path.attribute or ""]
    if path.up < len(elements) and (not any(parts) or (path.up and len(path.steps) <= 1)):
        parts.insert(0, elements[-1 - path.up])
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", " ".join(parts))
    words = list(dict.fromkeys(re.findall(r"[^\W_]+", spaced.lower())))
    room = MAX_NAME_BYTES - len("_1600")
    return "_".join(words).encode()[-room:].decode(errors="ignore").lstrip("_") or "value"
