import pytest
import yaml

from console import definitions, definitions_file
from integrations.locations.spec import LOCATION


@pytest.fixture
def location(db):
    """Applies the location Lyon with these rules, by column."""

    def apply(**mappings):
        text = yaml.safe_dump({"locations": [{"name": "Lyon", "mappings": mappings}]}, sort_keys=False)
        definitions_file.apply(text.encode())
        return definitions.find(LOCATION, "Lyon")

    return apply


@pytest.fixture
def exported():
    return lambda: yaml.safe_load(definitions_file.export())["locations"][0].get("mappings", {})
