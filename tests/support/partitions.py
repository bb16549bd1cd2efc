"""Short ways to write partitions."""


def part(name, *conditions):
    """Each condition is a column, an operator and perhaps a value."""
    keys = ("column", "op", "value")
    return {"name": name, "filters": [dict(zip(keys, each, strict=False)) for each in conditions]}


EU = part("EU", ("region", "in", ["DE", "FR"]))
US = part("US", ("region", "=", "US"))
ROWS = "values (2024, 'DE', 1), (2025, 'FR', 2), (2025, 'US', 4), (2026, 'JP', 8), (null, null, 16)"
