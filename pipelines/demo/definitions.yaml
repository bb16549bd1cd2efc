# In the order in which they are added: a definition comes after those that it names.
# All integrations share one calendar, so the demo's year is long past, and out of the way of a real one.
periods:
  - {name: Jan-05, start: 2005-01-01, end: 2005-01-31, year: FY05}
  - {name: Feb-05, start: 2005-02-01, end: 2005-02-28, year: FY05}
  - {name: Mar-05, start: 2005-03-01, end: 2005-03-31, year: FY05}
  - {name: Apr-05, start: 2005-04-01, end: 2005-04-30, year: FY05}
  - {name: May-05, start: 2005-05-01, end: 2005-05-31, year: FY05}
  - {name: Jun-05, start: 2005-06-01, end: 2005-06-30, year: FY05}
  - {name: Jul-05, start: 2005-07-01, end: 2005-07-31, year: FY05}
  - {name: Aug-05, start: 2005-08-01, end: 2005-08-31, year: FY05}
  - {name: Sep-05, start: 2005-09-01, end: 2005-09-30, year: FY05}
  - {name: Oct-05, start: 2005-10-01, end: 2005-10-31, year: FY05}
  - {name: Nov-05, start: 2005-11-01, end: 2005-11-30, year: FY05}
  - {name: Dec-05, start: 2005-12-01, end: 2005-12-31, year: FY05}

categories:
  - {name: Demo actual, target_scenario: Actual}

dimensions:
  - name: Demo entity
    members:
      - {name: Group}
      - {name: DACH, parent: Group, alias: Germany and Austria}
      - {name: DE01, parent: DACH, alias: München}
      - {name: DE02, parent: DACH, alias: Köln}
      - {name: AT01, parent: DACH, alias: Wien}

locations:
  - name: Demo subsidiaries
    mappings:
      account:
        - {type: explicit, source: "0420", target: Equipment}
        - {type: explicit, source: "1400", target: Receivables}
        - {type: explicit, source: "1600", target: Payables}
        - {type: explicit, source: "9100", target: IGNORE, description: A statistical account}
        - {type: between, source: ["4100", "4199"], target: Salaries}
        - {type: in, source: ["1000", "1200"], target: Cash}
        - {type: like, source: "4*", target: Other expenses}
        - {type: like, source: "8*", target: Revenue}
      entity:
        - {type: explicit, source: München, target: DE01}
        - {type: explicit, source: Köln, target: DE02}
        - {type: explicit, source: Wien, target: AT01}

applications:
  - name: Demo consolidation
    connection: warehouse
    plan_types: [{name: Financials, table: demo.subsidiaries}]
    default_pov: {period: Dec-05}

