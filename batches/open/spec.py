"""What an open batch adds to a batch definition: its folder, how its file names are read, and what it expects."""

from typing import Annotated, Literal

from msgspec import Meta

from connections.inbox import check_names
from console.errors import RefusedError
from console.kinds import Name, Spec
from engine.errors import LoadError
from runs.schedules.timing import Timing, checked

Separator = Literal["~", "@", ";", "_"]
MAX_EXPECTED = 200


class Expected(Spec, frozen=True, kw_only=True):
    file: Name  # a name, in which * and ? are wildcards
    by: Timing


class OpenSettings(Spec, frozen=True, kw_only=True):
    directory: Annotated[str, Meta(max_length=200)] = ""
    separator: Separator = "~"
    auto_create: bool = False
    watch: bool = False
    expected: Annotated[tuple[Expected, ...], Meta(max_length=MAX_EXPECTED)] = ()


def folder_of(settings: OpenSettings, multi_period: bool) -> str:
    """Its path in the inbox."""
    parts = [part.strip() for part in settings.directory.replace("\\", "/").split("/")]
    return "/".join(["batches", "openbatchml" if multi_period else "openbatch", *filter(None, parts)])


def check_open(settings: OpenSettings, multi_period: bool) -> None:
    try:
        check_names(folder_of(settings, multi_period))
    except (LoadError, RefusedError) as error:
        raise RefusedError(str(error), "directory") from None
    for number, expected in enumerate(settings.expected):
        if "/" in expected.file or not expected.file.strip():
            raise RefusedError("This must be a file's name or a pattern, without a folder.", f"expected[{number}].file")
        try:
            checked(expected.by)
        except RefusedError as refusal:
            reason = str(refusal).replace("This schedule", "This deadline")
            raise RefusedError(reason, f"expected[{number}].by.{refusal.field}") from None
