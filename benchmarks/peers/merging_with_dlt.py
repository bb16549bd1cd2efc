"""dlt's merge at its fastest settings: ConnectorX in, Parquet and ADBC out. Arguments: source URL, target URL."""

import logging
import sys
import tempfile

import dlt
from dlt.sources.sql_database import sql_table

source, target = sys.argv[1:]
logging.disable(logging.WARNING)
rows = sql_table(source, "ledger", backend="connectorx")
# Into a filled table upsert is quicker than delete-insert, and into an empty one they are level.
merge = {"disposition": "merge", "strategy": "upsert"}
with tempfile.TemporaryDirectory() as folder:
    pipeline = dlt.pipeline("peer", folder, destination=dlt.destinations.postgres(target), dataset_name="public")
    pipeline.run(rows, write_disposition=merge, primary_key="id", loader_file_format="parquet")
