# In the order in which they are added: a definition comes after those that it names.
integrations:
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

pipelines:
  - code: DEMO
    name: Demo month-end close
    stages:
      - name: reference
        title: Reference data
        jobs:
          - {type: integration, title: Budget, integration: Demo budget}
      - name: ledger
        title: General ledger
        jobs:
          - {type: smart_split, title: Journal lines, integration: Demo ledger, dimension: entity, method: single}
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
          - {type: integration, title: Spending, integration: Demo spending}
