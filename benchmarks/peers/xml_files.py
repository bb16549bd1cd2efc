"""Loads a folder of invoices with lxml. Arguments: the way (csv or parquet for dlt, or copy), folder, target URL."""

import io
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

from lxml import etree

way, folder, target = sys.argv[1:]
NAMESPACE = "{urn:example:invoice:2}"
NAMES = ("file", "invoice", "id", "account", "currency", "amount", "memo")
paths = sorted(Path(folder).glob("*.xml"))


def lines_of(path):
    invoice = etree.fromstring(path.read_bytes())
    number = invoice[0].text
    for line in invoice.iterchildren(f"{NAMESPACE}Line"):
        id_, account, amount, memo = line
        yield path.name, number, int(id_.text), account.text, amount.get("currency"), Decimal(amount.text), memo.text


def one_load_a_file():
    import psycopg2

    for path in paths:
        connection = psycopg2.connect(target)
        rows = "".join("\t".join(map(str, line)) + "\n" for line in lines_of(path))
        connection.cursor().copy_expert("copy ledger from stdin", io.StringIO(rows))
        connection.commit()
        connection.close()


def with_dlt():
    import dlt

    @dlt.resource(name="ledger")
    def packages():
        for start in range(0, len(paths), 2000):
            lines = [line for path in paths[start : start + 2000] for line in lines_of(path)]
            yield as_arrow(lines) if way == "parquet" else [dict(zip(NAMES, line, strict=True)) for line in lines]

    with tempfile.TemporaryDirectory() as scratch:
        pipeline = dlt.pipeline("peer", scratch, destination=dlt.destinations.postgres(target), dataset_name="public")
        pipeline.run(packages(), loader_file_format=way)


def as_arrow(lines):
    import pyarrow as pa

    columns = zip(NAMES, zip(*lines, strict=True), strict=True)
    return pa.table(
        {name: pa.array(cells, pa.decimal128(18, 2) if name == "amount" else None) for name, cells in columns}
    )


one_load_a_file() if way == "copy" else with_dlt()
