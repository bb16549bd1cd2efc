"""dlt at its fastest settings: Arrow in, Parquet files, ADBC out. Arguments: source URL or file, target URL, table."""

import logging
import sys
import tempfile

import dlt
import pyarrow as pa

source, target, table = sys.argv[1:]
logging.disable(logging.WARNING)


def rows():
    if source.endswith(".parquet"):
        from pyarrow import parquet

        return parquet.ParquetFile(source).iter_batches(500_000)
    if "://" not in source:
        from pyarrow import csv

        reading = csv.ReadOptions(block_size=2**24)
        parsing = csv.ParseOptions(newlines_in_values=source.endswith("orders.csv"))
        converting = csv.ConvertOptions(column_types={"account": pa.string(), "amount": pa.decimal128(18, 2)})
        return (batch for batch in csv.open_csv(source, reading, parsing, converting))
    from dlt.sources.sql_database import sql_table

    read = sql_table(source, table, backend="connectorx")
    return read.add_map(with_decimals) if source.startswith("sqlite") else read


def with_decimals(rows):
    """SQLite's are floats, which ADBC cannot write into a numeric column."""
    return rows.set_column(rows.column_names.index("amount"), "amount", rows["amount"].cast(pa.decimal128(18, 2)))


with tempfile.TemporaryDirectory() as folder:
    pipeline = dlt.pipeline("peer", folder, destination=dlt.destinations.postgres(target), dataset_name="public")
    pipeline.run(rows(), table_name="ledger", loader_file_format="parquet")
