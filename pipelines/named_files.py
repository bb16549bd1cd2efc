"""The files that a pipeline's cards may name, which are closed to operators who are not granted the pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import msgspec

from pipelines.variable_text import names_in, replaced
from pipelines.variables import Custom, customs

_ANY = "*"
_MAX_SPELLINGS = 50  # of one path, since each is compared with every file of the inbox


def named_files(body: dict[str, Any]) -> list[str]:
    """A variable stands for its list's values, or for its default, or else for any text."""
    jobs = [job for stage in body.get("stages", ()) for job in stage.get("jobs", ())]
    declared = customs(msgspec.convert(body.get("variables", {}), dict[str, str | Custom]))
    set_by_jobs = {job.get("variable") for job in jobs}
    known = {name: it.values or [it.default or _ANY] for name, it in declared.items() if name not in set_by_jobs}
    paths = (path for job in jobs for key in ("files", "file") if (path := job.get(key)))
    return [spelling for path in paths for spelling in _spellings(path, known)]


def _spellings(path: str, known: Mapping[str, Sequence[str]]) -> Iterator[str]:
    options = {name: known.get(name, [_ANY]) for name in names_in(path)}
    if prod(map(len, options.values())) > _MAX_SPELLINGS:
        options = dict.fromkeys(options, (_ANY,))
    for values in product(*options.values()):
        spelling = replaced(path, dict(zip(options, values, strict=True)).__getitem__)
        if spelling != _ANY or not options:  # a path that is wholly left to the run says nothing of any file
            yield spelling
