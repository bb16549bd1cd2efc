batches:
- name: Tills
  group: Finance
  type: open
batch_groups:
- name: Finance
categories:
- name: Actual
  target_scenario: ACT
integrations:
- name: Balances
  mode: standard
  location: Plants
  category: Actual
  source:
    files: balances/*.csv
  columns:
  - name: period
    value: $PERIOD
  - name: account
  - name: amount
    type: decimal(18,2)
  target:
    connection: warehouse
    table: balances
    key:
    - period
    - account
    amounts:
    - amount
  import_mode: append
  export_mode: merge
- name: Costs
  source:
    files: costs/*.csv
  columns:
  - name: account
  - name: amount
    type: decimal(18,2)
  target:
    connection: warehouse
    table: costs
    key:
    - account
    amounts:
    - amount
  export_mode: accumulate
- name: Invoices
  source:
    files: invoices/*.csv
  columns:
  - name: account
  - name: amount
    type: decimal(18,2)
  target:
    connection: warehouse
    table: invoices
    amounts:
    - amount
  export_mode: append
  on_changed_file: replace
- name: Prices
  source:
    files: prices/*.csv
  columns:
  - name: account
  - name: amount
    type: decimal(18,2)
  target:
    connection: warehouse
    table: prices
    key:
    - account
    amounts:
    - amount
  export_mode: merge
- name: Takings
  mode: standard
  location: Shops
  category: Actual
  source:
    files: takings.csv
  columns:
  - name: period
    value: $PERIOD
  - name: account
  - name: amount
    type: decimal(18,2)
  target:
    connection: warehouse
    table: takings
    key:
    - period
    - account
    amounts:
    - amount
  export_mode: accumulate
locations:
- name: Plants
- name: Shops
  mappings:
    account:
    - type: like
      source: 4*
      target: Sales
partitioned_objects:
- name: Orders
  kind: datastore
  connection: warehouse
  table: order_store
  columns:
  - name: id
    type: integer
  - name: region
  - name: amount
  key:
  - id
  - region
  amounts:
  - amount
  partitions:
  - name: EU
    filters:
    - column: region
      op: '='
      value: EU
  dtps:
  - source:
      connection: warehouse
      table: orders
    settings:
      error_handling: valid_reporting
- name: Sales
  kind: cube
  connection: warehouse
  table: sales
  columns:
  - name: region
  - name: amount
  amounts:
  - amount
  partitions:
  - name: EU
    filters:
    - column: region
      op: '='
      value: EU
  dtps:
  - source:
      object: Orders
    settings:
      extraction: delta
- name: Spending
  kind: cube
  connection: warehouse
  table: spending
  columns:
  - name: account
  - name: amount
  amounts:
  - amount
  dtps:
  - source:
      connection: warehouse
      table: costs
periods:
- name: Jan-26
  start: '2026-01-01'
  end: '2026-01-31'
  year: FY26
replications:
- name: Order copy
  source:
    connection: warehouse
    table: orders
  target:
    connection: warehouse
    table: order_copy
