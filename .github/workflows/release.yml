name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The programs need a C library at least as new as their builder's, so Linux builds on the oldest runner.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # A Mac has CommonCrypto. On Linux the archive brings OpenSSL, so that it runs on any distribution.
      - run: cargo build --release --locked --features "$FEATURES"
        env:
          FEATURES: ${{ runner.os == 'Linux' && 'vendored-openssl' || '' }}
      - name: Check that the tag is the version
        run: test "$(target/release/memward --version)" = "memward ${GITHUB_REF_NAME#v}"
      - name: Run the main job
        run: target/release/memward demo
      - run: packaging/release.sh target/release dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*.tar.gz
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: packaging/installers.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "${GITHUB_REF_NAME#v}" dist
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - name: Make a draft of the release, for a maintainer to publish
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
