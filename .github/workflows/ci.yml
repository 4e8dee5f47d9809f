# The checks that need no root. The tests of `ray up` and Slurm do, and are left to .ci/run.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.targets }}
    strategy:
      fail-fast: false
      matrix:
        # The slow and the long tests run weekly, or on request.
        targets: >-
          ${{ fromJSON(contains(fromJSON('["schedule", "workflow_dispatch"]'), github.event_name)
          && '["lint test docs", "test-slow", "test-long"]' || '["lint test docs"]') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      PIP_NO_CACHE_DIR: "1"  # torch's CUDA libraries would fill the disk twice.
      TACL_DATA_DIR: ${{ github.workspace }}/../data
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make .venv/installed-dev
      - name: Download MNIST and Omniglot, without which their tests skip
        run: |
          .venv/bin/python -m sweeps.run search_spaces/mnist.yaml --dry-run
          .venv/bin/python -m sweeps.run search_spaces/omniglot.yaml --dry-run
      - run: make ${{ matrix.targets }}
