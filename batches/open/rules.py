"""Finds the integration for a location and a category, or makes it from the location's template."""

import msgspec
from msgspec import structs

from batches.open.names import Names, Place
from console import definitions
from console.errors import RefusedError
from console.models import Definition
from integrations.locations.spec import LOCATION
from integrations.spec import INTEGRATION, Integration

AUTO_CREATED = "Auto created data rule"


class Rules:
    def __init__(self) -> None:
        stored = Definition.objects.filter(kind=INTEGRATION.name)
        self.integrations = {each.name: definitions.read(INTEGRATION, each) for each in stored}
        self._names = Names(INTEGRATION.name, self.integrations)
        self._by_place: dict[Place, list[Integration]] = {}
        for each in self.integrations.values():
            if each.source.reads_files:
                self._by_place.setdefault(Place(each.location, each.category), []).append(each)

    def find(self, place: Place, auto_create: bool) -> Integration:
        """One that is not among `integrations` is yet to be created."""
        found = self.integrations[place.rule] if place.rule else self._at(place, auto_create)
        if not found.source.reads_files:
            raise RefusedError(f'"{found.name}" does not read a file, so an open batch cannot load through it.')
        return found

    def _at(self, place: Place, auto_create: bool) -> Integration:
        name = f"{place.location}_{place.category}"
        own = self._by_place.get(place, [])
        named = self._names.meant_by(name)
        if fitting := [each for each in own if each.name in named] or (own if len(own) == 1 else []):
            return fitting[0]
        if named:
            raise RefusedError(f'The integration "{named[0]}" does not load files for {place}, and no one other does.')
        if auto_create:
            return _from_template(name, place)
        if own:
            listed = ", ".join(each.name for each in own[:5])
            raise RefusedError(f"Several integrations load {place}: {listed}. Put one of them in the file's name.")
        raise RefusedError(f"No integration loads files for {place}. Add one, or turn on Auto Create Data Rule.")


def _from_template(name: str, place: Place) -> Integration:
    if not (template_name := definitions.get(LOCATION, place.location or "").template):
        raise RefusedError(
            f'"{name}" cannot be created, because the location "{place.location}" has no template integration. '
            "Choose one in the location."
        )
    template = definitions.get(INTEGRATION, template_name)
    with definitions.about(f'"{name}", which is made from "{template_name}"'):
        made = structs.replace(
            template,
            name=name,
            description=AUTO_CREATED,
            location=place.location,
            category=place.category,
            source=structs.replace(template.source, files=""),
            import_mode="replace" if template.is_standard else None,
            export_mode="replace",
            on_changed_file=None,  # it belongs to a pattern
        )
        return INTEGRATION.prepare(definitions.parse(INTEGRATION, msgspec.to_builtins(made)), None)


def create(integration: Integration) -> bool:
    """Returns False if another run has just done it."""
    with definitions.editing():
        if is_new := not Definition.objects.filter(kind=INTEGRATION.name, name=integration.name).exists():
            definitions.save(INTEGRATION, integration)
        return is_new
