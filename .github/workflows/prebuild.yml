name: prebuild

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x64, os: ubuntu-24.04 }
          - { name: linux-arm64, os: ubuntu-24.04-arm }
          - { name: linux-x64-musl, os: ubuntu-24.04, target: linux-x64-musl }
          - { name: linux-arm64-musl, os: ubuntu-24.04-arm, target: linux-arm64-musl }
          - { name: darwin-arm64, os: macos-15 }
          - { name: darwin-x64, os: macos-15-intel }
          - { name: win32-x64, os: windows-2025 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version-file: .node-version
      - uses: mamba-org/setup-micromamba@v2
        if: runner.os != 'macOS'
        with:
          init-shell: none
      - run: npm ci --ignore-scripts
      - run: npx tsc
      - run: npm run prebuild -- ${{ matrix.target }}
      - run: rm -rf build
      # Tests against other programs are skipped where those are missing, which CI=true forbids.
      - run: CI='' npm run test:built
        if: ${{ !matrix.target }}
      - run: docker run --rm --volume "$PWD:/work" --workdir /work node:26-alpine sh -c 'npm ci --ignore-scripts && npm run test:built'
        if: ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: prebuild-${{ matrix.name }}
          path: prebuilds

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version-file: .node-version
      - uses: actions/download-artifact@v4
        with:
          pattern: prebuild-*
          merge-multiple: true
          path: prebuilds
      - run: npm ci --ignore-scripts
      - run: npm pack
      - uses: actions/upload-artifact@v4
        with:
          name: tarball
          path: visual-words-*.tgz