integrations:
  - name: Demo subsidiaries
    description: A trial balance as German accounting software saves it, mapped, checked and kept for the workbench
    mode: standard
    application: Demo consolidation
    location: Demo subsidiaries
    category: Demo actual
    source: {files: demo/trial_balance.csv}
    columns:
      - {name: scenario, value: $CATEGORY}
      - {name: period, value: $PERIOD}
      - {name: entity, from: Standort}
      - {name: account, from: Konto}
      - {name: amount, debit: Soll, credit: Haben, type: "decimal(18,2)"}
    target:
      connection: warehouse
      table: demo.subsidiaries
      key: [scenario, period, entity, account]
      amounts: [amount]
      marks: {entity: entity}
      dimensions: {entity: Demo entity}
    export_mode: replace
    checks: [{type: balance}]

  - name: Demo budget
    description: Quarterly budgets from a CSV file in the inbox
    source: {files: demo/budget.csv}
    columns:
      - {name: cost_centre, from: Cost centre}
      - {name: quarter, from: Quarter}
      - {name: budget, from: Budget, type: "decimal(18,2)"}
    target: {connection: warehouse, table: demo.budget, key: [cost_centre, quarter], amounts: [budget]}
    export_mode: merge

  - name: Demo ledger
    description: Every journal line, replacing the periods that it holds
    source: {connection: warehouse, table: demo.journal_lines}
    target: {connection: warehouse, table: demo.general_ledger, amounts: [debit, credit], clear_region: [period]}
    export_mode: replace

  - name: Demo balances
    description: Journal lines summed by entity, account and period
    source: {connection: warehouse, table: demo.journal_lines}
    columns: [{name: entity}, {name: account}, {name: period}, {name: debit}, {name: credit}]
    target: {connection: warehouse, table: demo.balances, key: [entity, account, period], amounts: [debit, credit]}
    export_mode: merge

  - name: Demo spending
    description: Operating expenses by cost centre and period
    source:
      connection: warehouse
      table: demo.journal_lines
      filters: [{column: account, op: like, value: "6*"}]
    columns: [{name: cost_centre}, {name: period}, {name: spent, from: debit}]
    target: {connection: warehouse, table: demo.spending, key: [cost_centre, period], amounts: [spent]}
    export_mode: merge

  - name: Demo invoices
    description: XML files as one load. Drop another beside them, or change one, and run it again
    source: {files: demo/invoice-*.xml, record: Line}
    columns:
      - {name: invoice, from: ../ID}
      - {name: account, from: Account}
      - {name: currency, from: Amount/@currency}
      - {name: amount, from: Amount, type: "decimal(18,2)"}
    target: {connection: warehouse, table: demo.invoice_lines, amounts: [amount]}
    export_mode: append
    on_error: reject_files

pipelines:
  - code: DEMO
    name: Demo month-end close
    variables:
      WORKBOOK: {label: Name of the workbook, required: true, default: spending}
    stages:
      - name: reference
        title: Reference data
        jobs:
          - {type: integration, title: Budget, integration: Demo budget}
      - name: ledger
        title: General ledger
        jobs:
          - {type: smart_split, title: Journal lines, integration: Demo ledger, dimension: entity, method: single}
          - {type: integration, title: Subsidiaries, integration: Demo subsidiaries}
      - name: reporting
        title: Reporting
        parallel: true
        jobs:
          - type: smart_split
            title: Trial balance
            integration: Demo balances
            dimension: account
            method: group
            groups: 6
            publish_each: true
          - {type: integration, title: Spending, integration: Demo spending}
      - name: sign-off
        title: Sign-off
        jobs:
          - type: check
            title: Debits agree with the journal
            connection: warehouse
            table: demo.balances
            amount: debit
            must: equal
            other_query: select sum(debit) from demo.journal_lines
          - type: export
            title: Spending workbook
            connection: warehouse
            table: demo.spending
            file: demo/$WORKBOOK.xlsx
            overwrite: true

replications:
  - name: Demo documents
    description: Start it, change demo.documents, and watch the copy follow.
    source:
      connection: warehouse
      table: demo.documents
      filters: [{column: fiscal_year, op: ">=", value: "2024"}]
    target: {connection: warehouse, table: demo.recent_documents}
    ranges: {column: company, bounds: ["2000", "5000", "8000"]}

dtp_templates:
  - name: Demo tolerant
    description: Loads the valid rows, and keeps the others in the error stack
    folder: Demo
    error_handling: valid_reporting

partitioned_objects:
  - name: Demo balances
    description: A cube by half-year. Change its template, and its DTPs show as drifted.
    kind: cube
    connection: warehouse
    table: demo.balance_cube
    columns: [{name: period}, {name: entity}, {name: account}, {name: amount, type: "decimal(18,2)"}]
    amounts: [amount]
    partitions:
      - {name: First half, filters: [{column: period, op: between, value: ["2025-01", "2025-06"]}]}
      - {name: Second half, filters: [{column: period, op: between, value: ["2025-07", "2025-12"]}]}
    dtps:
      - template: Demo tolerant
        source: {connection: warehouse, table: demo.journal_lines}
        columns: [{name: amount, debit: debit, credit: credit}]
