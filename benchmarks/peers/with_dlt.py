"""dlt at its fastest settings: Arrow in, Parquet files, ADBC out. Arguments: source URL or file, target URL, table."""

import sys
import tempfile

import dlt
import pyarrow as pa
from dlt.sources.sql_database import sql_table
from pyarrow import csv

source, target, table = sys.argv[1:]


@dlt.resource(name="ledger")
def from_csv():
    types = {"account": pa.string(), "amount": pa.decimal128(18, 2)}
    yield from csv.open_csv(
        source, csv.ReadOptions(block_size=2**24), convert_options=csv.ConvertOptions(column_types=types)
    )


rows = from_csv() if source.endswith(".csv") else sql_table(source, table, backend="connectorx")
with tempfile.TemporaryDirectory() as folder:
    pipeline = dlt.pipeline("peer", folder, destination=dlt.destinations.postgres(target), dataset_name="public")
    pipeline.run(rows, table_name="ledger", loader_file_format="parquet")
