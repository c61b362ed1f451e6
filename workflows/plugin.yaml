version: 1
name: seed-on-change
description: Loads a seed file once for each content that it has, with a step kind from a plugin.
plugins: [./plugins/checksum.mjs]
params:
  file: { default: plugin.yaml, description: The file to load }
steps:
  - id: seed
    checksum:
      file: ${{ params.file }}
  - id: load
    once: ${{ steps.seed.outputs.sha256 }}
    exec:
      command: [echo, "loading ${{ params.file }}"]
