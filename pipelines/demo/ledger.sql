-- A year of journals, each balanced. Hashes stand in for random numbers, so every demo has the same rows.
create table if not exists demo.journal_lines as
with draws as materialized (
    select journal,
           date '2025-01-01' + (journal * 365 / 130001) as posted_on,
           -- Raising a draw to a power makes the first entities much bigger than the last.
           1 + floor(24 * power((hashint4extended(journal, 1) & 65535) / 65536.0::float8, 2.4))::int as entity,
           1 + floor(8 * power((hashint4extended(journal, 2) & 65535) / 65536.0::float8, 1.5))::int as centre,
           (hashint4extended(journal, 3) & 65535)::int % 100 as kind,
           (2000 * exp(7 * power((hashint4extended(journal, 4) & 65535) / 65536.0::float8, 1.3)))::bigint as cents
    from generate_series(1, 130000) journal
),
-- Each kind of journal takes a range of the 100 draws. A line is `net` times the amount plus `tax` times its tax.
postings (low, high, memo, line, account, net, tax) as (values
    (0, 13, 'Product invoice', 1, '1200', 1, 1), (0, 13, 'Product invoice', 2, '4000', -1, 0),
    (0, 13, 'Product invoice', 3, '2300', 0, -1),
    (14, 20, 'Service invoice', 1, '1200', 1, 1), (14, 20, 'Service invoice', 2, '4100', -1, 0),
    (14, 20, 'Service invoice', 3, '2300', 0, -1),
    (21, 40, 'Customer receipt', 1, '1000', 1, 1), (21, 40, 'Customer receipt', 2, '1200', -1, -1),
    (41, 50, 'Stock purchase', 1, '1400', 1, 0), (41, 50, 'Stock purchase', 2, '1300', 0, 1),
    (41, 50, 'Stock purchase', 3, '2000', -1, -1),
    (51, 58, 'Cost of goods sold', 1, '5000', 1, 0), (51, 58, 'Cost of goods sold', 2, '1400', -1, 0),
    (59, 69, 'Supplier payment', 1, '2000', 1, 1), (59, 69, 'Supplier payment', 2, '1000', -1, -1),
    (70, 74, 'Payroll', 1, '6000', 1, 0), (70, 74, 'Payroll', 2, '2100', -1, 0),
    (75, 78, 'Salaries paid', 1, '2100', 1, 0), (75, 78, 'Salaries paid', 2, '1000', -1, 0),
    (79, 81, 'Rent', 1, '6100', 0, 1), (79, 81, 'Rent', 2, '2000', 0, -1),
    (82, 86, 'Travel', 1, '6200', 0, 1), (82, 86, 'Travel', 2, '2000', 0, -1),
    (87, 90, 'Advertising', 1, '6300', 0, 1), (87, 90, 'Advertising', 2, '2000', 0, -1),
    (91, 93, 'Software', 1, '6400', 0, 1), (91, 93, 'Software', 2, '2000', 0, -1),
    (94, 95, 'Depreciation', 1, '6800', 0, 1), (94, 95, 'Depreciation', 2, '1590', 0, -1),
    (96, 96, 'Equipment purchase', 1, '1500', 1, 0), (96, 96, 'Equipment purchase', 2, '1000', -1, 0),
    (97, 98, 'Sales tax paid', 1, '2300', 1, 0), (97, 98, 'Sales tax paid', 2, '1000', -1, 0),
    (99, 99, 'Interest', 1, '7000', 0, 1), (99, 99, 'Interest', 2, '1000', 0, -1)
)
select journal,
       line,
       posted_on,
       to_char(posted_on::timestamp, 'YYYY-MM') as period,
       ('{US01,DE01,GB01,US02,FR01,JP01,CA01,NL01,AU01,IT01,ES01,SG01,
          CH01,SE01,BR01,IN01,MX01,PL01,IE01,KR01,DK01,NO01,NZ01,PT01}'::text[])[entity] as entity,
       ('{Sales,Operations,Engineering,Marketing,Support,Finance,Facilities,Legal}'::text[])[centre] as cost_centre,
       account,
       memo,
       (greatest(signed, 0) * 0.01)::numeric(18, 2) as debit,
       (greatest(-signed, 0) * 0.01)::numeric(18, 2) as credit
from draws
join (postings cross join generate_series(low, high) kind) using (kind)
cross join lateral (select net * cents + tax * (cents / 5) as signed) amount;

analyze demo.journal_lines;
