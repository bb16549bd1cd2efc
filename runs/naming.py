"""How a definition, such as a schedule, names something that runs."""

from console import definitions
from console.errors import RefusedError
from console.kinds import Spec
from console.models import Definition
from console.references import Rename
from console.requests import as_id
from runs.runnables import RUNNABLES, runnable


class RunnableName(Spec, frozen=True, kw_only=True):
    kind: str
    name: str

    def relinked(self, rename: Rename) -> "RunnableName":
        return RunnableName(kind=self.kind, name=rename(self.kind, self.name))

    def definition(self) -> Definition:
        return definitions.find(runnable(self.kind).kind, self.name)


def runnable_choices() -> dict[str, str]:
    """For a picker, by id: a name may change while the form is open."""
    found = Definition.objects.filter(kind__in=RUNNABLES).values_list("pk", "kind", "name")
    return {str(pk): f"{name} ({kind})" for pk, kind, name in found}


def chosen_runnable(choice: str, field: str) -> Definition:
    if found := Definition.objects.filter(kind__in=RUNNABLES, pk=as_id(choice) or 0).first():
        return found
    raise RefusedError("What was chosen has been deleted." if choice else "Choose what to run.", field)
