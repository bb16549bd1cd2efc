"""Makes specs of plain data, and says in a refusal which definition and key it is about."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from console.errors import RefusedError
from console.kinds import Kind, S


def parse(kind: Kind[S], data: object) -> S:
    """A spec from plain data, in which numbers and booleans may be spelled as text."""
    try:
        spec = msgspec.convert(data, kind.spec, strict=False)
    except msgspec.ValidationError as error:
        raise _in_plain_words(str(error)) from None
    if re.search(rb"(?<!\\)(\\\\)*\\u0000", msgspec.json.encode(spec)):
        raise RefusedError("A value holds a NUL character, which PostgreSQL cannot store.")
    return spec


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Makes a refusal say which definition it is about."""
    try:
        yield
    except RefusedError as refusal:
        where = f"{subject}, {refusal.field}" if refusal.field else subject
        raise RefusedError(f"In {where}: {refusal}") from None


@contextmanager
def within(path: str) -> Iterator[None]:
    """Makes a refusal about a part of a spec name its key from the top."""
    try:
        yield
    except RefusedError as refusal:
        raise RefusedError(str(refusal), f"{path}.{refusal.field}" if refusal.field else path) from None


_PLAIN_WORDS = {
    r"Object contains unknown field `(.*)`": r'"\1" is not a known key.',
    r"Object missing required field `(.*)`": r'The key "\1" is missing.',
    r"Invalid (?:enum )?value '?(.*?)'?": r'"\1" is not one of the allowed values.',
    r"Expected `str` of length >= 1": "This cannot be empty.",
    r"Expected `str` of length <= (\d+)": r"This can be at most \1 characters long.",
    r"Expected `int` >= (\d+)": r"This must be at least \1.",
    r"Expected `int` <= (\d+)": r"This must be at most \1.",
    r"Expected `int.*": "This must be a whole number.",
    r"Invalid RFC3339 encoded date": "This must be a date, written as in 2026-03-31.",
    r"Expected `bool.*": "This must be true or false.",
    r"Expected `array.*`, got .*": "This must be a list.",
    r"Expected `object.*": "This must be a set of keys and values.",
    r"Expected `str( \| null)?`, got .*": "This must be one value.",
}


def _in_plain_words(message: str) -> RefusedError:
    reason, _, path = message.partition(" - at `$")
    for pattern, words in _PLAIN_WORDS.items():
        if found := re.fullmatch(pattern, reason, re.DOTALL):
            reason = found.expand(words)
            break
    return RefusedError(reason, path.strip(".`"))
