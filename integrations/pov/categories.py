"""A category: the kind of data that a load holds, such as Actual or Budget."""

from msgspec import structs

from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, register
from integrations.models import PovLock


class Category(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    target_scenario: Name | None = None

    @property
    def scenario(self) -> str:
        return self.target_scenario or self.name


def _prepared(category: Category, previous: Category | None) -> Category:
    if not previous:
        return category
    if previous.name != category.name and not previous.target_scenario and not category.target_scenario:
        # Targets hold its rows under the old name, and locks and Replace must still find them.
        return structs.replace(category, target_scenario=previous.name)
    if category.scenario != previous.scenario and (
        lock := PovLock.objects.filter(category__name=previous.name).first()
    ):
        raise RefusedError(f"This tells which rows are locked ({lock}). Unlock them to change it.", "target_scenario")
    return category


CATEGORY = register(Kind("category", "categories", Category, prepare=_prepared))
