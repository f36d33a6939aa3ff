name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 0"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-22.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        targets: ${{ fromJSON(github.event_name == 'schedule' && '["test-long"]' || '["demo test lint", "test-peers"]') }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # test-released builds programs from the commit of release 1.0.0.
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
          cache: maven
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95.0 --profile minimal -c clippy -c rustfmt && rustup default 1.95.0
      - uses: Swatinem/rust-cache@v2
      # The public corpus is not in the repository, so the corpus tests read the project's own files.
      - run: make ${{ matrix.targets }} CORPUS="$PWD/tests/data"
