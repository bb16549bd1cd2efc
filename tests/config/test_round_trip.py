from pathlib import Path

import pytest
import yaml

from connections.spec import ensure_warehouse
from console import definitions_file
from console.kinds import KINDS

DEMO = Path(__file__).parents[2] / "pipelines" / "demo" / "definitions.yaml"
THE_OTHER_KINDS = """
connections: [{name: erp, url: "postgresql://reader:hunter2@erp.invalid/erp?sslmode=require", description: "Köln: 'A'"}]
mail_servers: [{name: Mail, host: mail.invalid, user: me, password: hunter2, sender: me@mail.invalid}]
webhooks: [{name: Chat, url: "https://chat.invalid/hunter2", secret: hunter2, runs: [{kind: pipeline, name: DEMO}]}]
retention: [{name: Retention, run_days: 400, staging_hours: 0}]
defaults: [{name: System, period: previous}]
rate_tables:
  - name: "NO"
    rates: [{period: Jan-05, from: SEK, to: EUR, average: 0.09120, ending: 0.000000905}]
locations:
  - name: "0010"
    mappings: {account: [{type: explicit, source: "null", target: "1e3", description: "two\\nlines "}]}
schedules:
  - name: Month end
    run: {kind: batch, name: Everything}
    when: {repeat: monthly, day: 1, at: "02:30", time_zone: Europe/Berlin, until: 2040-12-31}
    paused: true
batch_groups: [{name: Finance}]
batches:
  - {name: Ledgers, type: data, group: Finance, execution: parallel, timeout: 10M, jobs: [Demo ledger, Demo budget]}
  - {name: Everything, type: batch, jobs: [Ledgers]}
  - name: Subsidiaries
    type: open
    directory: europe
    expected: [{file: "*~Lyon~*", by: {repeat: monthly, day: 3, at: "07:00", time_zone: Europe/Paris}}]
replication_groups: [{name: Finance, max_parallel_jobs: 6}]
replications:
  - name: Documents
    group: Finance
    source:
      connection: erp
      table: documents
      filters: [{column: company, any: [{op: "=", value: "0010"}, {op: between, value: ["1000", "9000"]}]}]
    target: {connection: warehouse, table: documents}
    ranges: {column: company, bounds: ["2000", "5000"]}
"""


@pytest.mark.long
def test_an_export_of_every_kind_applies_to_an_empty_home_which_exports_the_same_text(db, new_console):
    ensure_warehouse()
    definitions_file.apply(DEMO.read_bytes())
    definitions_file.apply(THE_OTHER_KINDS.encode())
    exported = definitions_file.export()
    assert set(yaml.safe_load(exported)) == {kind.section for kind in KINDS.values()}
    assert "hunter2" not in exported

    empty = new_console(workers=1)
    (file := empty.folder / "export.yaml").write_text(exported)
    done = empty.cli("apply", file)
    assert done.returncode == 0, done.stderr
    assert empty.cli("export").stdout == exported
