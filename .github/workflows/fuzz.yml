name: Fuzz

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: fuzz

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make setup
      # A cache cannot be overwritten, so each night restores the latest and saves a new one.
      - uses: actions/cache/restore@v5
        with:
          path: fuzz-state
          key: fuzz-state-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: fuzz-state-
      - run: .venv/bin/mcp-skew fuzz mcp 'mcp<2' --time 3600 --state fuzz-state --fail-on crash --report fuzz.md
      - if: always()
        uses: actions/cache/save@v5
        with:
          path: fuzz-state
          key: fuzz-state-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: findings
          path: |
            fuzz.md
            fuzz-state/findings
