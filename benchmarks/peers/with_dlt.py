"""dlt at its fastest settings: Arrow in, Parquet files, ADBC out. Arguments: table URL or CSV path, target URL."""

import sys
import tempfile

import dlt
import pyarrow as pa
from dlt.sources.sql_database import sql_table
from pyarrow import csv

source, target = sys.argv[1:]


@dlt.resource(name="ledger")
def from_csv():
    types = {"account": pa.string(), "amount": pa.decimal128(18, 2)}
    yield from csv.open_csv(
        source, csv.ReadOptions(block_size=2**24), convert_options=csv.ConvertOptions(column_types=types)
    )


rows = from_csv() if source.endswith(".csv") else sql_table(source, "ledger", backend="connectorx")
with tempfile.TemporaryDirectory() as folder:
    pipeline = dlt.pipeline("peer", folder, destination=dlt.destinations.postgres(target), dataset_name="public")
    pipeline.run(rows, loader_file_format="parquet")
