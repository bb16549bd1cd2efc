"""dlt's merge at its fastest settings: ConnectorX in, Parquet and ADBC out. Arguments: source URL, target URL."""

import os
import sys
import tempfile

import dlt
from dlt.sources.sql_database import sql_table

source, target = sys.argv[1:]
rows = sql_table(source, "ledger", backend="connectorx")
# The keys are known not to repeat, which spares dlt a sort.
merge = {"disposition": "merge", "strategy": os.environ.get("STRATEGY", "delete-insert"), "deduplicated": True}
with tempfile.TemporaryDirectory() as folder:
    pipeline = dlt.pipeline("peer", folder, destination=dlt.destinations.postgres(target), dataset_name="public")
    pipeline.run(rows, write_disposition=merge, primary_key="id", loader_file_format="parquet")
