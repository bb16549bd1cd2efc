# What the demo lacks.
categories: [{name: Budget}]
locations: [{name: Lyon, template: Lyon ledger, mappings: {account: [{type: explicit, source: "1000", target: Cash}]}}]
rate_tables:
  - name: Month-end rates
    rates:
      - {period: Dec-05, from: SEK, to: EUR, average: 0.0912, ending: 0.0905}
      - {period: Dec-05, from: USD, to: EUR, average: 0.8431, ending: 0.8477}
integrations:
  - name: Lyon ledger
    description: One of its accounts has no rule
    mode: standard
    location: Lyon
    category: Budget
    source: {files: lyon.csv}
    columns: [{name: period, value: $PERIOD}, {name: account}, {name: amount, type: decimal}]
    target: {connection: warehouse, table: lyon, key: [period, account], amounts: [amount]}
    export_mode: merge
batch_groups: [{name: Finance}]
batches:
  - {name: Reporting, type: data, group: Finance, execution: parallel, jobs: [Demo budget, Demo invoices]}
  - name: Subsidiaries
    type: open
    group: Finance
    directory: europe
    expected: [{file: "*Lyon*", by: {repeat: monthly, day: 3, at: "07:00", time_zone: Europe/Paris}}]
pipelines:
  - code: NIGHTLY
    name: Nightly refresh
    stages:
      - name: load
        jobs: [{type: smart_split, integration: Demo spending, dimension: cost_centre, method: single}]
      - name: finish
        jobs:
          - {type: sql, title: Rebuild the reports, connection: warehouse, statement: select pg_sleep(3500)}
          - {type: integration, integration: Demo budget}
partitioned_objects:
  - name: Freight
    description: One of its shipments has a weight that is no number
    kind: cube
    connection: warehouse
    table: freight
    columns: [{name: site}, {name: year, type: integer}, {name: weight, type: decimal}]
    amounts: [weight]
    partitions:
      - {name: North, filters: [{column: site, op: in, value: [OSL, BGO]}]}
      - {name: South, filters: [{column: site, op: in, value: [ROM, LIS]}]}
    dtps:
      - source: {connection: warehouse, table: shipments}
        settings: {error_handling: valid_no_reporting, overall_status: manual}
replication_groups: [{name: Logistics}]
replications:
  - name: Shipments
    group: Logistics
    source: {connection: warehouse, table: shipments}
    target: {connection: warehouse, table: shipments_copy}
schedules:
  - name: Month-end close
    run: {kind: pipeline, name: DEMO}
    when: {repeat: monthly, day: 1, at: "02:30", time_zone: Europe/Berlin}
    paused: true
# Nothing is sent: the mail server has no recipient, and the webhook's batch is never cancelled.
mail_servers: [{name: Mail, host: smtp.example.com, sender: splitdeck@example.com}]
webhooks: [{name: Team chat, url: "https://chat.example.com/hook", runs: [{kind: batch, name: Reporting}], outcomes: [cancelled]}]
