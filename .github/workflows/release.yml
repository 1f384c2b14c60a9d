# A tag such as v0.1.0 makes a draft release, with an archive, a wheel and an npm package for each platform.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The binary needs the glibc that it was built with, so Linux builds in an older system's container.
          - { runner: ubuntu-24.04, container: "buildpack-deps:jammy" }
          - { runner: ubuntu-24.04-arm, container: "buildpack-deps:jammy" }
          - { runner: macos-15, container: "" }
          - { runner: macos-15-intel, container: "" }
          - { runner: windows-2025, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    permissions:
      contents: read
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install rustup
        if: matrix.container != ''
        run: |
          curl -fsSL --retry 3 https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"

      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      - name: Check that the tag is the version
        run: |
          version=$(cargo pkgid)
          test "v${version##*[#@]}" = "$GITHUB_REF_NAME"

      - name: Build the archive
        run: scripts/release

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out target/dist
          container: "off"

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true

      - name: Make the install scripts, the formula and the main npm package
        run: python3 scripts/packages.py shared dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"

      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
