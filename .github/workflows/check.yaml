# Checks the package on the systems that tools/platforms can only imitate.
name: R CMD check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.os }}, R ${{ matrix.r }}${{ matrix.pinned && ', pinned libraries' || '' }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, r: release, pinned: false }
          - { os: ubuntu-latest, r: devel, pinned: true }
          - { os: macos-latest, r: release, pinned: false }
          - { os: windows-latest, r: release, pinned: false }
          - { os: windows-latest, r: "4.2", pinned: true }
    env:
      THAW_USE_PINNED: ${{ matrix.pinned }}
    steps:
      - uses: actions/checkout@v4

      - name: Install the system's libraries
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sed -n 's/^Debian: //p' tools/libraries/libraries.dcf | xargs sudo apt-get install -y

      - uses: r-lib/actions/setup-pandoc@v2

      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: ${{ matrix.r }}
          use-public-rspm: true

      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck

      - name: Add the pinned sources, as the release tarball has them
        run: Rscript tools/libraries/fetch.R

      - uses: r-lib/actions/check-r-package@v2
