"""From a target cell back to the kept rows that make it up."""

from collections.abc import Mapping, Sequence

from psycopg import sql

from engine.expressions import variables_in
from engine.kept.browsing import KeptSelection
from engine.kept.imports import Import
from engine.kept.versions import Part, among
from engine.layout import Field
from engine.postgres.session import Session, compose

Cell = Mapping[str, Sequence[str | None]]  # the values of its columns, as the target spells them


def behind(kept: KeptSelection, cell: Cell) -> KeptSelection:
    """The valid rows among them whose target values are the cell's."""
    tests = {load: _matches(described, cell) for load, described in kept.imports.items()}
    # Only a valid row's values are sure to fit their types, and only CASE keeps the cast from coming first.
    matches = compose(
        "case when k.status = 'valid' and {} then {} end", kept.which, kept.by_load(tests, sql.SQL("false"))
    )
    return kept.with_status("valid").where(matches)


def may_feed(session: Session, schema: str, part: Part, described: Import, cell: Cell) -> bool:
    """A part's rows share their period and category, so one of them can rule out all. Expired rows cannot."""
    constant = {field.name: cell[field.name] for field in described.fields if field.name in cell and _is_same(field)}
    query = "select {} from (select * from {}.kept_rows k where {} and status = 'valid' limit 1) k"
    found = session.execute(compose(query, _matches(described, constant), sql.Identifier(schema), among([part])))
    return all(matches for (matches,) in found)


def _is_same(field: Field) -> bool:
    is_plain = not (field.expressions or field.is_mapped)
    return field.value is not None and is_plain and "FILE" not in variables_in(field.value)


def _matches(described: Import, cell: Cell) -> sql.Composed:
    tests: list[sql.Composable] = [sql.SQL("true")]
    for field in described.fields:
        if field.name in cell:
            value = compose("{}::{}", described.text("target", field.name), sql.SQL(field.type.sql))
            # 1.5 and 1.50 are one key, whereas types such as json have no equality.
            type_ = sql.SQL("numeric" if field.type.is_exact_number else "text")
            options = [
                compose("{0}::{1} is not distinct from {2}::{1}", value, type_, sql.Literal(each))
                for each in cell[field.name]
            ]
            tests.append(compose("({})", sql.SQL(" or ").join(options)))
    return compose("({})", sql.SQL(" and ").join(tests))
