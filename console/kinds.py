"""The kinds of definition. Each app registers its own, and storage, YAML and references work for all of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

from msgspec import Meta, Struct

from console.references import Rename


class Spec(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A definition, or a part of one. Its fields are the public YAML keys."""


S = TypeVar("S", bound=Spec)

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Positive = Annotated[int, Meta(ge=1, le=2**31 - 1)]


def refers_to(kind: str) -> Meta:
    """Marks a text field as the name of another definition, which must exist and may be renamed."""
    return Meta(extra={"refers_to": kind})


def _unchanged(spec: S, *_: object) -> S:
    return spec


@dataclass(frozen=True)
class Bulk(Generic[S]):
    """A part of a spec that can have tens of thousands of entries. It lives in a table of its own, paged in SQL."""

    field: str  # left at its default in the stored spec, and so in what forms read and save
    store: Callable[[int, S], None]  # touches the definition with this id, and writes what a definitions file gave
    read: Callable[[int], object]  # the field's value, for an export
    # The kinds and names that its entries mention. These need not exist, but an export takes along those that do.
    mentions: Callable[[int], Iterable[tuple[str, str]]] = lambda _: ()


@dataclass(frozen=True)
class Attachment(Generic[S]):
    """Rows that belong to a definition and have a life of their own. Each function gets the definition's id first."""

    # Gets the spec before, the spec now, and whether a definitions file gave it. Returns what to keep of the spec.
    # All definitions of that file are stored by then.
    follow: Callable[[int, S | None, S, bool], S]
    check: Callable[[int, S], None] = lambda *_: None
    exported: Callable[[int, S], S] = lambda _, spec: spec
    before_restoring: Callable[[int], None] = lambda _: None  # an earlier version, which then comes as from a file


@dataclass(frozen=True)
class Kind(Generic[S]):
    name: str
    section: str  # its key in a definitions file, and the namespace of its pages
    spec: type[S]
    identity: str = "name"
    # Checks a spec by itself and returns what to store; gets the stored spec that it replaces, if any.
    prepare: Callable[[S, S | None], S] = _unchanged
    # Checks a stored spec against the definitions that it refers to.
    check: Callable[[S], object] = _unchanged
    # What a definitions file shows of it, or None to leave it out.
    exported: Callable[[S], S | None] = _unchanged
    bulk: Bulk[S] | None = None
    is_local: bool = False  # whether it belongs to one console's surroundings, so that an import leaves it alone
    is_grantable: bool = False  # to a group of users
    granted_with: str = ""  # the kind of definition that it names, and whose grant covers it
    is_saved_unchanged: bool = False  # where saving does more than store it, as in restarting a stopped schedule
    any_case: bool = False  # whether its names match in any letter case
    # Passes on the names that `refers_to` cannot mark, because their field also holds other things.
    relinked: Callable[[S, Rename], S] = _unchanged
    # Gets its old name and its new one, for rows that name it and are no definitions.
    on_rename: Callable[[str, str], None] = lambda *_: None
    attachments: list[Attachment[S]] = field(default_factory=list)

    def name_of(self, spec: S) -> str:
        return str(getattr(spec, self.identity))


KINDS: dict[str, Kind[Any]] = {}


def register(kind: Kind[S]) -> Kind[S]:
    KINDS[kind.name] = kind
    return kind
