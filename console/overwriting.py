"""Keeps one administrator from saving over another's change without knowing it."""

import hashlib

import msgspec
from django import forms

from console.errors import RefusedError
from console.history.models import Version
from console.models import Definition


def watch(form: forms.BaseForm, subject: object) -> None:
    """`subject` is what is stored of that which the form edits. <c-form-errors> carries its digest in the page."""
    form.seen = form.data.get("seen", "") if form.is_bound else digest(subject)  # type: ignore[attr-defined]


def is_outdated(form: forms.BaseForm, subject: object) -> bool:
    """Only once: the form that is then shown can be saved."""
    if form.data.get("seen", "") in ("", now := digest(subject)):
        return False
    form.seen = now  # type: ignore[attr-defined]
    return True


def refuse_if_changed(form: forms.BaseForm, subject: object, definition: Definition) -> None:
    if not is_outdated(form, subject):
        return
    author = Version.objects.filter(key=definition.key).values_list("author", flat=True).first()
    raise RefusedError(
        f"This was changed after you opened it, so nothing was saved. The last to change the {definition} was "
        f"{author or 'someone else'}. Open it again to see their version, or save again to replace it."
    )


def digest(subject: object) -> str:
    return hashlib.sha256(msgspec.json.encode(subject, enc_hook=str, order="deterministic")).hexdigest()[:24]
