categories:
- name: Actual
  target_scenario: Actual
connections:
- name: erp
  url: postgresql://reader@erp.invalid/erp
integrations:
- name: Balances
  mode: standard
  location: Shops
  category: Actual
  source:
    files: balances.csv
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
  export_mode: replace
- name: Copy
  source:
    connection: warehouse
    table: lines
    max_rows_per_query: 1
  columns:
  - name: entity
  - name: amount
  - name: units
    type: integer
  target:
    connection: warehouse
    table: copied
    amounts:
    - amount
  export_mode: append
- name: Totals
  source:
    connection: warehouse
    table: lines
  columns:
  - name: entity
  - name: amount
  target:
    connection: warehouse
    table: totals
    key:
    - entity
    amounts:
    - amount
  export_mode: accumulate
locations:
- name: Shops
  mappings:
    account:
    - type: like
      source: 4*
      target: Sales
mail_servers:
- name: Mail
  host: mail.invalid
  user: me
  sender: me@mail.invalid
periods:
- name: Jan-26
  start: '2026-01-01'
  end: '2026-01-31'
  year: FY26
pipelines:
- code: CLOSE
  stages:
  - name: sum
    jobs:
    - type: integration
      integration: Totals
  - name: copy
    jobs:
    - type: smart_split
      integration: Copy
      dimension: entity
      method: single
schedules:
- name: Nightly
  run:
    kind: pipeline
    name: CLOSE
  when:
    repeat: daily
    at: 02:30
  paused: true
