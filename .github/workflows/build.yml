# Builds and tests on macOS and Ubuntu. This passes actionlint, but has never run on GitHub.
name: Build and test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, ubuntu-24.04]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    env:
      CCACHE_DIR: ${{ github.workspace }}/.cache/ccache
      CCACHE_MAXSIZE: 1G
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/cache@v4
        with:
          path: .cache/ccache
          key: ccache-${{ matrix.system }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.system }}-

      # Ubuntu has no LLVM 22, so there the packages come from conda-forge.
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2

      - name: Build and test
        run: packaging/test

      - name: Make the app, and run a kernel with it
        if: runner.os == 'macOS'
        run: |
          app=$(packaging/app)
          "$app/Contents/MacOS/wattlab" screenshot resources/examples/mlir/saxpy.toml -o wattlab.png
