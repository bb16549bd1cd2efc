"""The tables in which a target database keeps rows: all those of Standard loads, and the invalid ones of others."""

# A row's arrays follow its load's `sources`, `fields` and `mapped`. Its origin is the load that first read it.
# Its oddities are what the reader knew of its cells besides their text, as JSON.
TABLES = """
    create table if not exists {schema}.imports (
        load uuid primary key, position bigint generated always as identity, description jsonb not null,
        is_expired boolean not null default false, undoable_columns text
    );
    create table if not exists {schema}.kept_rows (
        load uuid not null, origin uuid not null, line bigint not null, batch integer not null,
        was_sent boolean not null, period text, status text not null, member text, problem text, unmapped text,
        source text[] not null, target text[] not null, input text[] not null, rule text[] not null,
        oddities text
    );
    create index if not exists kept_rows_of_a_load on {schema}.kept_rows (load, period, status);
    create table if not exists {schema}.kept_versions (
        position bigint generated always as identity primary key, load uuid not null,
        integration text not null, integration_key text not null, category text not null, category_key text not null,
        period text not null, period_key text not null, parts jsonb not null
    );
    create index if not exists kept_versions_by_name on {schema}.kept_versions (integration);
    create index if not exists kept_versions_by_key on {schema}.kept_versions (integration_key);
    create table if not exists {schema}.undo_rows (
        load uuid not null, is_before boolean not null, content text not null
    );
    create index if not exists undo_rows_of_a_load on {schema}.undo_rows (load)
"""
