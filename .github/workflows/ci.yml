name: CI

on:
  push:
    branches: ["**"]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # The tests install Debian's servers, and run Nacos in a network namespace of its own.
      image: rust:1.100-bookworm
      options: --init --cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      # For the tools that Debian lacks.
      - uses: mamba-org/setup-micromamba@f457c30a868e4760d3a6fcea5f25dc655b8edf39 # v3
        with:
          init-shell: none
          # The browser tests need a newer Node.js than Debian's.
          create-args: nodejs=26
          environment-name: pages
      - run: echo "$MAMBA_ROOT_PREFIX/envs/pages/bin" >> "$GITHUB_PATH"
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - run: docker build --file deploy/Dockerfile --tag sellout .
      - run: docker run --detach --name shop sellout && sleep 5 && docker exec shop sellout ready

  # The release stays a draft until every binary is attached.
  draft:
    if: github.ref_type == 'tag'
    needs: [test, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

  build:
    needs: draft
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - run: docker build --file deploy/Dockerfile --tag sellout .
      - name: Check that the image runs, and has the tag's version
        run: test "$(docker run --rm sellout --version)" = "sellout ${GITHUB_REF_NAME#v}"
      - name: Pack the image's binary
        run: |
          docker cp "$(docker create sellout):/usr/local/bin/sellout" .
          archive="sellout-$GITHUB_REF_NAME-$(uname -m)-linux.tar.gz"
          tar -czf "$archive" sellout README.md LICENSE-* docs deploy
          sha256sum "$archive" > "$archive.sha256"
      - run: gh release upload "$GITHUB_REF_NAME" sellout-*.tar.gz* --clobber
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - run: gh release edit "$GITHUB_REF_NAME" --draft=false
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
