name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        command:
          - .ci/run
          - npm ci && npm run test:slow
          - npm ci && npm run test:package
          - npm ci && npm run test:compose
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade test builds the released version from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      # As root, the tests get an engine of their own, which they can stop and whose firewall they can change.
      - env:
          COMMAND: ${{ matrix.command }}
        run: |
          sudo chown -R root: .
          sudo env "PATH=$PATH" CI=true bash -c "$COMMAND"
