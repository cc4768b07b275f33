# Builds and tries the wheels and archives. For a tag, it attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the tools
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
          pip install -r packaging/requirements.txt
      - name: Build for Linux
        if: runner.os == 'Linux'
        # zig links against glibc 2.28, the oldest that ONNX Runtime runs on.
        run: |
          pip install ziglang==0.17.1
          python packaging/release.py dist --zig --compatibility manylinux_2_28
      - name: Build for macOS
        if: runner.os == 'macOS'
        run: python packaging/release.py dist
      - name: Install them, and search
        run: python tests/clients/installing.py dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        # The pattern finds nothing, and the step fails, unless the tag names the built version.
        run: |
          sha256sum winze-"${GITHUB_REF_NAME#v}"-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." winze-* SHA256SUMS
