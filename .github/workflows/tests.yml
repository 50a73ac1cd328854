name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # The C++ and Python tests, the sanitizers and the linters, on the system that they are written for.
  linux:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    steps:
      # Without git, the checkout is an archive, in which the linters find no files.
      - run: apt-get update && apt-get install --yes git ca-certificates
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && .ci/run

  # The Python tests, on a package installed from the checkout.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      MPLBACKEND: agg
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: python -m pip install --group test ".[anndata,dask,excel,fcs,parquet,xarray]"
      - run: python -m pytest
