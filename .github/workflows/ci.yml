name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest]
        python: ["3.11", "3.12", "3.13", "3.14"]
        libraries: [newest]
        include:
          - os: macos-latest
            python: "3.13"
            libraries: newest
          - os: ubuntu-latest
            python: "3.11"
            libraries: lowest
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: bash .ci/run ${{ matrix.libraries == 'lowest' && 'lowest' || 'all' }}
