"""Keeps an operator's variables from reaching data that is not granted."""

from collections.abc import Iterable, Mapping

from django.core.exceptions import PermissionDenied

from connections.granted_files import check_may_use
from console.access.rights import Rights
from runs.runnables import Variable


def check_may_give(
    rights: Rights, asked: Iterable[Variable], defaults: Mapping[str, str], given: Mapping[str, str]
) -> None:
    if rights.may_edit:
        return
    for variable in asked:
        default = defaults.get(variable.name, "")
        if (value := given.get(variable.name, default)).strip() == default.strip():
            continue
        if variable.operators_give == "nothing":
            raise PermissionDenied(f"Only an administrator can change {variable.label}.")
        if variable.operators_give == "a choice" and value.casefold() not in ("", *map(str.casefold, variable.choices)):
            raise PermissionDenied(f'{variable.label} has no choice "{value}".')
        if variable.is_file and value:
            check_may_use(rights, value)
