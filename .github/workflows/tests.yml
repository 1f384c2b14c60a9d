name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, tests: "--workspace" }
          - { runner: macos-15, tests: "--workspace" }
          # The other suites start bash and pseudo-terminals.
          - { runner: windows-2025, tests: "--test windows" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TESTS: ${{ matrix.tests }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy

      - name: Lint
        run: cargo clippy --locked -- -D warnings

      - name: Test
        run: |
          read -ra tests <<<"$TESTS"
          cargo test --locked --no-fail-fast "${tests[@]}"
