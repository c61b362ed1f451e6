name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm test -- --project=unit --project=local
      - run: npm run release -- "$GITHUB_REF_NAME"
      # A draft, so that a person reads it before it is public.
      - run: gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md dist/release/*
        env:
          GH_TOKEN: ${{ github.token }}
