-- Document headers with a primary key, which a replication needs.
create table if not exists demo.documents (
    number integer primary key, company text not null, fiscal_year integer not null, reference text
);

insert into demo.documents
select number, to_char(10 + number * 37 % 999 * 10, 'FM0000'), 2022 + number % 4, 'Invoice ' || number
from generate_series(1, 10000) number
on conflict do nothing;
