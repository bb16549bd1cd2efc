import pytest
import yaml

from console import definitions_file

QUARTER = [
    {"name": "Jan-26", "start": "2026-01-01", "end": "2026-01-31", "year": "FY26", "source_period": "01"},
    {"name": "Feb-26", "start": "2026-02-01", "end": "2026-02-28", "year": "FY26", "source_period": "02"},
    {"name": "Mar-26", "start": "2026-03-01", "end": "2026-03-31", "year": "FY26", "source_period": ["03", "Mar"]},
    {"name": "Adj-26", "year": "FY26", "source_period": "13"},
    {"name": "BegBalance-26", "year": "FY26", "source_period": "0"},
]
DEFINITIONS = {
    "periods": [period | {"source_year": "2026"} for period in QUARTER],
    "categories": [{"name": "Actual", "target_scenario": "ACT"}, {"name": "Budget"}],
    "locations": [{"name": "Lyon"}, {"name": "Oslo"}],
}


@pytest.fixture
def apply(db):
    def apply(**sections):
        definitions_file.apply(yaml.safe_dump(sections, sort_keys=False).encode())

    return apply


@pytest.fixture
def quarter(apply):
    """Three months of FY26 with an adjustment and a beginning balance, two categories and two locations."""
    apply(**DEFINITIONS)


@pytest.fixture
def books(deck):
    """The same definitions, where loads can run."""
    deck.apply(**DEFINITIONS)
    return deck


@pytest.fixture
def standard(define, quarter):
    """Saves the integration GL in Standard mode. `source` adds to its keys."""

    def save(source=None, **keys):
        source = {"connection": "erp", "table": "ledger", **(source or {})}
        return define(**{"mode": "standard", "location": "Lyon", "category": "Actual", "source": source} | keys)

    return save
